// Crash points by name: what makes a write of a resumed run the same as one of the run before it.
import type { Call } from './account.ts';
import type { Harness } from './harness.ts';

const LEASE = /(?<![a-z])lease-\d+/;
const HEAD = /(?<![a-z])head-[a-z0-9]{10}(?![a-z0-9])/;
const CHUNK = /(?<![a-z0-9])(body|[a-z0-9]{10})-[a-z0-9]{10}-(\d+)of\d+/;

export interface Point {
  /** The same in every life of a cluster: the action and, for a store's entry, its part in the run. */
  sort: string;
  /** The same within one life. */
  name: string;
  /** Of the lease, the record or the secrets, which a resumed run writes anew under other names. */
  isEntry: boolean;
}

/** Gives a function that must see every write, in order. */
export function pointNamer({ steadyText = (text) => text }: Pick<Harness, 'steadyText'>): (call: Call) => Point {
  const leases: string[] = [];

  function partOf(request: string): string | undefined {
    if (HEAD.test(request))
      return ['head', ...(request.match(/phase\W+\w+|converged\W+\w+|secrets(?=\\*":)/g) ?? []).sort()].join(' ');
    const [lease] = LEASE.exec(request) ?? [];
    if (lease) {
      const isNew = !leases.includes(lease);
      if (isNew) leases.push(lease);
      if (request.includes('holder')) return isNew ? 'lease taken' : 'lease held';
      return lease === leases.toSorted().at(-1) ? 'own lease' : 'old lease';
    }
    const [, of, index] = CHUNK.exec(request) ?? [];
    return of && `${of === 'body' ? 'body' : 'secrets'} ${index}`;
  }

  return ({ service, action, request }) => {
    const part = partOf(request);
    const sort = [service, action, ...(part ? [part] : [])].join(' ');
    return { sort, name: part ? sort : `${sort} ${steadyText(request)}`, isEntry: !!part };
  };
}

/** How many different points there are of each sort. */
export function tally(points: readonly Point[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const { sort } of new Map(points.map((point) => [point.name, point])).values())
    counts[sort] = (counts[sort] ?? 0) + 1;
  return counts;
}
