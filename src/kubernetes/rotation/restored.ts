// A restore undoes no rotation: the cluster keeps its keys, and the restored data is brought into line with them.
import { same } from '../../base/hash.ts';
import { someOf } from '../../base/lists.ts';
import { ENTRY } from '../../model/journal.ts';
import type { Secrets } from '../../model/secrets.ts';
import type { ClusterConnection } from '../remote/connection.ts';
import type { KubernetesRun } from '../run.ts';
import { compactEtcd, rewriteSecrets } from './encryption.ts';
import { hasDropped } from './keys.ts';
import { updateMembers } from './machines.ts';
import { livingPods, type Pod, readCasBefore, titleOf } from './pods.ts';
import { tokenSecretsNotOf } from './tokens.ts';
import { awaitRootCas, forgetAuthorities, updateJoins } from './trust.ts';

/** Before an API server meets the backup's data. Its encryption keys come last, so they only decrypt. */
export async function admitBackupKeys(run: KubernetesRun, backup: Secrets): Promise<void> {
  const secrets = await run.secrets();
  // A cluster that was made anew from an early backup can be given a later one.
  if (!secrets.rotatedAt && !backup.rotatedAt) return;
  const hasOtherCa = !same(backup.authorities.cluster[0], secrets.authorities.cluster[0]);
  const due = [ENTRY.restoredKeys('data').to('due'), ENTRY.restoredKeys('pods').to(hasOtherCa ? 'due' : undefined)];
  const missing = backup.encryptionKeys.filter((key) => !secrets.encryptionKeys.some((each) => same(each, key)));
  if (missing.length === 0) return run.save(due);
  await run.saveSecrets({ ...secrets, encryptionKeys: [...secrets.encryptionKeys, ...missing] }, due);
}

/** A Job would count the loss of its pod as a failure. */
const isMadeAgain = ({ metadata }: Pod): boolean =>
  metadata.ownerReferences.some(({ kind, controller }) => controller && kind !== 'Job');

/** Restored pods may have started before the controller manager had replaced the backup's CA. */
async function restartPods(connection: ClusterConnection): Promise<void> {
  const { api, run } = connection;
  const since = await awaitRootCas(connection);
  const pods = (await livingPods(connection)).filter((pod) => readCasBefore(pod, since));
  run.runtime.emit({ type: 'info', message: "Replacing the pods that may have read the backup's CA" });
  for (const pod of pods.filter(isMadeAgain)) {
    await connection.retry(`pod ${titleOf(pod)} to go`, () => api.remove({ apiVersion: 'v1', kind: 'Pod', ...pod }));
  }
  const left = pods.filter((pod) => !isMadeAgain(pod)).map(titleOf);
  if (left.length > 0) {
    const message = `These pods may trust only the backup's CA. Make them anew if they call the API: ${someOf(left, ', ')}`;
    run.runtime.emit({ type: 'warning', message });
  }
  await run.save([ENTRY.restoredKeys('pods').to(undefined)]);
}

/** The controller manager fills in a token that is missing. */
async function reissueTokenSecrets(connection: ClusterConnection): Promise<void> {
  for (const secret of await tokenSecretsNotOf(connection, 'any key')) {
    await connection.retry(`a new token in ${titleOf(secret)}`, () =>
      connection.api.merge({ apiVersion: 'v1', kind: 'Secret', ...secret }, { data: { token: null } }),
    );
    const message = `The Secret ${titleOf(secret)} gets a new token, since the backup's is from a retired key`;
    connection.run.runtime.emit({ type: 'warning', message });
  }
}

async function dropBackupKeys(connection: ClusterConnection): Promise<void> {
  await rewriteSecrets(connection);
  const secrets = await connection.run.secrets();
  const { rotation } = secrets;
  const [first, ...others] = secrets.encryptionKeys;
  const kept = others.slice(0, rotation?.keys.includes('encryption') && !hasDropped(rotation.stage) ? 1 : 0);
  if (kept.length < others.length) await connection.run.saveSecrets({ ...secrets, encryptionKeys: [first, ...kept] });
  await updateMembers(connection);
  await compactEtcd(connection);
}

/** Pods come before Secrets, since a webhook among them may have a say in every write. */
export async function alignRestoredData(connection: ClusterConnection): Promise<void> {
  await updateJoins(connection);
  await forgetAuthorities(connection);
  if (connection.run.facts().journal.has(ENTRY.restoredKeys('pods'))) await restartPods(connection);
  await reissueTokenSecrets(connection);
  await dropBackupKeys(connection);
}
