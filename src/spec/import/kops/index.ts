// kOps: a Cluster and its InstanceGroups, in v1alpha1 to v1alpha3.
import { isIpv6, prefixLength, subrange } from '../../../base/cidr.ts';
import { checkCidr } from '../../fields.ts';
import type { CloudName } from '../../schema/index.ts';
import type { Block, Translation } from '../draft.ts';
import { agreed, Derived, Field } from '../field.ts';
import * as idiom from '../idioms.ts';
import { opened, type SourceObject } from '../objects.ts';
import { addressFlag, apiBlock, sshSources } from './access.ts';
import { backupsOf } from './backups.ts';
import { componentSettings, machineSettings } from './components.ts';
import { controlPlaneOf, poolOf, subnetsOf, zonesOf } from './groups.ts';

const CLUSTER_LABEL = 'kops.k8s.io/cluster';
/** v1alpha3 moved these under `networking`. */
const networking = (spec: Field, name: string): Field => spec.at(name, `networking.${name}`);

function awsBlock(spec: Field, groups: readonly Field[]): Block<'cloud'>['aws'] {
  const subnets = networking(spec, 'subnets').items();
  const ids = (...types: string[]): Field[] =>
    subnets.filter((subnet) => subnet.at('type').is(...types)).map((subnet) => subnet.at('id'));
  const vpcId = networking(spec, 'networkID');
  const groupIds = agreed(groups.map((group) => group.at('spec.additionalSecurityGroups')));
  const zone = subnets.map((subnet) => subnet.at('zone').peek()).find(Boolean);
  return {
    region: zone && /^[a-z]+(-[a-z]+)+-\d+/.exec(zone)?.[0],
    sshKeyName: spec.at('sshKeyName'),
    permissionsBoundary: spec.at('iam.permissionsBoundary'),
    existing: {
      vpcId,
      publicSubnetIds: ids('Public', 'Utility'),
      privateSubnetIds: ids('Private', 'DualStack'),
      // Keelson puts these on every machine, so only what every group has carries over.
      securityGroupIds:
        vpcId.present && groups.every((group) => hasAll(group.at('spec.additionalSecurityGroups'), groupIds))
          ? groupIds
          : undefined,
    },
  };
}

const hasAll = (list: Field, wanted: Field): boolean =>
  wanted.items().every((item) => list.items().some((each) => each.peek() === item.peek()));

function cloudBlock(cloud: CloudName, spec: Field, groups: readonly Field[]): Block<'cloud'> {
  if (cloud === 'aws') return { aws: awsBlock(spec, groups) };
  const subnets = networking(spec, 'subnets').items();
  const network = networking(spec, 'networkID');
  const subnet = subnets.find((each) => !each.at('type').is('Utility')) ?? Field.NONE;
  if (cloud === 'gcp') {
    const gcp = {
      project: spec.at('project', 'cloudProvider.gce.project'),
      region: agreed(subnets.map((each) => each.at('region'))),
      aliasIps: spec.at('networking.gce', 'networking.gcp').as(true),
      existing: {
        network: network.map((name) => name.replace(/^([^/]+)\/([^/]+)$/, 'projects/$1/global/networks/$2')),
        subnetwork: network.present ? subnet.at('id') : undefined,
      },
    };
    return { gcp };
  }
  if (cloud !== 'openstack') return { [cloud]: {} };
  const settings = spec.at('cloudConfig.openstack', 'cloudProvider.openstack');
  const openstack = {
    region: agreed(subnets.map((each) => each.at('region'))),
    externalNetwork: agreed([settings.at('router.externalNetwork'), settings.at('loadbalancer.floatingNetwork')]),
    dnsServers: settings.at('router.dnsServers').map(idiom.commaList),
    existing: { networkId: network, subnetId: subnet.at('id') },
  };
  return { openstack };
}

/** kOps gives pods the upper half of this range, and services its first eighth. */
function clusterRanges(spec: Field): Block<'network'> {
  const [whole, pods, services] = ['nonMasqueradeCIDR', 'podCIDR', 'serviceClusterIPRange'].map((name) =>
    networking(spec, name),
  ) as [Field, Field, Field];
  const range = whole.peek() ?? '';
  if (isIpv6(range)) {
    return { ipFamily: whole.as('dual-stack', 'Keelson has no IPv6-only clusters, so pods get both families') };
  }
  const part = (bits: number, index: number): Derived | undefined =>
    checkCidr(range) || prefixLength(range) + bits > 32
      ? undefined
      : whole.as(subrange(range, prefixLength(range) + bits, index));
  return { podCidrs: [pods.present ? pods : part(1, 1)], serviceCidrs: [services.present ? services : part(3, 0)] };
}

const NOT_PLUGINS = /CIDRs?$|^(networkID|subnets|topology|egressProxy|serviceClusterIPRange|tagSubnets|isolate\w+)$/;

function plugin(spec: Field): Block<'network'>['cni'] {
  const [name, field] =
    spec
      .at('networking')
      .entries()
      .find(([key]) => !NOT_PLUGINS.test(key)) ?? [];
  if (!field || name === 'gce' || name === 'gcp') return undefined;
  if (name === 'cni' || name === 'external') return field.as('none');
  if (name === 'kubenet' || name === 'classic') return field.as('flannel', `stands in for ${name}`);
  if (name === 'flannel' && field.children().length === 0) field.use();
  if (name === 'flannel' && field.at('backend').is('vxlan')) field.at('backend').use();
  return idiom.networkPlugin(field, name);
}

function networkBlock(cloud: CloudName, spec: Field, groups: readonly Field[]): Block<'network'> {
  const subnets = networking(spec, 'subnets').items();
  const types = groups.flatMap((group) => subnetsOf(group, subnets)).map((subnet) => subnet.at('type'));
  const isPublic =
    types.length > 0 && types.every((type) => type.is('Public')) && !groups.some((group) => addressFlag(group).isFalse);
  for (const group of groups) {
    const address = addressFlag(group);
    if (address.isTrue === isPublic) address.use();
  }
  for (const subnet of subnets) {
    subnet.at('name').use();
    if (subnet.at('type').is('Public') === isPublic) subnet.at('type').use();
    if (cloud !== 'gcp') subnet.at('cidr').leave('Keelson lays out its own subnets');
  }
  const proxy = spec.at('kubeProxy');
  return {
    cidr: cloud === 'gcp' ? subnets[0]?.at('cidr') : networking(spec, 'networkCIDR'),
    ...clusterRanges(spec),
    topology: types.length > 0 ? (isPublic ? 'public' : 'private') : undefined,
    cni: plugin(spec),
    kubeProxy: proxy.at('enabled').isFalse
      ? proxy.at('enabled').as('none')
      : idiom.kubeProxyMode(proxy.at('proxyMode')),
    nodePortCidrs: spec.at('nodePortAccess'),
  };
}

function belongingTo(cluster: SourceObject, objects: readonly SourceObject[], kind: string): Field[] {
  return objects
    .filter((object) => object.group === cluster.group && object.kind === kind)
    .flatMap((object) => {
      const owner = object.root.at('metadata.labels').key(CLUSTER_LABEL);
      if (owner.present && !owner.is(cluster.name)) return object.root.leave('it belongs to another cluster') ?? [];
      owner.use();
      return [opened(object)];
    });
}

export function fromKops(objects: readonly SourceObject[]): Translation | undefined {
  const cluster = idiom.theOnly(
    objects.filter(({ group, kind }) => /^kops(\.k8s\.io)?$/.test(group) && kind === 'Cluster'),
  );
  if (!cluster) return undefined;
  const root = opened(cluster);
  const spec = root.at('spec');
  const provider = spec.at('cloudProvider');
  const cloud = idiom.cloudCalled(provider.text() ?? provider.entries()[0]?.[0], 'spec.cloudProvider');
  if (provider.children()[0]?.children().length === 0) provider.use();

  const groups = belongingTo(cluster, objects, 'InstanceGroup');
  const withRole = (...roles: string[]): Field[] =>
    groups.filter((group) => group.at('spec.role').is(...roles) && group.at('spec.role').text());
  const [masters, nodes, [bastion]] = [withRole('Master', 'ControlPlane'), withRole('Node'), withRole('Bastion')];
  const machines = [...masters, ...nodes];
  for (const group of groups) {
    if (!group.at('spec.role').used) group.leave('Keelson has only control plane machines, workers and a bastion');
  }
  for (const path of ['configBase', 'configStore', 'authorization.rbac', 'cloudControllerManager']) {
    spec.at(path).leave(path.startsWith('config') ? 'Keelson needs no state store' : idiom.DONE_BY_KEELSON);
  }

  const subnets = networking(spec, 'subnets').items();
  const zones = [...machines.flatMap((group) => zonesOf(group, subnets)), ...subnets.map((each) => each.at('zone'))];
  const context = { cloud, spec, subnets, nameOf: idiom.poolNamer() };
  const layout = { spec, subnets, masters, nodes, bastion };
  const keys = belongingTo(cluster, objects, 'SSHCredential').map((credential) => credential.at('spec.publicKey'));
  return {
    name: idiom.clusterName(root.at('metadata.name')),
    spec: {
      cloud: cloudBlock(cloud, spec, machines),
      zones: idiom.union(zones),
      kubernetes: { version: idiom.version(spec.at('kubernetesVersion')), ...componentSettings(spec) },
      network: networkBlock(cloud, spec, machines),
      api: apiBlock(cloud, layout),
      controlPlane: controlPlaneOf(masters, context),
      workers: nodes.map((group) => poolOf(group, context)),
      ssh: { authorizedKeys: keys, allowedCidrs: sshSources(layout) },
      bastion: bastion && {
        persistent: new Derived(true, [bastion.at('spec.role')]),
        machineType: bastion.at('spec.machineType'),
      },
      backups: backupsOf(spec),
      tags: spec.at('cloudLabels'),
      ...machineSettings(spec),
    },
  };
}
