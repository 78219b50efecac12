import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { KeelsonError, messageOf } from '../../base/errors.ts';
import type { Environment } from '../../base/runtime.ts';
import type { Session } from '../session.ts';
import { passphraseOf } from './format.ts';
import { backupName, takeBackup } from './take.ts';

function backupFolder({ XDG_STATE_HOME, HOME }: Environment): string {
  const state = XDG_STATE_HOME && isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(HOME || homedir(), '.local/state');
  return join(state, 'keelson', 'backups');
}

/** Writes a backup under the user's state folder, says so, and gives its path. */
export async function backupBeforeUpgrade(session: Session): Promise<string> {
  const { runtime } = session.run;
  const folder = backupFolder(runtime.env);
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    const message = `Cannot make ${folder} for the backup before the upgrade: ${messageOf(error)}`;
    throw new KeelsonError('usage', message, 'Set XDG_STATE_HOME to a folder that you can write to.');
  });
  const path = join(folder, backupName(session.run.facts().cluster, runtime.clock.now()));
  await takeBackup(session, path, passphraseOf(runtime.env));
  runtime.emit({ type: 'info', message: `Backed up etcd and the cluster's keys to ${path}` });
  return path;
}
