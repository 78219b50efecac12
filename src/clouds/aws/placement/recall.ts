// The placement of a cluster whose record is lost, read back from its resources.
import { compareRanges, indexIn } from '../../../base/cidr.ts';
import { required } from '../../../base/errors.ts';
import type { Observation } from '../../../engine/observation.ts';
import type { Recalled } from '../../provider.ts';
import type { Kinds } from '../kinds/index.ts';
import type { Details, SubnetPlan } from './details.ts';

export function recall(kinds: Kinds, observation: Observation): Recalled {
  const subnets = observation
    .of(kinds.subnet)
    .map(({ key, state }): SubnetPlan => {
      const ipv6 = state.Ipv6CidrBlockAssociationSet?.[0]?.Ipv6CidrBlock;
      return {
        key,
        tier: key.startsWith('public-') ? 'public' : 'private',
        zone: required(state.AvailabilityZone, "a subnet's zone"),
        cidr: required(state.CidrBlock, "a subnet's range"),
        // A VPC's block is a /56, unless its owner chose another.
        ipv6Index: ipv6 === undefined ? undefined : indexIn(56, ipv6),
      };
    })
    // Ranges are given out in the order of the zones, and the first zone holds a single NAT gateway.
    .sort((a, b) => compareRanges(a.cidr, b.cidr));
  const tier = subnets[0]?.tier;
  const details: Details = { subnets, dnsNames: [], usesIam: false };
  const zones = subnets.filter((subnet) => subnet.tier === tier).map(({ zone }) => zone);
  const networkCidr = observation.of(kinds.vpc)[0]?.state.vpc.CidrBlock ?? '';
  return { placement: { zones, networkCidr, details }, images: [] };
}
