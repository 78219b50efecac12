import { readFile, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { KeelsonError } from '../../base/errors.ts';
import { keyFileText } from '../../kubernetes/backup/key-file.ts';
import { refuseUnwritable, writeNewFile } from '../../kubernetes/backup/write.ts';
import { ENTRY } from '../../model/journal.ts';
import { backupKeyId, type Secrets } from '../../model/secrets.ts';
import type { BackupKeyOptions, Target } from '../context/options.ts';
import type { ExportedBackupKey } from '../context/results.ts';
import { resolveTarget } from '../context/target.ts';
import { ensureBackupKey } from '../execution/backups.ts';
import { storedKeys } from '../planning/find-backup.ts';
import { withCluster } from '../state/handle.ts';
import { idsInRemains } from '../state/remains.ts';

/** As after a run that was killed before it could note the export. */
async function holds(file: string, text: string): Promise<boolean> {
  const found = await stat(file).catch(() => undefined);
  return found?.size === text.length && found.isFile() && (await readFile(file, 'utf8').catch(() => '')) === text;
}

/**
 * Writes the keys that open the cluster's backups in its bucket to a new file, which `age -i` takes too. It notes the
 * export in the record, if there is one, and connects to no machine.
 */
export async function exportBackupKey(target: Target, options: BackupKeyOptions): Promise<ExportedBackupKey> {
  const resolved = resolveTarget(target, options);
  if (!options?.file) throw new KeelsonError('usage', 'The backup key needs a file', 'Name a new one with { file }.');
  const file = resolve(options.file);
  return withCluster(resolved, options, async (cluster) => {
    const kept = cluster.record.head ? [] : await storedKeys(cluster);
    if (kept.length > 0) {
      const ids = [...(await cluster.lostIds()), ...idsInRemains([...cluster.record.entries.keys()])];
      const text = keyFileText({ name: cluster.name, id: ids.join(', ') }, kept);
      if (!(await holds(file, text))) await writeNewFile(file, [Buffer.from(text)]);
      return { file, keys: kept.length };
    }
    const { body } = await cluster.require();
    const textOf = ({ backupKeys }: Secrets): string => keyFileText(cluster.identity, backupKeys ?? []);
    const write = async (secrets: Secrets): Promise<ExportedBackupKey> => {
      if (!(await holds(file, textOf(secrets)))) await writeNewFile(file, [Buffer.from(textOf(secrets))]);
      return { file, keys: secrets.backupKeys?.length ?? 0 };
    };
    const found = await cluster.secrets();
    if (!(await holds(file, textOf(found)))) await refuseUnwritable(file);
    if (found.backupKeys && body.journal.get(ENTRY.backupKeyExported) === backupKeyId(found)) return write(found);

    cluster.refuseIfLocked(options);
    return cluster.locked('backup key', options, async (locked) => {
      const secrets = await ensureBackupKey(locked);
      const result = await write(secrets);
      const journal = cluster.recorded.body.journal.with([ENTRY.backupKeyExported.to(backupKeyId(secrets))]);
      await locked.record.update({}, { journal });
      return result;
    });
  });
}
