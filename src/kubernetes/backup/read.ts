// Opens a backup of any format.
import { KeelsonError } from '../../base/errors.ts';
import { AGE_MAGIC } from './age.ts';
import type { Backup, BackupKeys } from './contents.ts';
import { damaged, notABackup } from './format.ts';
import { objectName, parseObjectName } from './names.ts';
import { FORMAT_1_MAGIC, readFormat1 } from './read-format1.ts';
import { readFormat2 } from './read-format2.ts';
import { type BackupSource, type OpenBackup, openSource, readAt } from './source.ts';

export type { Backup, BackupKeys, KeyFinder } from './contents.ts';
export type { BackupSource } from './source.ts';

const GZIP_MAGIC = '\x1f\x8b';
const MAX_HEADER_BYTES = 2 ** 14;

async function read(opened: OpenBackup, keys: BackupKeys, mustBeAge: boolean): Promise<Backup> {
  const start = await readAt(opened.file, 0, MAX_HEADER_BYTES);
  const begins = (magic: string): boolean => start.toString('latin1').startsWith(magic);
  if (begins(AGE_MAGIC)) return readFormat2(opened, keys, start);
  if (!begins(GZIP_MAGIC) && !begins(FORMAT_1_MAGIC)) throw notABackup(opened.label);
  if (mustBeAge) {
    const message = `The backup ${opened.label} is not an age file, so anyone who can write there could have made it`;
    throw new KeelsonError('refused', message, 'If you trust it, restore from a local copy that is named *.backup.');
  }
  return begins(GZIP_MAGIC) ? readFormat2(opened, keys) : readFormat1(opened, start, keys);
}

/** An old backup must not pass for the newest by its name. */
function refuseRenamed(label: string, name: string, { manifest }: Backup): void {
  const named = parseObjectName(name);
  if (!named || objectName({ ...manifest, reason: named.reason }) === name) return;
  const { cluster, createdAt } = manifest;
  throw damaged(label, `despite its name, it was taken of ${cluster.name} (id ${cluster.id}) at ${createdAt}`);
}

/** Checks all of the backup before `use` sees any of it. One in a bucket is fetched once, and stays encrypted on disk. */
export async function withBackup<T>(
  source: BackupSource,
  keys: BackupKeys,
  use: (backup: Backup) => Promise<T>,
): Promise<T> {
  const opened = await openSource(source);
  try {
    const isLocal = typeof source === 'string';
    // A copy that was fetched by hand keeps its name.
    const backup = await read(opened, keys, !isLocal || source.endsWith('.age'));
    if (!isLocal) refuseRenamed(opened.label, source.name, backup);
    return await use(backup);
  } finally {
    await opened.file.close();
  }
}
