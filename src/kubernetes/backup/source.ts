// Where a backup is read from. It becomes one open file, so that what is used is what was checked.
import { type FileHandle, mkdtemp, open, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { KeelsonError, messageOf } from '../../base/errors.ts';
import { faultOf } from '../../engine/faults.ts';
import type { ObjectStore } from '../../engine/objects.ts';
import { CHUNK_BYTES } from './streams.ts';

/** A file's path, or an object in a bucket. */
export type BackupSource = string | { store: ObjectStore; name: string };

export interface OpenBackup {
  /** Its path or URL. */
  label: string;
  file: FileHandle;
}

export const labelOf = (source: BackupSource): string =>
  typeof source === 'string' ? source : source.store.url + source.name;

export async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

export async function* bytesOf(file: FileHandle): AsyncGenerator<Buffer> {
  for (let position = 0; ; ) {
    const chunk = await readAt(file, position, CHUNK_BYTES);
    if (chunk.length === 0) return;
    position += chunk.length;
    yield chunk;
  }
}

async function openFile(path: string): Promise<FileHandle> {
  const unreadable = (reason: string): KeelsonError =>
    new KeelsonError('usage', `Cannot read ${path}: ${reason}`, 'Name a file that `keelson backup` wrote.');
  const file = await open(path).catch((error: unknown) => Promise.reject(unreadable(messageOf(error))));
  if ((await file.stat()).isFile()) return file;
  await file.close();
  throw unreadable('it is not a file');
}

/** It has no name, so even a run that is killed leaves nothing. */
async function temporaryFile(): Promise<FileHandle> {
  const folder = await mkdtemp(join(tmpdir(), 'keelson-'));
  return open(join(folder, 'backup'), 'wx+', 0o600).finally(() => rm(folder, { recursive: true }));
}

async function download(store: ObjectStore, name: string): Promise<FileHandle> {
  let file: FileHandle | undefined;
  try {
    file = await temporaryFile();
    for await (const chunk of store.read(name)) await file.appendFile(chunk);
    return file;
  } catch (error) {
    await file?.close();
    if (faultOf(error) === 'missing') {
      const hint = '`keelson backup list` shows the backups that there are.';
      throw new KeelsonError('not-found', `There is no backup ${store.url}${name}`, hint);
    }
    if (error instanceof KeelsonError) throw error;
    const message = `Cannot fetch the backup ${store.url}${name} into ${tmpdir()}: ${messageOf(error)}`;
    throw new KeelsonError('unavailable', message, 'Run the command again. If room is short, set TMPDIR.');
  }
}

export async function openSource(source: BackupSource): Promise<OpenBackup> {
  const file = await (typeof source === 'string' ? openFile(source) : download(source.store, source.name));
  return { label: labelOf(source), file };
}
