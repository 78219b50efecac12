import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Environment } from './runtime.ts';

export function stateFolder(env: Environment): string {
  return join(env.XDG_STATE_HOME || join(env.HOME || homedir(), '.local', 'state'), 'keelson');
}
