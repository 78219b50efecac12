// Turns changes of objects into runs, and decides when each runs again.
import { asKeelsonError } from '../base/errors.ts';
import { same } from '../base/hash.ts';
import { Informer } from './kube/informer.ts';
import { keyOf, type Metadata, type Named } from './kube/objects.ts';
import { type Worker, WorkQueue } from './queue.ts';
import { reconcileBastion } from './reconcile/bastion.ts';
import { reconcileCluster } from './reconcile/cluster.ts';
import type { Run, Services } from './reconcile/run.ts';
import {
  type BastionObject,
  bastionObjectSchema,
  type ClusterObject,
  clusterObjectSchema,
  collectionPath,
  type Kind,
  ownAnnotations,
} from './resources.ts';
import { backoff, jittered } from './timing.ts';

const LONGEST_BACKOFF_MS = 5 * 60_000;
/** Another run's lease ends without a sign. */
const LONGEST_WHEN_LOCKED_MS = 15_000;
const RECONCILERS = { Cluster: reconcileCluster, Bastion: reconcileBastion };

/** What people change. The operator's own writes are not among it, so they start no run. */
const intent = (object: { metadata: Metadata } | undefined): unknown => {
  const metadata = object?.metadata;
  return metadata && [metadata.uid, metadata.generation, metadata.deletionTimestamp, ownAnnotations(metadata)];
};

const clusterOf = ({ metadata, spec }: BastionObject): Named => ({ ...metadata, name: spec.clusterRef.name });

export class Controller {
  readonly #services: Services;
  readonly #queue: WorkQueue;
  readonly #clusters: Informer<ClusterObject>;
  readonly #bastions: Informer<BastionObject>;
  readonly #running = new Map<string, { run: Run; stopper: AbortController }>();
  readonly #failures = new Map<string, number>();
  #stopping = false;

  constructor(services: Services) {
    const { kube, log, settings } = services;
    this.#services = services;
    this.#queue = new WorkQueue(settings.workers);
    this.#clusters = new Informer(
      kube,
      {
        path: collectionPath('Cluster'),
        selector: settings.selector,
        schema: clusterObjectSchema,
        onChange: (before, after) => this.#clusterChanged(before, after),
      },
      log,
    );
    // A Bastion belongs to whoever has its cluster, so it needs no label.
    this.#bastions = new Informer(
      kube,
      {
        path: collectionPath('Bastion'),
        schema: bastionObjectSchema,
        onChange: (before, after) => this.#bastionChanged(before, after),
      },
      log,
    );
  }

  get current(): boolean {
    return this.#clusters.current && this.#bastions.current;
  }

  get runCounts(): Record<string, number> {
    return this.#queue.counts;
  }

  get clusterCounts(): Record<string, number> {
    const counts = { ready: 0, failing: 0, pending: 0 };
    for (const { status } of this.#clusters.objects.values()) {
      const ready = status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
      if (status.error) counts.failing++;
      else counts[ready ? 'ready' : 'pending']++;
    }
    return counts;
  }

  /** Resolves once it has been stopped and every run has freed its cluster. */
  async run(signal: AbortSignal): Promise<void> {
    const stop = (): void => {
      this.#stopping = true;
      void this.#queue.close();
      for (const { stopper } of this.#running.values()) stopper.abort();
    };
    signal.addEventListener('abort', stop, { once: true });
    await Promise.all([this.#clusters.follow(signal), this.#bastions.follow(signal)]);
    await this.#queue.close();
  }

  #clusterChanged(before: ClusterObject | undefined, after: ClusterObject | undefined): void {
    const metadata = (after ?? before)?.metadata;
    if (!metadata) return;
    const changed = !same(intent(before), intent(after));
    if (changed) {
      // Runs can be cut short anywhere, and one may be waiting for the very thing that this change puts right.
      this.#running.get(`Cluster/${keyOf(metadata)}`)?.stopper.abort();
      this.#enqueue('Cluster', metadata, metadata);
    }
    if (changed || before?.status.endpoint !== after?.status.endpoint) this.#enqueueBastionsOf(metadata);
  }

  #bastionChanged(before: BastionObject | undefined, after: BastionObject | undefined): void {
    const bastion = after ?? before;
    if (!bastion || same(intent(before), intent(after))) return;
    this.#running.get(`Bastion/${keyOf(bastion.metadata)}`)?.stopper.abort();
    const cluster = clusterOf(bastion);
    this.#enqueueBastionsOf(cluster);
    // A bastion is needed most while a run watches sick nodes. One that has written nothing can start again after it.
    const watching = this.#running.get(`Cluster/${keyOf(cluster)}`);
    if (!watching || watching.run.wrote) return;
    watching.stopper.abort();
    this.#enqueue('Cluster', cluster, cluster);
  }

  #bastionsOf(cluster: Named): BastionObject[] {
    return [...this.#bastions.objects.values()].filter((bastion) => keyOf(clusterOf(bastion)) === keyOf(cluster));
  }

  #enqueueBastionsOf(cluster: Named): void {
    for (const { metadata } of this.#bastionsOf(cluster)) this.#enqueue('Bastion', metadata, cluster);
  }

  #enqueue(kind: Kind, { namespace, name }: Named, cluster: Named): void {
    const key = `${kind}/${namespace}/${name}`;
    this.#failures.delete(key);
    const run = (worker: Worker): Promise<number | undefined> => this.#perform(key, kind, { namespace, name }, worker);
    this.#queue.add({ key, lane: keyOf(cluster), tenant: namespace, run });
  }

  async #perform(key: string, kind: Kind, object: Named, worker: Worker): Promise<number | undefined> {
    if (this.#stopping) return undefined;
    const { log, metrics, settings } = this.#services;
    const stopper = new AbortController();
    const run: Run = {
      ...this.#services,
      worker,
      clusters: this.#clusters.objects,
      signal: stopper.signal,
      wrote: false,
      log: (level, message, fields) => log(level, message, { kind, ...object, ...fields }),
    };
    this.#running.set(key, { run, stopper });
    const ended = metrics.runSeconds.startTimer({ kind });
    try {
      const dueInMs = await RECONCILERS[kind](run, object);
      this.#failures.delete(key);
      metrics.runs.inc({ kind, result: 'ok' });
      return dueInMs === undefined ? undefined : Math.min(dueInMs, jittered(settings.resyncMs));
    } catch (thrown) {
      const { code, message } = asKeelsonError(thrown);
      const failures = (this.#failures.get(key) ?? 0) + 1;
      this.#failures.set(key, failures);
      metrics.runs.inc({ kind, result: code });
      run.log(code === 'interrupted' ? 'info' : 'error', message, { code, failures });
      return backoff(failures, code === 'locked' ? LONGEST_WHEN_LOCKED_MS : LONGEST_BACKOFF_MS);
    } finally {
      ended();
      this.#running.delete(key);
    }
  }
}
