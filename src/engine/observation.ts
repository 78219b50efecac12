import { allFinished } from '../base/runtime.ts';
import type { Found, Kind, Look } from './resource.ts';

export interface Observed {
  kind: Kind;
  found: Found;
}

export function newLook(sweeping: boolean): Look {
  const reads = new Map<string, Promise<unknown>>();
  return {
    sweeping,
    once<T>(name: string, read: () => Promise<T>): Promise<T> {
      const result = (reads.get(name) as Promise<T> | undefined) ?? read();
      reads.set(name, result);
      return result;
    },
  };
}

/** Everything of one cluster that the cloud held at one moment. */
export class Observation {
  readonly all: readonly Observed[];

  constructor(all: readonly Observed[] = []) {
    this.all = all;
  }

  of<Props, State>(kind: Kind<Props, State>): Found<State>[] {
    return this.all.filter((item) => item.kind.name === kind.name).map((item) => item.found as Found<State>);
  }
}

/** Lists all kinds at once. One failed listing fails the whole. */
export async function observe(kinds: readonly Kind[], look: Look = newLook(false)): Promise<Observation> {
  const listed = await allFinished(
    kinds
      .filter((kind) => look.sweeping || !kind.swept)
      .map(async (kind) => (await kind.list(look)).map((found) => ({ kind, found }))),
  );
  return new Observation(listed.flat());
}
