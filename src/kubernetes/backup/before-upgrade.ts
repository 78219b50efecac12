import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { KeelsonError, messageOf } from '../../base/errors.ts';
import { stateFolder } from '../../base/state-folder.ts';
import type { ObjectStore } from '../../engine/objects.ts';
import type { ClusterConnection } from '../remote/connection.ts';
import { type ClusterState, PASSPHRASE_VARIABLE, passphraseOf } from './format.ts';
import { fileName, objectName } from './names.ts';
import { takeBackup } from './take.ts';
import { writeNewFile } from './write.ts';

/** Uploads a backup that the backup key opens, says so, and gives its URL. */
export async function backupToBucket(
  connection: ClusterConnection,
  store: ObjectStore,
  { recipient, state }: { recipient: string; state: Uint8Array },
): Promise<string> {
  const url = await takeBackup(connection, { state, lock: { recipient } }, async (data, manifest) => {
    const name = objectName({ ...manifest, reason: 'upgrade' });
    await store.write(name, data);
    return store.url + name;
  });
  const message = `Backed up etcd and the cluster's keys to ${url}, encrypted with the backup key`;
  connection.run.runtime.emit({ type: 'info', message });
  return url;
}

/** Writes an encrypted backup under the user's state folder, says so, and gives its path. */
export async function backupToStateFolder(connection: ClusterConnection, state: ClusterState): Promise<string> {
  const { runtime } = connection.run;
  const folder = join(stateFolder(runtime.env), 'backups');
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    const message = `Cannot make ${folder} for the backup before the upgrade: ${messageOf(error)}`;
    throw new KeelsonError('usage', message, 'Set XDG_STATE_HOME to a folder that you can write to.');
  });
  const path = join(folder, fileName(connection.run.facts().cluster, runtime.clock.now()));
  const given = passphraseOf(runtime.env);
  const lock = { passphrase: given ?? (await connection.run.backupKey()), random: !given };
  await takeBackup(connection, { state, lock }, (data) => writeNewFile(path, data));
  const key = given
    ? `the passphrase in ${PASSPHRASE_VARIABLE}`
    : "a key that is kept in the cluster's record in the cloud, where `keelson restore` finds it";
  runtime.emit({ type: 'info', message: `Backed up etcd and the cluster's keys to ${path}, encrypted with ${key}` });
  return path;
}
