// The SSH key that Keelson makes for a person who gave none.
import { randomBytes } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { getKeys } from 'micro-key-producer/ssh.js';
import { stateFolder } from '../base/state-folder.ts';

/** Made once for this user, and used for all their bastions. */
export async function personalKey(): Promise<{ file: string; publicKey: string }> {
  const file = join(stateFolder(process.env), 'ssh', 'id_ed25519');
  const [held, publicKey] = await Promise.all(
    [file, `${file}.pub`].map((path) => readFile(path, 'utf8').catch(() => undefined)),
  );
  if (held && publicKey) return { file, publicKey: publicKey.trim() };
  const keys = getKeys(randomBytes(32), 'keelson');
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(file, keys.privateKey, { mode: 0o600 });
  await writeFile(`${file}.pub`, `${keys.publicKey}\n`);
  return { file, publicKey: keys.publicKey };
}
