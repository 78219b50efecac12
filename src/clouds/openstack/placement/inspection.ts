// Whether the network can do its job, and what others have put into it.
import { addressesBetween, ANYWHERE_V4, prefixLength } from '../../../base/cidr.ts';
import { allFinished } from '../../../base/runtime.ts';
import { unless } from '../../../engine/faults.ts';
import type { Observation } from '../../../engine/observation.ts';
import type { Look } from '../../../engine/resource.ts';
import { foreignAmong } from '../../../engine/steps.ts';
import { bucketFlaws } from '../../kit/buckets/checks.ts';
import { addressFlaws, type Flaw, isUnborn, noWayOut, type Prospect } from '../../kit/inspection.ts';
import {
  isRouterInterface,
  NETWORKS,
  type Network,
  PORTS,
  type Port,
  ROUTERS,
  SUBNETS,
  type Subnet,
} from '../api/neutron.ts';
import { s3Buckets } from '../api/s3.ts';
import { markOfKeys, NO_KEYS } from '../api/s3-keys.ts';
import type { Kinds } from '../kinds/index.ts';
import { portBlockers } from '../kinds/shared/listings.ts';
import type { Scope } from '../scope.ts';

const EXISTING = 'spec.cloud.openstack.existing';
/** The network's and the broadcast address, the router's, and at least one of the cloud's own. */
const RESERVED = 4;
const FEWER = 'Ask for fewer machines, or give a new cluster a larger subnet.';

function wayOutFlaws(
  { api }: Scope,
  { network, subnet, ports }: { network: Network; subnet: Subnet; ports: readonly Port[] },
  prospect: Prospect,
): Flaw[] {
  const { spec } = prospect;
  const at = `${EXISTING}.subnetId: ${subnet.id}`;
  const cure = 'Attach it to a router that has an external gateway';
  if (!subnet.gateway_ip && !subnet.host_routes.some(({ destination }) => destination === ANYWHERE_V4))
    return noWayOut(prospect, `${at} has no gateway address`, { certain: true, cure: 'Give it one' });
  // Only a network's owner sees all its ports, and a provider's network has a router that Neutron does not know.
  if (network.project_id !== api.identity.project.id || ports.some(isRouterInterface)) return [];
  if (spec.api.access === 'internal' && spec.network.topology === 'private')
    return noWayOut(prospect, `${at} is on no router`, { certain: false, cure });
  return [
    {
      message: `${at} is on no router, so nothing in it can have a floating address`,
      hint: `${cure}.`,
      fatal: isUnborn(prospect),
    },
  ];
}

async function existingNetworkFlaws(
  scope: Scope,
  networkId: string,
  subnetId: string,
  prospect: Prospect,
): Promise<Flaw[]> {
  const { api } = scope;
  const [network, subnet, all] = await allFinished([
    unless('missing', api.get(NETWORKS, networkId)),
    unless('missing', api.get(SUBNETS, subnetId)),
    api.list(PORTS, { network_id: networkId }),
  ]);
  const fatal = prospect.demands.some(({ launches }) => launches);
  if (!network || !subnet)
    return [
      { message: `${EXISTING}.subnetId: the project no longer sees ${subnetId}`, hint: 'Have it shared again.', fatal },
    ];
  const ports = all.filter(({ fixed_ips }) => fixed_ips.some(({ subnet_id }) => subnet_id === subnetId));
  const size = subnet.allocation_pools.reduce((sum, { start, end }) => sum + addressesBetween(start, end), 0);
  const taken = ports.filter(({ fixed_ips }) => fixed_ips.every(({ ip_address }) => ip_address !== subnet.gateway_ip));
  // What a killed run left of a machine is used again.
  const spare = scope.claim(taken).filter(({ item }) => !item.device_id);
  const range = { name: `The subnet ${subnetId} (${subnet.cidr})`, free: size - taken.length + spare.length };
  const flaw = (wrong: boolean, why: string, hint: string, isFatal = false): Flaw[] =>
    wrong ? [{ message: `${EXISTING}.networkId: ${networkId} ${why}`, hint, fatal: isFatal }] : [];
  return [
    ...flaw(!network.admin_state_up, 'is down', 'Run `openstack network set --enable` on it.', fatal),
    ...flaw(
      network.port_security_enabled === false,
      'has port security off, so its ports take no security group',
      'Run `openstack network set --enable-port-security` on it.',
      fatal,
    ),
    ...flaw(
      subnet.dns_nameservers.length === 0,
      `has no name servers in ${subnetId}, so machines may resolve no outside name`,
      'Set some on the subnet, unless this cloud supplies its own.',
    ),
    ...wayOutFlaws(scope, { network, subnet, ports }, prospect),
    ...addressFlaws(prospect, [range], FEWER),
  ];
}

async function routerFlaws({ api, block }: Scope, prospect: Prospect): Promise<Flaw[]> {
  const id = block?.existing?.routerId;
  const router = id && (await unless('missing', api.get(ROUTERS, id)));
  if (!id || (router && router.admin_state_up && (router.external_gateway_info || router.routes.length > 0))) return [];
  const state = router ? (router.admin_state_up ? 'has no external gateway and no route' : 'is down') : 'is gone';
  return noWayOut(prospect, `${EXISTING}.routerId: ${id} ${state}`, { certain: !!router, cure: 'Repair that' });
}

/** Any run may have to give the steward its keys, so one that has none is refused at the start. */
async function storeFlaws(scope: Scope): Promise<Flaw[]> {
  const { api, spec } = scope;
  if (spec?.backups && !markOfKeys(spec, api.runtime.env)) return [{ ...NO_KEYS, fatal: true }];
  return bucketFlaws(s3Buckets(api), scope);
}

export async function inspect(scope: Scope, networkCidr: string, prospect: Prospect): Promise<Flaw[]> {
  const { borrowed } = scope.details ?? {};
  const free = 2 ** (32 - prefixLength(networkCidr)) - RESERVED - prospect.view.machines.length;
  const found = await allFinished([
    borrowed
      ? existingNetworkFlaws(scope, borrowed.networkId, borrowed.ipv4.id, prospect)
      : addressFlaws(prospect, [{ name: `The cluster's subnet (${networkCidr})`, free }], FEWER),
    routerFlaws(scope, prospect),
    storeFlaws(scope),
  ]);
  return found.flat();
}

export async function obstaclesIn(scope: Scope, kinds: Kinds, observation: Observation, look: Look): Promise<string[]> {
  const networks = observation.of(kinds.network).map(({ id }) => id);
  if (networks.length === 0) return [];
  // A balancer's own ports go with it, and so does the interface of an existing router.
  const holds = ({ network_id, name, device_id }: Port): boolean =>
    networks.includes(network_id) &&
    !/^(octavia-lb-vrrp|octavia-lb-member|ovn-lb-hm)/.test(name) &&
    device_id !== scope.block?.existing?.routerId;
  return foreignAmong(await portBlockers(scope, look, holds), observation);
}
