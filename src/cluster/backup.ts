import { resolve } from 'node:path';
import { passphraseOf } from '../kubernetes/backup/format.ts';
import { existingRecord } from './existing.ts';
import { Maintenance } from './maintenance.ts';
import { resolveTarget, withSession } from './session.ts';
import type { BackupOptions, BackupResult, Target } from './types.ts';

/** Writes one file with a snapshot of etcd and the cluster's keys. It needs SSH to a member, but not the API. */
export async function backup(cluster: Target, options: BackupOptions = {}): Promise<BackupResult> {
  const target = resolveTarget(cluster);
  return withSession(target.cloud, options, async (session) => {
    const [{ backupName, takeBackup }, { refuseUnwritable }] = await Promise.all([
      import('../kubernetes/backup/take.ts'),
      import('../kubernetes/backup/write.ts'),
    ]);
    const passphrase = passphraseOf(session.runtime.env, options.passphrase);
    const file = resolve(options.file ?? backupName(target, session.runtime.clock.now()));
    await refuseUnwritable(file);
    const maintenance = new Maintenance(session, target, (await existingRecord(session, target.name)).record, options);
    maintenance.refuseUnlessReachable('take a backup');
    await maintenance.secrets();
    return maintenance.locked('backup', () =>
      maintenance.onMachines((machines) => takeBackup(machines, file, passphrase)),
    );
  });
}
