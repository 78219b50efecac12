// Where this computer can send packets other than by its default route.
import { readFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { overlaps } from './cidr.ts';

const bytesOf = (littleEndianHex: string): number[] => [...Buffer.from(littleEndianHex, 'hex').reverse()];

/** The IPv4 ranges in the text of Linux's /proc/net/route. */
export function routedRanges(table: string): string[] {
  return [...table.matchAll(/^\S+\s+([0-9A-F]{8})(?:\s+\S+){5}\s+([0-9A-F]{8})\s/gm)].flatMap(
    ([, to = '', mask = '']) => {
      const bits = Number.parseInt(mask, 16).toString(2).replaceAll('0', '').length;
      return bits === 0 ? [] : `${bytesOf(to).join('.')}/${bits}`;
    },
  );
}

function ownRanges(): string[] {
  try {
    return routedRanges(readFileSync('/proc/net/route', 'utf8'));
  } catch {
    const cards = Object.values(networkInterfaces()).flatMap((each) => each ?? []);
    return cards.flatMap(({ family, address }) => (family === 'IPv4' ? `${address}/32` : []));
  }
}

export const hasRouteTo = (cidr: string): boolean => ownRanges().some((range) => overlaps(range, cidr));
