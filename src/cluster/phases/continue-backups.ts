import { ENTRY } from '../../model/journal.ts';
import { refreshBackups } from '../execution/backups.ts';
import type { Phase } from '../execution/phase.ts';

/** Has new control plane machines take backups now, since the rest of a rollout can take hours. */
export const continueBackupsPhase: Phase = {
  name: 'continue-backups',
  needs: 'machines',
  when: ({ facts }) => facts.journal.has(ENTRY.backupsSince),
  run: ({ locked, connection }) => refreshBackups(locked.cluster, connection),
};
