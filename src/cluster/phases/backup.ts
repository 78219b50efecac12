import { backupBeforeUpgrade } from '../../kubernetes/backup/before-upgrade.ts';
import { ENTRY } from '../../model/journal.ts';
import { stateOf } from '../execution/backups.ts';
import type { Phase } from '../execution/phase.ts';

/** Backs up etcd and the cluster's keys, once for each upgrade. */
export const backupPhase: Phase = {
  name: 'backup',
  needs: 'machines',
  when: ({ rollout }) => rollout.upgrade !== undefined,
  async run({ connection, locked, pools, run }) {
    const to = pools.upgrade()?.to;
    if (!to || run.facts().journal.get(ENTRY.backedUpFor) === to) return;
    await backupBeforeUpgrade(connection, await stateOf(locked.cluster));
    await run.save([ENTRY.backedUpFor.to(to)]);
  },
};
