// The contract between the engine and a cloud's resource kinds.
import type { KeelsonError } from '../base/errors.ts';
import type { Action } from '../base/events.ts';
import { same } from '../base/hash.ts';
import { compareSets } from '../base/lists.ts';

export interface FieldChange {
  path: string;
  from: unknown;
  to: unknown;
}

export interface Change {
  action: Action;
  kind: string;
  name: string;
  /** It removes or replaces running machines. */
  disruptive: boolean;
  fields: FieldChange[];
}

export interface Difference extends FieldChange {
  /** The cloud cannot change this field in place. */
  replace?: boolean;
  /** Changing it in place stops running machines. */
  disruptive?: boolean;
}

/** A resource that is provably this cluster's. */
export interface Found<State = unknown> {
  /** Unique within its kind, unless something made a duplicate. */
  key: string;
  id: string;
  state: State;
  /** What other resources may refer to, besides the id. */
  outputs?: Record<string, string>;
  /** Absent when the resource is ready. */
  status?: 'pending' | 'deleting';
  /** A pool that lacks machines. It counts as ready, so that nothing else waits for it; `Engine.fill` does. */
  short?: boolean;
  /** It will never be ready. One that is found so is replaced; one that ends so fails the run. */
  failure?: KeelsonError;
  /** Decides which of two duplicates stays. */
  inUse?: boolean;
  /** Deleting it stops machines that run Kubernetes. */
  disruptive?: boolean;
}

/** One look at the cloud. Kinds that need the same listing share it through `once`. */
export interface Look {
  /** A look for `destroy`. */
  readonly sweeping: boolean;
  once<T>(name: string, read: () => Promise<T>): Promise<T>;
}

export interface Step {
  key: string;
  /** An idempotency token of 32 hex digits: the same after a crash, and another when the resource is made anew. */
  token: string;
}

/** Something that keeps a resource from being deleted. */
export interface Blocker {
  what: string;
  /** It may go by itself, so the engine waits. Any other is foreign, and ends the attempt. */
  passing?: boolean;
}

/** Something that the cloud charges for by the hour. */
export interface Billed {
  item: 'machine' | 'disk' | 'nat-gateway' | 'load-balancer' | 'address';
  /** Such as a machine's type or a disk's size. */
  detail?: string;
  count: number;
}

export interface Kind<Props = unknown, State = unknown> {
  readonly name: string;
  /** The kinds that this one's resources hold on to; these are deleted after it. */
  readonly uses: readonly string[];
  /** The permissions that it needs, in the cloud's own words. */
  readonly actions: { read: readonly string[]; write: readonly string[] };
  /** Changes take time: the engine polls `list` after an update or a delete until it shows. */
  readonly slow?: boolean;
  /** Its id and outputs can be used while it is still pending. */
  readonly usableEarly?: boolean;
  /** Outputs that never change once they show. What refers to nothing else of it need not wait until it is ready. */
  readonly earlyOutputs?: readonly string[];
  /** It runs the cluster's controllers, so `destroy` removes it before it sweeps. */
  readonly machine?: boolean;
  /** Made by Kubernetes, not by Keelson: only `destroy` looks for it. */
  readonly swept?: boolean;
  /** `apply` reports a duplicate or undeclared one, and never deletes it. If swept, it goes only when asked. */
  readonly holdsData?: boolean;
  /** A bucket of backups, or the cluster's prefix in one. `apply` never deletes it; `destroy` does, with its contents. */
  readonly holdsBackups?: boolean;
  /** It gives the cloud the cluster's public keys, so a rotation updates it. */
  readonly publishesKeys?: boolean;

  /** For worker pools: the pool that a key stands for. One that finds no capacity or quota fails nothing else. */
  poolOf?(key: string): string;
  /** The pool whose image this change needs, as a new template does. */
  poolDrawnBy?(change: Change): string | undefined;
  /** Everything of this kind that is ours. It throws rather than return a part. */
  list(look: Look): Promise<Found<State>[]>;
  /** For one that `holdsBackups`: how many objects its deletion would take, with old versions and at any depth. */
  countObjects?(found: Found<State>): Promise<number>;
  /** Pure. Props may hold placeholders for resources that do not exist yet. */
  diff?(found: Found<State>, props: Props): Difference[];
  /** What a plan shows of a resource that it will create. */
  summary?(props: Props): Record<string, unknown>;
  /** Machines, with their disks and addresses, are counted from the layout instead. */
  billed?(props: Props): Billed[];
  /** Reads what `create` will need, while its inputs are still being made. Props may hold placeholders. */
  prefetch?(props: Props): Promise<unknown>;
  /**
   * One write that carries the owner's tags, giving the resource as that write left it. The engine then calls `diff` and `update`,
   * so a run killed between the two looks to the next one like any other drift.
   */
  create?(props: Props, step: Step): Promise<Found<State>>;
  /** Writes only what differs. May give the resource's new form, if its outputs changed. */
  update?(found: Found<State>, props: Props, step: Step): Promise<Found<State> | void>;
  /** A `missing` fault counts as done. */
  delete(found: Found<State>): Promise<void>;
  /** Asked now and then while a resource stays pending or short: why it cannot get ready, if the cloud says. */
  whyStuck?(found: Found<State>, pendingSince: number): Promise<KeelsonError | undefined>;
  /** Asked while an awaited resource is unlisted or going: why it ended, if it has and the cloud says. */
  whyGone?(found: Found<State>): Promise<KeelsonError | undefined>;
  /** Asked when a delete is refused as in use. */
  blockers?(found: Found<State>, look: Look): Promise<Blocker[]>;
}

/** The fields of `wanted` that `actual` does not match. Fields that are undefined in `wanted` are not compared. */
export function differences(
  actual: Record<string, unknown>,
  wanted: Record<string, unknown>,
  options: { replace?: boolean } = {},
): Difference[] {
  return Object.entries(wanted)
    .filter(([path, to]) => to !== undefined && !same(actual[path], to))
    .map(([path, to]) => ({ path, from: actual[path] ?? null, to, ...options }));
}

/** One difference per member of a set that comes or goes. */
export function setDifferences(path: string, actual: readonly string[], wanted: readonly string[]): Difference[] {
  const { add, remove } = compareSets(actual, wanted, String);
  return [
    ...add.sort().map((to) => ({ path, from: null, to })),
    ...remove.sort().map((from) => ({ path, from, to: null })),
  ];
}
