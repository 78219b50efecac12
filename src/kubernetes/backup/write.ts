// Writes a backup, or its key, to a new file on this computer.
import { randomUUID } from 'node:crypto';
import { createWriteStream, existsSync } from 'node:fs';
import { access, constants, rename, rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { KeelsonError, messageOf } from '../../base/errors.ts';
import type { Bytes } from './age.ts';

function unwritable(path: string, reason: string): KeelsonError {
  return new KeelsonError('usage', `Cannot write ${path}: ${reason}`, 'Name a new file, in a folder with room for it.');
}

/** A backup never replaces a file: that may be the only good one. */
export async function refuseUnwritable(path: string): Promise<void> {
  if (existsSync(path)) throw unwritable(path, 'it exists');
  await access(`${dirname(path)}/`, constants.W_OK).catch((error: unknown) => {
    throw unwritable(path, messageOf(error));
  });
}

/** The file gets its name only once it is whole, and only its owner may read it. Gives its size. */
export async function writeNewFile(path: string, data: Bytes | Iterable<Uint8Array>): Promise<number> {
  const draft = `${path}.${randomUUID().slice(0, 8)}.partial`;
  const file = createWriteStream(draft, { flags: 'wx', mode: 0o600, flush: true });
  const closed = new Promise<void>((resolve) => file.once('close', resolve));
  try {
    await pipeline(data, file);
    await refuseUnwritable(path);
    await rename(draft, path);
    return (await stat(path)).size;
  } catch (error) {
    throw error instanceof KeelsonError ? error : unwritable(path, messageOf(error));
  } finally {
    await closed;
    await rm(draft, { force: true });
  }
}
