import { KeelsonError } from '../../base/errors.ts';
import { OWNER_TAGS } from '../../base/identity.ts';
import { sleep } from '../../base/runtime.ts';
import { Engine } from '../../engine/engine.ts';
import type { Observation, Observed } from '../../engine/observation.ts';
import { poll } from '../../engine/patience.ts';
import type { Kind } from '../../engine/resource.ts';
import { VISIBLE_WITHIN_MS } from '../../engine/steps.ts';
import type { DestroyOptions, Target } from '../context/options.ts';
import type { Plan } from '../context/results.ts';
import type { RunContext } from '../context/run-context.ts';
import { resolveTarget } from '../context/target.ts';
import { refuseUnexpected, reviewed } from '../execution/reviewed.ts';
import { type Holding, holdingsIn, restoreCommand } from '../planning/backups-left.ts';
import { planTeardown, refuseIfProtected, type Subject, type Teardown, toDelete } from '../planning/destroy-planner.ts';
import { type ClusterHandle, type LockedCluster, withCluster } from '../state/handle.ts';
import { allRemains, eraseRemains, writeRemains } from '../state/remains.ts';
import type { ClusterSecrets } from '../state/secret-store.ts';

/** What `destroy` would remove. It writes nothing. */
export async function planDestroy(target: Target, options: DestroyOptions = {}): Promise<Plan> {
  const look = async (cluster: ClusterHandle): Promise<Plan> => {
    const { plan, isProtected } = await planTeardown(cluster, options);
    const guarded = isProtected ? [`${cluster.name} has deletionProtection on, so destroy will refuse.`] : [];
    return { ...plan, warnings: [...plan.warnings, ...guarded] };
  };
  return withCluster(resolveTarget(target, options), options, look, options.id);
}

/** Removes the cluster and what Kubernetes made for it, and gives the plan that it ran. An absent cluster is success. */
export async function destroy(target: Target, options: DestroyOptions = {}): Promise<Plan> {
  return withCluster(resolveTarget(target, options), options, (cluster) => tearDown(cluster, options), options.id);
}

function tearDown(cluster: ClusterHandle, options: DestroyOptions): Promise<Plan> {
  return reviewed<Teardown>(cluster, options, {
    operation: 'destroy',
    tags: () => ({ [OWNER_TAGS.name]: cluster.name }),
    plan: (_holdsLease, first) => planTeardown(cluster, options, first),
    sparesCluster: ({ erasesRecord }) => !erasesRecord,
    check(teardown, first) {
      const id = teardown.subject?.cluster.id;
      if (first.subject && id !== undefined && id !== first.subject.cluster.id) {
        const message = `Cluster ${cluster.name} was replaced by another of that name (id ${id}) while this run waited`;
        throw new KeelsonError('refused', message, 'Run the command again if that one should go too.');
      }
      if (teardown.subject?.onlyBackups === false) refuseIfProtected(cluster, teardown, options);
      toDelete(teardown.observation, teardown.holdings, options);
      refuseUnexpected(teardown.plan, { expect: options.expect, allowDisruption: true });
    },
    async run({ subject, observation, erasesRecord, plan }, locked) {
      const kept = subject ? await dismantle(locked, subject, observation, options) : [];
      // With neither a record nor a spec, nothing says whether a bucket of the user's holds any.
      const keeps = kept.length > 0 || (options.backups === 'keep' && !subject?.document);
      if (subject) await markOthers(locked, subject);
      if (subject) await (keeps ? keepBackups : forget)(locked, subject, kept);
      if (erasesRecord) await locked.record.erase();
      const message = `The backups stay in ${kept.map(({ url }) => url).join(' and ')}. To bring the cluster back, run: ${restoreCommand(cluster)}`;
      if (kept.length > 0) cluster.context.runtime.emit({ type: 'info', message });
      return plan;
    },
  });
}

/** Machines go first, so that no controller makes anything anew behind the sweep. Gives the backups that stay. */
async function dismantle(
  { cluster: { context }, record, lease }: LockedCluster,
  { cluster, site, kinds, kindsWith, onlyBackups, formerBuckets }: Subject,
  observation: Observation,
  options: DestroyOptions,
): Promise<Holding[]> {
  const { cloud, runtime } = context;
  const startedAt = runtime.clock.now();
  const notes = [...new Set([...(record.body?.notes ?? []), ...(site.noteBeforeDestroy?.(observation) ?? [])])];
  if (record.head && !onlyBackups) await record.update({ phase: 'deleting' }, notes.length > 0 ? { notes } : {});

  const engineOn = (all: Kind[]): Engine => new Engine(runtime, { kinds: all, tokenSeed: cluster.id, sweeping: true });
  await engineOn(kinds).remove(observation.all.filter(({ kind }) => kind.machine));
  const engine = engineOn(kindsWith(notes));

  // The steward may have taken its first backup since the plan.
  let holdings: Holding[] = [];
  const look = async (): Promise<Observed[]> => {
    const seen = await engine.observe();
    holdings = await holdingsIn(seen, formerBuckets);
    return toDelete(seen, holdings, options);
  };

  await engine.remove(await look());

  // What a killed run made last may not be listed yet, so an empty look only counts after a while.
  const trustedAt = lease.followsUnsettledRun ? startedAt + cloud.consistencyMs : 0;
  let left: Observed[] = [];
  const clean = await poll(runtime, VISIBLE_WITHIN_MS, async () => {
    const tooEarlyByMs = trustedAt - runtime.clock.now();
    left = await look();
    if (left.length === 0 && tooEarlyByMs > 0) {
      await sleep(runtime, tooEarlyByMs);
      left = await look();
    }
    await engine.remove(left);
    return left.length === 0 ? true : undefined;
  });
  if (!clean) {
    const names = left.map(({ kind, found }) => `${kind.name} ${found.id}`).join(', ');
    const hint = 'Something may be making them anew. Stop it, and run the command again.';
    throw new KeelsonError('not-converged', `Still there after being deleted: ${names}`, hint);
  }
  return options.backups === 'delete' ? [] : holdings;
}

async function forget(
  { cluster: { context }, record, secretStore }: LockedCluster,
  { cluster }: Subject,
): Promise<void> {
  await eraseSecrets(context, secretStore(cluster));
  await eraseRemains(context, cluster, record.entries);
}

/** This command may be run again, and must not then take an earlier cluster's backups for this one's. */
async function markOthers({ cluster: { context, name }, record }: LockedCluster, { cluster }: Subject): Promise<void> {
  for (const remains of allRemains(record.entries)) {
    if (remains.id === cluster.id || remains.isNameReused) continue;
    await writeRemains(context, name, { ...remains, isNameReused: true }, record.entries);
  }
}

/** Leaves the backup keys in the secret store, and a note of where the backups are. */
async function keepBackups(locked: LockedCluster, subject: Subject, kept: readonly Holding[]): Promise<void> {
  const [{ context }, { cluster, document, formerBuckets, isNameReused }] = [locked.cluster, subject];
  const store = locked.secretStore(cluster);
  const keys = await store.backupKeys().catch(ifElsewhere(store, []));
  if (keys.length > 0) await store.prune(await store.keep(keys, document?.spec.tags ?? {}));
  else if (kept.length === 0) return forget(locked, subject);
  else {
    const message =
      "The backups' key is not among the cluster's secrets here. To restore, you may need its exported file.";
    context.runtime.emit({ type: 'warning', message });
    // The key that a killed run kept may only be slow to show.
    await store.prune(store.keptPrefix).catch(ifElsewhere(store, 0));
  }
  const remains = { id: cluster.id, document, formerBuckets, isNameReused };
  await writeRemains(context, cluster.name, remains, locked.record.entries);
}

/** A file that is not on this computer, or is not this cluster's, must not keep the record alive. */
function ifElsewhere<T>(store: ClusterSecrets, result: T): (error: unknown) => T {
  return (error) => {
    if (store.elsewhere && error instanceof KeelsonError && error.code === 'refused') return result;
    throw error;
  };
}

async function eraseSecrets({ runtime }: RunContext, store: ClusterSecrets): Promise<void> {
  const erased = await store.prune().catch(ifElsewhere(store, 0));
  const message = `The cluster's secrets are not in ${store.elsewhere}. If you have them elsewhere, delete them.`;
  if (store.elsewhere && erased === 0) runtime.emit({ type: 'warning', message });
}
