import { backupToBucket, backupToStateFolder } from '../../kubernetes/backup/before-upgrade.ts';
import { ENTRY } from '../../model/journal.ts';
import { ensureBackupKey, sealedStateOf, stateOf } from '../execution/backups.ts';
import type { Execution } from '../execution/execution.ts';
import type { Phase } from '../execution/phase.ts';

/** Gives its URL or path. */
export async function backupBeforeUpgrade({ connection, locked, snapshot }: Execution): Promise<string> {
  const store = snapshot.site.backups();
  if (!store) return backupToStateFolder(connection, await stateOf(locked.cluster));
  await ensureBackupKey(locked);
  return backupToBucket(connection, store, await sealedStateOf(locked.cluster));
}

/** Backs up etcd and the cluster's keys, once for each upgrade. */
export const backupPhase: Phase = {
  name: 'backup',
  needs: 'machines',
  when: ({ rollout }) => rollout.upgrade !== undefined,
  async run(execution) {
    const { pools, run } = execution;
    const to = pools.upgrade()?.to;
    if (!to || run.facts().journal.get(ENTRY.backedUpFor) === to) return;
    await backupBeforeUpgrade(execution);
    await run.save([ENTRY.backedUpFor.to(to)]);
  },
};
