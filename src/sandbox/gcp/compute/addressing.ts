// Gives out addresses. Public ones come from ranges that are reserved for tests and documentation.
import { isIP } from 'node:net';
import * as z from 'zod';
import { contains, isIpv6, prefixLength, subrange } from '../../../base/cidr.ts';
import { invalidField, OperationFailure } from '../errors.ts';
import type { Entry, Ledger } from '../ledger.ts';
import type { Write } from './collection.ts';

export const rangeShape = z.string().refine((range) => {
  const [, address = '', prefix = '0'] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(range) ?? [];
  return isIP(address) !== 0 && Number(prefix) <= (isIpv6(address) ? 128 : 32);
}, 'Must be a CIDR address range.');

export interface SubnetBody {
  network: string;
  ipCidrRange: string;
  secondaryIpRanges?: { rangeName: string; ipCidrRange: string }[];
  externalIpv6Prefix?: string;
  internalIpv6Prefix?: string;
}

/** What is hidden is how many parts of each range it has given out. */
export type Subnet = Entry<SubnetBody, Record<string, number> | undefined>;

/** The cloud keeps the first two and the last two addresses of a subnet; the sandbox starts a little later. */
const KEPT = { first: 4, last: 2 };

export const addressIn = (range: string): string => range.replace(/\/\d+$/, '');

export function publicAddress(ledger: Ledger): string {
  return addressIn(subrange('198.18.0.0/15', 32, ledger.nextSerial() % 2 ** 17));
}

export function publicIpv6Range(ledger: Ledger): string {
  return subrange('2001:db8::/32', 64, ledger.nextSerial());
}

/** The size of a range's parts, and how many at each end are never given out. */
interface Parts {
  prefix: number;
  first?: number;
  last?: number;
}

function take(write: Write, subnet: Subnet, range: string, { prefix, first = 0, last = 0 }: Parts): string {
  const count = 2 ** (prefix - prefixLength(range)) - first - last;
  const given = (subnet.hidden ??= {});
  for (let tries = 0; tries < count; tries++) {
    const turn = given[range] ?? 0;
    given[range] = turn + 1;
    const part = subrange(range, prefix, first + (turn % count));
    if (write.ledger.holders(`${subnet.path} ${part}`).length > 0) continue;
    write.holds.push(`${subnet.path} ${part}`);
    return part;
  }
  throw new OperationFailure(400, 'IP_SPACE_EXHAUSTED', `IP space of '${subnet.path}' is exhausted.`);
}

export function privateAddress(write: Write, subnet: Subnet, wanted?: string): string {
  const range = subnet.body.ipCidrRange;
  if (!wanted) return addressIn(take(write, subnet, range, { prefix: 32, ...KEPT }));
  const claim = `${subnet.path} ${wanted}/32`;
  if (isIP(wanted) !== 4 || !contains(range, wanted) || write.ledger.holders(claim).length > 0) {
    throw invalidField('resource.address', wanted, 'It is outside the subnetwork, or in use.');
  }
  write.holds.push(claim);
  return wanted;
}

export function secondaryRange(subnet: Subnet, name: string | undefined): string {
  const range = subnet.body.secondaryIpRanges?.find(({ rangeName }) => rangeName === name);
  if (!range)
    throw invalidField(
      'resource.networkInterfaces.aliasIpRanges.subnetworkRangeName',
      name,
      'The subnetwork has no such range.',
    );
  return range.ipCidrRange;
}

/** `mask` is like `/24`. */
export function aliasRange(write: Write, subnet: Subnet, name: string | undefined, mask: string): string {
  return take(write, subnet, secondaryRange(subnet, name), { prefix: Number(mask.slice(1)) });
}

export function ipv6Address(write: Write, subnet: Subnet): string {
  const range = subnet.body.externalIpv6Prefix ?? subnet.body.internalIpv6Prefix;
  if (!range) throw invalidField('resource.subnetwork', subnet.path, 'The subnetwork has no IPv6 range.');
  return addressIn(take(write, subnet, range, { prefix: 96, first: 1 }));
}
