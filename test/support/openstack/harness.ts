import type { ClusterInput } from '../../../src/index.ts';
import type { BastionHarness } from '../../contract/bastions.ts';
import type { Identity } from '../../contract/harness.ts';
import { type OpenStackAccount, openOpenStackAccount } from './account.ts';
import type { Service } from './lab.ts';

type Spec = ClusterInput['spec'];
export const machineType = 'm1.medium';

export function openstackSpec(
  name: string,
  changes: Partial<Spec> = {},
  openstack: Spec['cloud']['openstack'] = {},
): ClusterInput {
  return {
    apiVersion: 'keelson.dev/v1',
    kind: 'Cluster',
    metadata: { name },
    spec: {
      cloud: { openstack },
      kubernetes: { version: '1.34.3' },
      api: { allowedCidrs: ['203.0.113.0/24'] },
      controlPlane: { count: 1, machineType },
      workers: [{ name: 'general', count: 1, machineType }],
      ...changes,
    },
  };
}

/** The cluster's object with that key, among those at `path`. */
export async function marked(
  { direct }: OpenStackAccount,
  { id }: Identity,
  [service, path]: [Service, string],
  key: string,
) {
  return (await direct.list(service, path)).find(({ description, metadata }) =>
    metadata && 'keelson-resource' in metadata
      ? metadata['keelson-cluster-id'] === id && metadata['keelson-resource'] === key
      : description?.endsWith(`keelson-cluster-id=${id} keelson-resource=${key}`),
  );
}

export const serverOf = (account: OpenStackAccount, cluster: Identity, key: string) =>
  marked(account, cluster, ['nova', 'servers/detail'], key);
const portOf = (account: OpenStackAccount, cluster: Identity, key: string) =>
  marked(account, cluster, ['neutron', 'ports'], key);

export async function publicNetwork({ direct }: OpenStackAccount): Promise<string> {
  return (await direct.list('neutron', 'networks?router:external=true'))[0].id;
}

export async function ensureZone({ direct, name }: OpenStackAccount): Promise<string> {
  if ((await direct.list('designate', 'zones')).length === 0) {
    const { id } = await direct.call('designate', 'POST', 'zones', {
      name: `${name}.example.`,
      email: 'dns@example.com',
    });
    await direct.until('designate', `zones/${id}`, 'ACTIVE');
  }
  return `${name}.example`;
}

/** A network with a subnet, behind a router with a gateway. */
export async function lendNetwork(account: OpenStackAccount, subnet: object = { cidr: '10.20.0.0/24' }) {
  const { direct } = account;
  const external_gateway_info = { network_id: await publicNetwork(account) };
  const { id: networkId } = await direct.make('neutron', 'networks', 'network', { name: 'theirs' });
  const { id: subnetId } = await direct.make('neutron', 'subnets', 'subnet', {
    network_id: networkId,
    ip_version: 4,
    ...subnet,
  });
  const { id: routerId } = await direct.make('neutron', 'routers', 'router', { name: 'theirs', external_gateway_info });
  await direct.call('neutron', 'PUT', `routers/${routerId}/add_router_interface`, { subnet_id: subnetId });
  return { networkId, subnetId, routerId };
}

async function bootServer({ direct }: OpenStackAccount, fields: object): Promise<string> {
  const [{ id: imageRef }] = await direct.list('glance', 'images');
  const { id } = await direct.make('nova', 'servers', 'server', { imageRef, flavorRef: '1', ...fields });
  await direct.until('nova', `servers/${id}`, 'ACTIVE');
  return id;
}

async function makeVolume({ direct }: OpenStackAccount, fields: object): Promise<string> {
  const { id } = await direct.make('cinder', 'volumes', 'volume', { size: 1, ...fields });
  await direct.until('cinder', `volumes/${id}`, 'available');
  return id;
}

export const openstackHarness: BastionHarness<OpenStackAccount> = {
  open: () => openOpenStackAccount(),
  otherMachineType: 'm1.large',
  quota: { action: 'POST routers', name: 'Quota exceeded for resources' },
  zones: ['nova'],

  async starve(account, _cluster, pool) {
    const launches = ({ action, request }) => action === 'POST servers' && request.includes(pool);
    return account.refuseWith(launches, { status: 403, message: 'Quota exceeded for cores.' });
  },
  crashSample: 3,
  speedUp: 2,
  // A server gets a new name at each attempt, and a bastion a new expiry.
  steadyText: (request) => (request.includes('"user_data"') ? /"keelson-resource":"[^"]*/.exec(request)[0] : request),
  spec: (name) => openstackSpec(name),

  async fullSpec(name, account) {
    const dnsZone = await ensureZone(account);
    return openstackSpec(name, {
      network: { ipFamily: 'dual-stack' },
      api: { allowedCidrs: ['203.0.113.0/24', '2001:db8::/48'], dnsName: `${name}.${dnsZone}`, dnsZone },
      controlPlane: { count: 1, machineType, stateDisk: { sizeGb: 10 } },
      bastion: { persistent: true },
    });
  },

  async borrowingSpec(name, account) {
    const floating_network_id = await publicNetwork(account);
    const address = await account.direct.make('neutron', 'floatingips', 'floatingip', { floating_network_id });
    return openstackSpec(
      name,
      {},
      { existing: { ...(await lendNetwork(account)), apiAddress: address.floating_ip_address } },
    );
  },

  async drift(account, cluster) {
    const { direct } = account;
    const group = await marked(account, cluster, ['neutron', 'security-groups'], 'worker');
    await direct.remove('neutron', `security-group-rules/${group.security_group_rules[0].id}`);
    const address = await marked(account, cluster, ['neutron', 'floatingips'], 'api');
    await direct.call('neutron', 'PUT', `floatingips/${address.id}`, { floatingip: { port_id: null } });
    const volume = await marked(account, cluster, ['cinder', 'volumes/detail'], 'control-plane-0');
    await direct.call('cinder', 'PUT', `volumes/${volume.id}/metadata`, { metadata: {} });
    const [pool] = await direct.list('octavia', 'pools');
    await direct.remove('octavia', `healthmonitors/${pool.healthmonitor_id}`);
    const worker = await serverOf(account, cluster, 'worker-general-0');
    await direct.remove('nova', `servers/${worker.id}`);
    await direct.until('nova', `servers/${worker.id}`, 'gone');
    await direct.until('octavia', `loadbalancers/${pool.loadbalancers[0].id}`, 'ACTIVE');
    return ['security-rules', 'address', 'server', 'listener', 'pool'];
  },

  /** With the very names that the cluster's own have, and its name as their mark. */
  async plantLookalikes(account, cluster) {
    const { direct } = account;
    const metadata = {
      'keelson-cluster': cluster.name,
      'keelson-resource': 'control-plane-0',
      KubernetesCluster: cluster.name,
    };
    const twin = async (path: string, key: string, fields = {}) => {
      const { name } = await marked(account, cluster, ['neutron', path], key);
      const description = `keelson-cluster=${cluster.name} keelson-resource=${key}`;
      return direct.make('neutron', path, path.slice(0, -1).replace('-', '_'), { name, description, ...fields });
    };
    const { id: network_id } = await twin('networks', 'network');
    await twin('subnets', 'ipv4', { network_id, ip_version: 4, cidr: '10.0.0.0/16' });
    await twin('routers', 'router');
    await twin('security-groups', 'worker');
    await twin('ports', 'control-plane-0', { network_id });
    await direct.make('neutron', 'networks', 'network', { name: `keelson-record-${cluster.name}` });
    const description = `Floating IP for Kubernetes external service default/web from cluster ${cluster.name}`;
    await direct.make('neutron', 'floatingips', 'floatingip', {
      floating_network_id: await publicNetwork(account),
      description,
    });
    const name = `${cluster.name}-control-plane-0-state-${cluster.id}`;
    await makeVolume(account, { name, metadata: { ...metadata, 'cinder.csi.openstack.org/cluster': cluster.name } });
    const server = await serverOf(account, cluster, 'control-plane-0');
    await bootServer(account, { name: server.name, metadata, networks: [{ uuid: network_id }] });
  },

  async plantService(account, cluster) {
    const { direct } = account;
    const known = `${cluster.name}-${cluster.id}`;
    const port = await portOf(account, cluster, 'worker-general-0');
    const balancer = await direct.make('octavia', 'loadbalancers', 'loadbalancer', {
      name: `kube_service_${known}_default_web`,
      vip_subnet_id: port.fixed_ips.find(({ ip_address }) => ip_address.includes('.')).subnet_id,
    });
    await direct.make('neutron', 'floatingips', 'floatingip', {
      floating_network_id: await publicNetwork(account),
      port_id: balancer.vip_port_id,
      description: `Floating IP for Kubernetes external service default/web from cluster ${known}`,
    });
    const group = await direct.make('neutron', 'security-groups', 'security_group', {
      name: 'lb-sg-1234-default-web',
      description: `Security Group for default/web Service LoadBalancer in cluster ${known}`,
    });
    await direct.call('neutron', 'PUT', `ports/${port.id}`, {
      port: { security_groups: [...port.security_groups, group.id] },
    });
    await direct.until('octavia', `loadbalancers/${balancer.id}`, 'ACTIVE');
  },

  plantVolume: (account, { name, id }) =>
    makeVolume(account, { name: 'pvc-1', metadata: { 'cinder.csi.openstack.org/cluster': `${name}-${id}` } }),

  async plantBlocker(account, cluster) {
    const { network_id } = await portOf(account, cluster, 'control-plane-0');
    const { id } = await account.direct.make('neutron', 'ports', 'port', { network_id, name: `${cluster.name}-x` });
    return { name: id, remove: () => account.direct.remove('neutron', `ports/${id}`) };
  },

  async loseRecord({ direct }, { name }) {
    const [anchor] = await direct.list('neutron', `networks?name=keelson-record-${name}`);
    for (const { id } of await direct.list('neutron', `ports?network_id=${anchor.id}`))
      await direct.remove('neutron', `ports/${id}`);
    await direct.remove('neutron', `networks/${anchor.id}`);
  },

  async storedSecrets({ direct }) {
    const reads = (await direct.list('barbican', 'secrets?limit=100')).map(async ({ name, secret_ref }) => {
      const path = `secrets/${secret_ref.split('/').at(-1)}/payload`;
      return [
        name.split('/').at(-1),
        await (await direct.fetch('barbican', 'GET', path, undefined, { accept: 'text/plain' })).text(),
      ];
    });
    return new Map(await Promise.all(reads));
  },

  touchesSecrets: ({ service, write, request }) => service === 'barbican' && (write || /secrets\/[\w-]+/.test(request)),
  credentials: ({ env }) => [env.OS_PASSWORD],

  async bastionReach({ direct }, _cluster, id) {
    const [{ security_groups: own }] = await direct.list('neutron', `ports?device_id=${id}`);
    const groups = await direct.list('neutron', 'security-groups');
    const roleOf = (group: string) =>
      own.includes(group)
        ? 'bastion'
        : groups
            .find((each) => each.id === group)
            .description.split('=')
            .at(-1);
    const peerOf = (rule) =>
      rule.remote_group_id ? roleOf(rule.remote_group_id) : (rule.remote_ip_prefix ?? 'anywhere');
    const rulesOf = (roles: string[], way: string) =>
      groups
        .flatMap((group) => (roles.includes(roleOf(group.id)) ? group.security_group_rules : []))
        .filter(({ direction }) => direction === way);
    const show = (rule) =>
      `${rule.protocol} ${[...new Set([rule.port_range_min, rule.port_range_max])].join('-')} ${peerOf(rule)}`;
    const admitsSsh = (rule) =>
      [null, 'tcp'].includes(rule.protocol) && (rule.port_range_min ?? 1) <= 22 && (rule.port_range_max ?? 22) >= 22;
    return {
      inbound: rulesOf(['bastion'], 'ingress').map(show).sort(),
      outbound: rulesOf(['bastion'], 'egress').map(show).sort(),
      sshToMachines: [
        ...new Set<string>(rulesOf(['control-plane', 'worker'], 'ingress').filter(admitsSsh).map(peerOf)),
      ],
      cores: (await direct.call('nova', 'GET', `servers/${id}`)).server.flavor.vcpus,
    };
  },

  withholdOneCoreTypes: async ({ without }) => void without.flavors.push('m1.tiny', 'm1.small'),
};
