// Cluster API's OpenStack provider, from v1alpha3 to v1beta2.
import { agreed, type Field } from '../field.ts';
import { commaList, image, mappingOf } from '../idioms.ts';
import type { ClusterParts, Provider } from './provider.ts';

const flavorOf = (spec: Field): Field => spec.at('flavor.filter.name', 'flavor.id', 'flavorID', 'flavor');

function cluster(spec: Field, machines: readonly Field[]): ClusterParts {
  const subnet = spec.at('managedSubnets.0');
  const balancer = spec.at('apiServer.managedLoadBalancer', 'apiServerLoadBalancer');
  const [without, within] = [spec.at('disableAPIServerFloatingIP'), spec.at('apiServer.enableFloatingIP')];
  const bastion = spec.at('bastion');
  const names = [subnet, spec].flatMap((each) => each.at('dnsNameservers').items());
  if (balancer.at('enabled').isTrue) balancer.at('enabled').use();
  if (bastion.at('enabled').isFalse) bastion.at('enabled').use();
  for (const each of [spec, ...machines]) {
    each.at('identityRef.name', 'cloudsSecret').leave('credentials come from your own clouds.yaml');
    each.at('sshKeyName').leave('Keelson takes the public key itself, in ssh.authorizedKeys');
  }
  const openstack = {
    cloud: agreed([spec, ...machines].map((each) => each.at('identityRef.cloudName', 'cloudName'))),
    region: spec.at('identityRef.region'),
    externalNetwork: spec.at(
      'externalNetwork.id',
      'externalNetwork.filter.name',
      'externalNetworkId',
      'externalNetworkID',
    ),
    dnsServers: names.flatMap((field) => commaList(field.peek() ?? '').map((server) => field.as(server))),
    existing: {
      networkId: spec.at('network.id'),
      subnetId: spec.at('primarySubnet.id', 'subnets.0.id', 'subnet.id'),
      routerId: spec.at('router.id'),
      apiAddress: spec.at('apiServer.floatingIP', 'apiServerFloatingIP', 'apiServerLoadBalancerFloatingIP'),
    },
  };
  for (const name of ['network', 'subnets.0', 'router']) {
    spec.at(`${name}.filter`, `${name}.name`).leave('Keelson borrows by id: set it in cloud.openstack.existing');
  }
  return {
    cloud: { openstack },
    zones: spec.at('controlPlaneAvailabilityZones').items(),
    network: { cidr: spec.at('managedSubnets.0.cidr', 'nodeCidr') },
    api: {
      access: without.as(without.isTrue ? 'internal' : 'public') ?? within.as(within.isFalse ? 'internal' : 'public'),
      allowedCidrs: balancer.at('allowedCIDRs', 'allowedCidrs'),
    },
    bastion:
      bastion.present && !bastion.at('enabled').isFalse
        ? { persistent: bastion.at('enabled').as(true) ?? true, machineType: flavorOf(bastion.at('spec', 'instance')) }
        : undefined,
  };
}

export const openstack: Provider = {
  cloud: 'openstack',
  cluster,
  machine(spec) {
    const named = spec.at('image.filter.name', 'image.id', 'imageUUID', 'image');
    const volume = spec.at('rootVolume');
    return {
      machineType: flavorOf(spec),
      image: image(named),
      disk: { sizeGb: volume.at('sizeGiB', 'diskSize'), type: volume.at('type', 'volumeType') },
      instanceMetadata: mappingOf(spec.at('serverMetadata')),
    };
  },
};
