// A restore with no cluster to restore into. It writes a record, and goes on as for one that has lost every machine.
import { KeelsonError } from '../../base/errors.ts';
import { hashOf } from '../../base/hash.ts';
import { randomId } from '../../base/identity.ts';
import type { Change } from '../../engine/resource.ts';
import type { Backup } from '../../kubernetes/backup/read.ts';
import { ENTRY } from '../../model/journal.ts';
import type { Secrets } from '../../model/secrets.ts';
import { validateSpec } from '../../spec/validate.ts';
import type { RestoreOptions } from '../context/options.ts';
import type { Plan } from '../context/results.ts';
import { refuseIfEmulated } from '../context/run-context.ts';
import { execute } from '../execution/execution.ts';
import { runPhases } from '../execution/phase.ts';
import { reviewed } from '../execution/reviewed.ts';
import { APPLY } from '../phases/index.ts';
import { type Planned, planRun } from '../planning/planner.ts';
import { refuseNoWayIn, wayInOf } from '../planning/preflight/access.ts';
import { refuseSkew } from '../planning/preflight/changes.ts';
import { refuseTwin } from '../planning/preflight/twin.ts';
import {
  isSamePlace,
  type Original,
  originalOf,
  recordFrom,
  relocated,
  unwrittenSecrets,
  whatStaysBehind,
} from '../planning/rebuild.ts';
import { settle } from '../planning/references.ts';
import type { PlanRequest } from '../planning/request.ts';
import { takeSnapshot } from '../planning/snapshot.ts';
import { type ClusterHandle, type LockedCluster, replaceSecrets } from '../state/handle.ts';
import { entryTags } from '../state/record.ts';
import { eraseRemains } from '../state/remains.ts';
import { rebuilding } from './restore-phases.ts';

/** A spec at hand comes before the backup's, since zones, networks and images may have to differ. */
function requestOf(cluster: ClusterHandle, original: Original): PlanRequest {
  const { target, context, record } = cluster;
  const { directory, runtime } = context;
  const given = target.document && settle(validateSpec(target.document), { directory, env: runtime.env });
  const document = given?.document ?? record.body?.document ?? relocated(cluster, original);
  const newId = record.head?.id ?? (isSamePlace(cluster, original) ? original.cluster.id : randomId(runtime.random));
  return { document, contents: given?.contents, newId, mode: 'full' };
}

/** Whether the record is still to be written. The name must be free, or this restore's own. */
async function isUnrecorded(cluster: ClusterHandle, id: string): Promise<boolean> {
  const { record, name } = cluster;
  const others = [...(await cluster.lostIds()), ...record.namedIds].filter((each) => each !== id);
  if (others.length > 0) {
    const message = `The name ${name} belongs to another cluster here (id ${others.join(', ')})`;
    throw new KeelsonError('refused', message, 'Restore the backup under another name.');
  }
  if (!record.body) return true;
  await cluster.require();
  if (record.body.journal.has(ENTRY.awaitsData)) return false;
  throw new KeelsonError('refused', `Another run has restored ${name} meanwhile`, 'Check it with `keelson status`.');
}

/** Keys that were made after this backup stay first, so that a retired one encrypts nothing again. */
async function writeSecrets(locked: LockedCluster, secrets: Secrets): Promise<void> {
  const [first, ...rest] = new Set([...(await locked.secretStore().backupKeys()), ...(secrets.backupKeys ?? [])]);
  await replaceSecrets(locked, { ...secrets, ...(first && { backupKeys: [first, ...rest] }) });
}

export async function restoreAnew(cluster: ClusterHandle, backup: Backup, options: RestoreOptions): Promise<Plan> {
  const [{ name, context }, way, original] = [cluster, wayInOf(options), originalOf(backup)];
  const request = requestOf(cluster, original);
  const { newId: id, document } = request;
  refuseSkew(backup.manifest, document.spec.kubernetes.version);

  async function plan(holdsLease: boolean): Promise<Planned> {
    cluster.record.dropDraft();
    const isNew = await isUnrecorded(cluster, id);
    if (isNew) {
      await refuseTwin(cluster, original, options);
      const { head, body } = await recordFrom(cluster, original, { id, document, secrets: backup.secrets });
      cluster.presume(head, body);
    }
    const planned = await planRun(cluster, { ...request, holdsLease }, APPLY);
    const fields = [{ path: 'backup', from: null, to: backup.manifest.createdAt }];
    const kinds = [...(isNew ? ['record', 'secrets'] : []), 'etcd-data'];
    const own = kinds.map((kind): Change => ({ action: 'create', kind, name, disruptive: false, fields }));
    const changes = [...own, ...planned.plan.changes.filter(({ kind }) => !isNew || kind !== 'record')];
    const warnings = [
      `Whatever was written to the cluster after ${backup.manifest.createdAt} is lost.`,
      ...whatStaysBehind(document.spec, id === original.cluster.id),
      ...planned.remarks,
    ];
    return { ...planned, plan: { ...planned.plan, digest: hashOf([planned.plan.digest, own]), changes, warnings } };
  }

  return reviewed(cluster, options, {
    operation: 'restore',
    tags: () => entryTags({ name, id }, 'lease', document.spec.tags),
    plan,
    async check({ snapshot: { desired, view } }) {
      refuseIfEmulated(context, 'restore etcd');
      await cluster.secretStore().checkWritable();
      refuseNoWayIn(context, desired.body, { ...way, isNew: view.machines.length === 0 });
    },
    async run(planned, locked) {
      await locked.record.commit();
      if (locked.record.head?.secrets === unwrittenSecrets(id)) await writeSecrets(locked, backup.secrets);
      const snapshot = await takeSnapshot(cluster, { ...request, holdsLease: true });
      const nodes = await execute(locked, snapshot, way, async (execution) => {
        await runPhases(execution, rebuilding(backup));
        return execution.nodes;
      });
      await eraseRemains(context, cluster.identity, locked.record.entries);
      return { ...planned.plan, ...(nodes && { nodes }) };
    },
  });
}
