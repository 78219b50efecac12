// The placement of a cluster whose record is lost, read back from its resources.
import { compareRanges, indexIn } from '../../../base/cidr.ts';
import type { Observation } from '../../../engine/observation.ts';
import type { ClusterSpec } from '../../../spec/schema/index.ts';
import type { Recalled } from '../../provider.ts';
import type { Api } from '../api/client.ts';
import type { Kinds } from '../kinds/index.ts';
import type { Details, PlannedSwitch } from './details.ts';
import { inspectNetwork } from './existing.ts';

export async function recall(api: Api, kinds: Kinds, observation: Observation, spec: ClusterSpec): Promise<Recalled> {
  const existing = spec.cloud.alibaba?.existing;
  const named = (existing && (await inspectNetwork(api, existing, spec)).named) ?? [];
  const own = observation
    .of(kinds.vSwitch)
    .map(({ state }) => state)
    // Ranges are given out in the order of the zones.
    .sort((a, b) => compareRanges(a.CidrBlock, b.CidrBlock));
  const zonesOf = (ids: readonly (string | undefined)[]): string[] =>
    [...named, ...own].filter(({ id }) => ids.includes(id)).map(({ ZoneId }) => ZoneId);

  const switches = own.map(
    ({ ZoneId: zone, CidrBlock: cidr, Ipv6CidrBlock: ipv6 }): PlannedSwitch => ({
      zone,
      cidr,
      ipv6Index: ipv6 ? indexIn(56, ipv6) : undefined,
    }),
  );
  const balancers = observation.of(kinds.balancer).flatMap(({ state }) => state.ZoneMappings);
  const gateways = observation.of(kinds.natGateway).map(({ state }) => state.NatGatewayPrivateInfo?.VswitchId);
  const details: Details = {
    version: 1,
    switches,
    balancerZones: zonesOf(balancers.map(({ VSwitchId }) => VSwitchId)),
    natZone: zonesOf(gateways)[0],
    dnsZones: [],
  };
  // A vSwitch may be there only for the balancer or the gateway, so the pools and the machines say which zones count.
  const ofPools = zonesOf(observation.of(kinds.scalingGroup).flatMap(({ state }) => state.VSwitchIds));
  const ofMembers = observation.of(kinds.controlPlane).map(({ state }) => state.ZoneId);
  const zones = [...new Set([...ofPools, ...ofMembers])];
  const networkCidr = observation.of(kinds.vpc)[0]?.state.CidrBlock ?? '';
  return { placement: { zones, networkCidr, details }, images: [] };
}
