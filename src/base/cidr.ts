import { Address4, Address6 } from 'ip-address';

export const ANYWHERE_V4 = '0.0.0.0/0';
export const ANYWHERE_V6 = '::/0';
export const PRIVATE_RANGES: readonly string[] = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16'];

export const isIpv6 = (cidr: string): boolean => cidr.includes(':');
export const isAnywhere = (cidr: string): boolean => cidr.endsWith('/0');

const parse = (cidr: string): Address4 | Address6 => (isIpv6(cidr) ? new Address6(cidr) : new Address4(cidr));

export const prefixLength = (cidr: string): number => parse(cidr).subnetMask;

/** Whether the ranges add up to an eighth of a family's addresses, as two halves of the internet do. */
export const isWideOpen = (cidrs: readonly string[]): boolean =>
  [true, false].some(
    (v6) =>
      cidrs.filter((cidr) => isIpv6(cidr) === v6).reduce((share, cidr) => share + 2 ** -prefixLength(cidr), 0) >= 1 / 8,
  );

function bounds(cidr: string): [first: bigint, last: bigint] {
  const range = parse(cidr);
  return [range.startAddress().bigInt(), range.endAddress().bigInt()];
}

/** The range as clouds print it: no host bits, IPv6 compressed and in lower case. */
export function canonicalCidr(cidr: string): string {
  const range = parse(cidr);
  return `${range.startAddress().correctForm()}/${range.subnetMask}`;
}

export function overlaps(a: string, b: string): boolean {
  if (isIpv6(a) !== isIpv6(b)) return false;
  const [[aFirst, aLast], [bFirst, bLast]] = [bounds(a), bounds(b)];
  return aFirst <= bLast && bFirst <= aLast;
}

/** `inner` may be a single address. */
export function contains(outer: string, inner: string): boolean {
  return overlaps(outer, inner) && prefixLength(outer) <= prefixLength(inner);
}

/** The `index`th range of the given prefix length inside `cidr`. */
export function subrange(cidr: string, prefix: number, index: number): string {
  const first = bounds(cidr)[0] + (BigInt(index) << BigInt((isIpv6(cidr) ? 128 : 32) - prefix));
  return `${(isIpv6(cidr) ? Address6 : Address4).fromBigInt(first).correctForm()}/${prefix}`;
}

/** The lowest range of the given prefix length inside `cidr` that overlaps none of `taken`. */
export function firstFreeRange(cidr: string, prefix: number, taken: readonly string[]): string | undefined {
  const count = Math.floor(2 ** (prefix - prefixLength(cidr)));
  for (let index = 0; index < count; index++) {
    const candidate = subrange(cidr, prefix, index);
    if (!taken.some((range) => overlaps(range, candidate))) return candidate;
  }
  return undefined;
}

/** How many addresses there are from `first` to `last`, both included. */
export const addressesBetween = (first: string, last: string): number => Number(bounds(last)[0] - bounds(first)[0]) + 1;

/** By their first addresses. */
export const compareRanges = (a: string, b: string): number => Number(bounds(a)[0] - bounds(b)[0]);

/** Which range of its length `cidr` is, within the range of length `prefix` that holds it. */
export function indexIn(prefix: number, cidr: string): number {
  const length = prefixLength(cidr);
  return Number((bounds(cidr)[0] >> BigInt((isIpv6(cidr) ? 128 : 32) - length)) % 2n ** BigInt(length - prefix));
}
