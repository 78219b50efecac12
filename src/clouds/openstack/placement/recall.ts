// The placement of a cluster whose record is lost, read back from its resources.
import { allFinished } from '../../../base/runtime.ts';
import { newLook, type Observation } from '../../../engine/observation.ts';
import type { ClusterSpec } from '../../../spec/schema/index.ts';
import { chooseZones } from '../../kit/zones.ts';
import type { Recalled } from '../../provider.ts';
import { IMAGES } from '../api/compute.ts';
import { SUBNET_POOLS } from '../api/neutron.ts';
import { hasTopology } from '../integrations/storage.ts';
import { attachedAddress } from '../kinds/address.ts';
import type { Kinds } from '../kinds/index.ts';
import type { Scope } from '../scope.ts';
import { viewOf } from '../view.ts';
import { chooseBalancer } from './balancer-choice.ts';
import type { Details } from './details.ts';
import { zoneNames } from './index.ts';

export async function recall(
  scope: Scope,
  kinds: Kinds,
  observation: Observation,
  spec: ClusterSpec,
): Promise<Recalled> {
  const { api } = scope;
  const [all, volumeZones, images, [existing]] = await allFinished([
    zoneNames(api, 'nova'),
    api.has('cinder') ? zoneNames(api, 'cinder') : [],
    // A server that boots from a volume names no image.
    api.list(IMAGES, {}),
    attachedAddress(scope, newLook(false), spec.cloud.openstack?.existing?.apiAddress),
  ]);
  // No group says which zones a pool may use.
  const usual = chooseZones({ spec, region: api.endpoints.region, all, pinned: undefined, offers: () => true });
  const used = viewOf(scope, kinds, observation).machines.map(({ zone }) => zone);
  const zones = [...new Set([...usual, ...used.filter((zone) => all.includes(zone))])];

  const [[balancer], [router], [address]] = [
    observation.of(kinds.balancer),
    observation.of(kinds.router),
    observation.of(kinds.address),
  ];
  const fromPool = observation
    .of(kinds.subnet)
    .some(({ state }) => state.ip_version === 6 && !state.cidr.startsWith('fd'));
  const [pool] = fromPool ? await api.list(SUBNET_POOLS, { is_default: 'true', ip_version: '6' }) : [];
  const details: Details = {
    externalNetworkId: router?.state.external_gateway_info?.network_id ?? address?.state.floating_network_id,
    ipv6Pool: pool?.id,
    balancer: balancer && { ...(await chooseBalancer(api, spec, undefined)), provider: balancer.state.provider },
    volumeZones,
    volumeTopology: hasTopology({ volumeZones }, zones),
  };
  const networkCidr = observation.of(kinds.subnet).find(({ state }) => state.ip_version === 4)?.state.cidr ?? '';
  return {
    placement: { zones, networkCidr, details },
    images: images.map(({ id }) => id),
    existingApiAddress: existing?.floating_ip_address,
  };
}
