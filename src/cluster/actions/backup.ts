import { resolve } from 'node:path';
import { KeelsonError } from '../../base/errors.ts';
import { PASSPHRASE_VARIABLE, passphraseOf } from '../../kubernetes/backup/format.ts';
import { fileName } from '../../kubernetes/backup/names.ts';
import { type BackupResult, takeBackup } from '../../kubernetes/backup/take.ts';
import { refuseUnwritable, writeNewFile } from '../../kubernetes/backup/write.ts';
import type { BackupOptions, Target } from '../context/options.ts';
import { resolveTarget } from '../context/target.ts';
import { stateOf } from '../execution/backups.ts';
import { onMachines, refuseUnlessRunning } from '../execution/maintenance.ts';
import { wayInOf } from '../planning/preflight/access.ts';
import { withCluster } from '../state/handle.ts';

function chosenPassphrase({ env = process.env, passphrase, unencrypted }: BackupOptions): string | undefined {
  if (unencrypted && passphrase !== undefined) {
    throw new KeelsonError(
      'usage',
      'A backup cannot both have a passphrase and be unencrypted',
      'Leave one of them out.',
    );
  }
  const chosen = unencrypted ? undefined : passphraseOf(env, passphrase);
  if (chosen || unencrypted) return chosen;
  const hint = `Give one with { passphrase } or ${PASSPHRASE_VARIABLE}, or pass { unencrypted: true }.`;
  throw new KeelsonError('usage', "A backup holds all of the cluster's keys, so it needs a passphrase", hint);
}

/** Writes one file with a snapshot of etcd and the cluster's keys. It needs SSH to a member, but not the API. */
export async function backup(target: Target, options: BackupOptions = {}): Promise<BackupResult> {
  const [resolved, way] = [resolveTarget(target, options), wayInOf(options)];
  const passphrase = chosenPassphrase(options);
  return withCluster(resolved, options, async (cluster) => {
    const file = resolve(options.file ?? fileName(cluster, cluster.context.runtime.clock.now()));
    await refuseUnwritable(file);
    await cluster.require();
    refuseUnlessRunning(cluster, 'take a backup');
    return onMachines(cluster, 'backup', { ...options, ...way }, async (connection) => {
      const content = { state: await stateOf(cluster), lock: passphrase ? { passphrase } : undefined };
      return takeBackup(connection, content, async (data, { createdAt }) => ({
        file,
        bytes: await writeNewFile(file, data),
        encrypted: passphrase !== undefined,
        createdAt,
      }));
    });
  });
}
