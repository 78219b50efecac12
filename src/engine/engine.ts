// Runs a diff as a concurrent graph, then watches until the cloud's own listings agree.
import { asKeelsonError, KeelsonError } from '../base/errors.ts';
import { type Runtime, throwIfStopped } from '../base/runtime.ts';
import { SharedWork } from '../base/shared-work.ts';
import { type Declared, type Diff, type DiffOptions, deletionOf, diff } from './diff.ts';
import { type Graph, type Resource, refTo } from './graph.ts';
import { newLook, type Observation, type Observed, observe } from './observation.ts';
import { poll } from './patience.ts';
import type { Change, Found, Kind } from './resource.ts';
import { isShortage, Steps, VISIBLE_WITHIN_MS } from './steps.ts';

/** Which resources an engine works on, and what makes its idempotency tokens its own. */
export interface EngineOptions {
  kinds: readonly Kind[];
  tokenSeed: string;
  sweeping?: boolean;
}

const SHOWN_FAILURES = 5;
const identify = ({ kind, found }: Observed): string => `${kind.name} ${found.id}`;

/** The first real cause decides the code. A stop that ended many steps at once is reported once. */
export function combined(failures: readonly KeelsonError[]): KeelsonError {
  const causes = failures.filter(({ code }) => code !== 'interrupted' && code !== 'timeout');
  const shown = causes.length > 0 ? causes : failures;
  const first = failures.find(({ code }) => code === 'interrupted') ?? shown[0] ?? asKeelsonError('No failure');
  if (first.code === 'interrupted') return first;
  const lines = shown.slice(0, SHOWN_FAILURES).map(({ message }) => message);
  if (shown.length > lines.length) lines.push(`and ${shown.length - lines.length} more`);
  return new KeelsonError(first.code, lines.join('\n'), first.hint, { cause: first.cause });
}

function at(address: string, error: KeelsonError): KeelsonError {
  const message = error.code === 'interrupted' ? error.message : `${address}: ${error.message}`;
  return new KeelsonError(error.code, message, error.hint, { cause: error });
}

function describeChange({ action, kind, name, fields }: Change): string {
  return `${kind}/${name} (${action === 'update' ? fields.map(({ path }) => path).join(', ') : action})`;
}

function refuseMissingInputs({ declared }: Diff): void {
  const absent = new Set(declared.filter(({ frozen, found }) => frozen && !found).map(({ resource }) => resource));
  const needed = declared
    .filter(({ change }) => change)
    .flatMap(({ resource }) => resource.needs.filter((need) => absent.has(need)));
  if (needed.length === 0) return;
  const names = [...new Set(needed.map(({ address }) => address))].join(', ');
  throw new KeelsonError('dependency', `The cluster lacks ${names}`, 'Run `keelson apply` first.');
}

export class Engine {
  /** Passes may run at the same time if their focuses are apart. They share their listings. */
  readonly listings: SharedWork;
  /** Of all that `observe` has given, the one that began last. */
  latest: Observation | undefined;
  /** By address, the phase to report a step under, where that is not the one that runs it. */
  readonly phases: Map<string, string> = new Map();
  readonly #runtime: Runtime;
  readonly #options: EngineOptions;
  readonly #steps: Steps;
  readonly #reportedDeletions = new Set<string>();
  readonly #startedAt: number;
  /** By pool, when it was last written to. */
  readonly #askedAt = new Map<string, number>();
  /** By pool, why it cannot have its machines. Writing to the pool again gives it another chance. */
  readonly shortfalls: Map<string, KeelsonError> = new Map();

  constructor(runtime: Runtime, options: EngineOptions) {
    this.#runtime = runtime;
    this.#options = options;
    this.#startedAt = runtime.clock.now();
    this.listings = new SharedWork(runtime);
    const { tokenSeed, sweeping = false } = options;
    this.#steps = new Steps(runtime, { tokenSeed, sweeping, listings: this.listings });
  }

  observe(): Promise<Observation> {
    const { kinds, sweeping = false } = this.#options;
    return this.listings.run('all kinds', async () => (this.latest = await observe(kinds, newLook(sweeping))));
  }

  /** Forgets that the pool could not have its machines, and why. */
  askAgain(pool: string): void {
    this.#askedAt.set(pool, this.#runtime.clock.now());
    this.shortfalls.delete(pool);
  }

  /** Additions and changes first, then removals; with `focus`, only at those addresses. Gives an observation in which it all shows. */
  async converge(graph: Graph, observation: Observation, focus?: ReadonlySet<string>): Promise<Observation> {
    const work = diff(graph, observation, { focus });
    if (work.changes.length === 0 && !work.declared.some(({ found, frozen }) => !frozen && found?.status))
      return observation;
    refuseMissingInputs(work);
    const ids = await this.#build(work.declared);
    await this.remove(work.surplus);
    return this.#settle(graph, work, { preferred: ids, focus });
  }

  /** Waits until each of these pools has its machines or a place in `shortfalls`. Gives what exists then. */
  async fill(observation: Observation, pools: readonly string[]): Promise<Observation> {
    const waits = observation.all.flatMap(({ kind, found }) => {
      const pool = kind.poolOf?.(found.key);
      if (pool === undefined || !found.short || this.shortfalls.has(pool) || !pools.includes(pool)) return [];
      return this.#steps.fill(kind, found, this.#askedAt.get(pool) ?? this.#startedAt).catch((error: unknown) => {
        this.shortfalls.set(pool, at(`${kind.name}/${found.key}`, asKeelsonError(error)));
      });
    });
    await Promise.all(waits);
    throwIfStopped(this.#runtime.signal);
    return waits.length > 0 ? this.observe() : observation;
  }

  /** Deletes in reverse order of use. What a failed deletion still holds is left alone. */
  async remove(items: readonly Observed[]): Promise<void> {
    const failures: KeelsonError[] = [];
    const finished = new Map<Kind, Promise<boolean>>();
    const removeKind = (kind: Kind): Promise<boolean> => {
      const done = finished.get(kind) ?? start(kind);
      finished.set(kind, done);
      return done;
    };
    const start = async (kind: Kind): Promise<boolean> => {
      const users = this.#options.kinds.filter(({ uses }) => uses.includes(kind.name));
      if ((await Promise.all(users.map(removeKind))).includes(false)) return false;
      const own = items.filter((item) => item.kind === kind);
      return (await Promise.all(own.map((item) => this.#removeOne(item, failures)))).every(Boolean);
    };
    await Promise.all(this.#options.kinds.map(removeKind));
    if (failures.length > 0) throw combined(failures);
  }

  #removeOne(item: Observed, failures: KeelsonError[]): Promise<boolean> {
    const again = this.#reportedDeletions.has(identify(item));
    this.#reportedDeletions.add(identify(item));
    const subject = { change: again ? undefined : deletionOf(item), address: `${item.kind.name}/${item.found.key}` };
    return this.#report(subject, failures, () => this.#steps.remove(item.kind, item.found));
  }

  /** Each step starts when its own inputs are usable. Gives the id that each address ended with. */
  async #build(declared: readonly Declared[]): Promise<Map<string, string>> {
    const failures: KeelsonError[] = [];
    const built = new Map<Resource, Found>();
    const usable = new Map<Resource, Promise<boolean>>();
    const known = new Map<Resource, Promise<boolean>>();
    const inputsOf = ({ needs, needsEarly }: Resource): Promise<(boolean | undefined)[]> =>
      Promise.all(needs.map((need) => (needsEarly.includes(need) ? known : usable).get(need)));
    const ref = refTo((resource) => built.get(resource));

    const run = async (
      { resource, found, change, frozen }: Declared,
      announce: (usable: boolean) => void,
      announceEarly: () => void,
    ): Promise<void> => {
      const onUsable = (result: Found): void => {
        built.set(resource, result);
        announce(true);
      };
      const onEarlyOutputs = (result: Found): void => {
        built.set(resource, result);
        announceEarly();
      };
      if (frozen) {
        if (found) onUsable(found);
      } else if ((await inputsOf(resource)).every(Boolean)) {
        const pool = resource.kind.poolOf?.(resource.key);
        if (pool !== undefined && change) this.askAgain(pool);
        const own: KeelsonError[] = [];
        await this.#report({ change, address: resource.address }, own, async () => {
          onUsable(
            await this.#steps.converge({ resource, props: resource.props(ref), found, onUsable, onEarlyOutputs }),
          );
        });
        const [failure] = own;
        if (failure && pool !== undefined && isShortage(failure.cause)) this.shortfalls.set(pool, failure);
        else failures.push(...own);
      }
      announce(false);
    };

    // `create` asks again, and reports any failure.
    const prefetches = Promise.allSettled(
      declared.map(
        ({ resource, change }) => change?.action === 'create' && resource.kind.prefetch?.(resource.props(ref)),
      ),
    );
    const running: Promise<void>[] = [];
    for (const item of declared) {
      const early = new Promise<boolean>((resolveEarly) => {
        const whole = new Promise<boolean>((resolve) => running.push(run(item, resolve, () => resolveEarly(true))));
        usable.set(item.resource, whole);
        void whole.then(resolveEarly);
      });
      known.set(item.resource, early);
    }
    await Promise.all([...running, prefetches]);
    if (failures.length > 0) throw combined(failures);
    return new Map([...built].map(([resource, found]) => [resource.address, found.id]));
  }

  /**
   * A listing may lag behind a write, and a lost reply may have left a duplicate that no listing showed yet.
   * Waiting here is what keeps the next run quiet. Drift that appeared meanwhile was not confirmed, so it is left.
   */
  async #settle(graph: Graph, done: Diff, options: DiffOptions): Promise<Observation> {
    const built = done.declared.filter(({ change, resource }) => change && options.preferred?.has(resource.address));
    const written = new Set(built.map(({ resource }) => resource));
    const removed = new Set(done.surplus.map(identify));
    let open: string[] = [];
    const settled = await poll(this.#runtime, VISIBLE_WITHIN_MS, async () => {
      const observation = await this.observe();
      const now = diff(graph, observation, options);
      open = now.declared
        .filter(
          ({ resource, found, change }) =>
            written.has(resource) && (change || found?.id !== options.preferred?.get(resource.address)),
        )
        .map(({ resource, change }) => (change ? describeChange(change) : resource.address));
      if (open.length > 0) return undefined;
      const left = now.surplus.filter((item) => item.duplicate || removed.has(identify(item)));
      open = left.map(({ change }) => describeChange(change));
      await this.remove(left);
      return left.length === 0 ? observation : undefined;
    });
    if (settled) return settled;
    const hint = 'Something else may be changing these, such as a policy or another tool. Run `keelson plan` to see.';
    throw new KeelsonError('not-converged', `The cloud does not show what was written to ${open.join(', ')}`, hint);
  }

  async #report(
    { change, address }: { change: Change | undefined; address: string },
    failures: KeelsonError[],
    step: () => Promise<void>,
  ): Promise<boolean> {
    const { emit } = this.#runtime;
    const phase = this.phases.get(address);
    const event =
      change &&
      ({ type: 'step', action: change.action, kind: change.kind, name: change.name, ...(phase && { phase }) } as const);
    try {
      if (event && !this.#runtime.signal.aborted) emit({ ...event, state: 'started' });
      await step();
      if (event) emit({ ...event, state: 'done' });
      return true;
    } catch (thrown) {
      const error = asKeelsonError(thrown);
      if (event) emit({ ...event, state: 'failed', error: error.message });
      failures.push(at(address, error));
      return false;
    }
  }
}
