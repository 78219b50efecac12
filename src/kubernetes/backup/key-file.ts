// Backup keys as a file that `age -i` takes.
import { readFile } from 'node:fs/promises';
import { KeelsonError, messageOf } from '../../base/errors.ts';
import type { ClusterIdentity } from '../../base/identity.ts';
import { recipientOf } from './age.ts';

/** Unlike age-keygen's, it does not show the recipient, which is as secret as the key. */
export const keyFileText = ({ name, id }: ClusterIdentity, keys: readonly string[]): string =>
  `# Opens the backups of cluster ${name} (id ${id}). Whoever has both controls the cluster.\n${keys.join('\n')}\n`;

/** Gives its identities. No message quotes the file. */
export async function readKeyFile(path: string): Promise<string[]> {
  const refuse = (reason: string): Promise<never> =>
    Promise.reject(
      new KeelsonError(
        'usage',
        `Cannot use ${path} as a backup key: ${reason}`,
        'Name a file that `keelson backup key` wrote.',
      ),
    );
  const text = await readFile(path, 'latin1').catch((error: unknown) => refuse(messageOf(error)));
  const identities: string[] = [];
  for (const [index, raw] of text.split('\n').entries()) {
    const line = raw.trim();
    if (line === '' || line.startsWith('#')) continue;
    await recipientOf(line).catch(() => refuse(`line ${index + 1} is not an age identity`));
    identities.push(line);
  }
  return identities.length > 0 ? identities : refuse('it holds no key');
}
