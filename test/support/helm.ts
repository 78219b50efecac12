// The real helm, from conda-forge.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

const VERSION = '4.2.0';
const HOME = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'helm-lab');

/** Installs it if need be, and gives a PATH that has it. */
export async function pathWithHelm(): Promise<string> {
  const prefix = join(HOME, VERSION);
  if (!existsSync(join(prefix, 'bin', 'helm'))) {
    const where = ['--root-prefix', join(HOME, 'mamba'), '--prefix', prefix];
    const what = ['--override-channels', '--channel', 'conda-forge', `kubernetes-helm=${VERSION}`];
    await promisify(execFile)('micromamba', ['create', '--quiet', '--yes', ...where, ...what]);
  }
  return [join(prefix, 'bin'), process.env.PATH].join(delimiter);
}
