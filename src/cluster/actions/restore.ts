import { KeelsonError } from '../../base/errors.ts';
import { hashOf } from '../../base/hash.ts';
import type { ClusterIdentity } from '../../base/identity.ts';
import type { Change } from '../../engine/resource.ts';
import { type BackupManifest, passphraseOf } from '../../kubernetes/backup/format.ts';
import { type Backup, type KeyFinder, withBackup } from '../../kubernetes/backup/read.ts';
import { restoreEtcd } from '../../kubernetes/backup/restore.ts';
import { joinRevisionOf } from '../../kubernetes/joins/revision.ts';
import { ENTRY } from '../../model/journal.ts';
import { minorOf } from '../../spec/releases.ts';
import type { RestoreOptions, Target } from '../context/options.ts';
import { planOn } from '../context/place.ts';
import type { Plan } from '../context/results.ts';
import { resolveTarget } from '../context/target.ts';
import { execute } from '../execution/execution.ts';
import { refuseUnlessRunning } from '../execution/maintenance.ts';
import { type Phase, runPhases } from '../execution/phase.ts';
import { reviewed } from '../execution/reviewed.ts';
import { APPLY } from '../phases/index.ts';
import { infrastructurePhase } from '../phases/infrastructure.ts';
import { planRun } from '../planning/planner.ts';
import { runSources, wayInOf } from '../planning/preflight/access.ts';
import { repairRequest } from '../planning/request.ts';
import { type Snapshot, takeSnapshot } from '../planning/snapshot.ts';
import { type ClusterHandle, replaceSecrets, withCluster } from '../state/handle.ts';

function refuseForeign(cluster: ClusterIdentity, name: string, id: string): void {
  if (cluster.id === id) return;
  const message = `The backup is of cluster ${cluster.name} (id ${cluster.id}), not of ${name} (id ${id})`;
  throw new KeelsonError('refused', message, 'A backup goes back only into the cluster that it was taken from.');
}

/** To Kubernetes, starting on older data is an upgrade, and the same limits hold. */
function refuseSkew({ kubernetesVersion }: BackupManifest, version: string): void {
  if ([0, 1].includes(minorOf(version) - minorOf(kubernetesVersion))) return;
  const message = `The backup is of Kubernetes ${kubernetesVersion}, and the cluster is at ${version}`;
  throw new KeelsonError('refused', message, "Use a backup of the cluster's minor version, or of the one before.");
}

/** A read that fails is not a loss, and throws. */
function lacksSecrets(cluster: ClusterHandle): Promise<boolean> {
  return cluster.secrets().then(
    () => false,
    (error: unknown) => (error instanceof KeelsonError && error.code === 'corrupt') || Promise.reject(error),
  );
}

interface PlannedRestore {
  plan: Plan;
  /** Absent if only the secrets go back. */
  snapshot?: Snapshot;
}

async function planRestore(
  cluster: ClusterHandle,
  { manifest }: Backup,
  only: RestoreOptions['only'],
  holdsLease: boolean,
): Promise<PlannedRestore> {
  const { name, recorded } = cluster;
  const fields = [{ path: 'backup', from: null, to: manifest.createdAt }];
  const own: Change[] = [];
  if (await lacksSecrets(cluster)) own.push({ action: 'create', kind: 'secrets', name, disruptive: false, fields });
  if (only) return { plan: { ...planOn(name, cluster.place, hashOf(own)), changes: own, warnings: [], unchecked: [] } };

  refuseSkew(manifest, recorded.body.document.spec.kubernetes.version);
  own.push({ action: 'replace', kind: 'etcd-data', name, disruptive: true, fields });
  const { plan, snapshot } = await planRun(cluster, { ...repairRequest(cluster), holdsLease }, APPLY);
  const warnings = [`Whatever was written to the cluster after ${manifest.createdAt} is lost.`];
  return {
    snapshot,
    plan: { ...plan, digest: hashOf([plan.digest, own]), changes: [...own, ...plan.changes], warnings },
  };
}

/** The missing machines, then the data, then the rest of a repair. */
const phasesFor = (backup: Backup): Phase[] => [
  infrastructurePhase,
  {
    name: 'restore-etcd',
    needs: 'machines',
    run: ({ connection, holdSteward }) => restoreEtcd(connection, backup, holdSteward),
  },
  ...APPLY.filter(({ needs }) => needs === 'machines'),
];

async function putBack(cluster: ClusterHandle, backup: Backup, options: RestoreOptions): Promise<Plan> {
  const [{ only }, way, { secrets }] = [options, wayInOf(options), backup];
  const { head, body } = await cluster.require();
  refuseForeign(backup.manifest.cluster, cluster.name, head.id);
  if (!only) {
    // Only the operator reaches that store, and it does not restore.
    if (body.document.spec.secrets.store === 'kubernetes') cluster.useSecrets(secrets);
    refuseUnlessRunning(cluster, 'restore etcd');
    runSources(body, way);
  }
  return reviewed(cluster, options, {
    operation: 'restore',
    plan: (holdsLease) => planRestore(cluster, backup, only, holdsLease),
    async run({ plan, snapshot }, locked) {
      if (plan.changes.some(({ kind }) => kind === 'secrets')) {
        // If the token was rotated since the backup, the groups must go back to the one that is known.
        const rotated = cluster.recorded.body.journal.has(ENTRY.joinRevision);
        await replaceSecrets(locked, secrets, rotated ? [joinRevisionOf(secrets)] : []);
        snapshot &&= await takeSnapshot(cluster, snapshot.request);
      }
      if (snapshot) await execute(locked, snapshot, way, (execution) => runPhases(execution, phasesFor(backup)));
      return plan;
    },
  });
}

/**
 * Puts a backup's data into the cluster that it was taken from, and its secrets too if those are lost. It makes the
 * machines that are missing, and gives the plan that it ran.
 */
export async function restore(target: Target, file: string, options: RestoreOptions = {}): Promise<Plan> {
  const resolved = resolveTarget(target, options);
  const findKey: KeyFinder = (owner) =>
    withCluster(resolved, options, async (cluster) => {
      const { head, body } = await cluster.require({ deleting: true });
      if (owner) refuseForeign(owner, cluster.name, head.id);
      return body.backupKey;
    });
  const passphrase = passphraseOf(options.env ?? process.env, options.passphrase);
  return withBackup(file, { passphrase, findKey }, (backup) =>
    withCluster(resolved, options, (cluster) => putBack(cluster, backup, options)),
  );
}
