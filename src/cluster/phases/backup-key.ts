import { ENTRY } from '../../model/journal.ts';
import { ensureBackupKey } from '../execution/backups.ts';
import type { Phase } from '../execution/phase.ts';

/** Adds the key of scheduled backups to the secrets, once the spec asks for those. */
export const backupKeyPhase: Phase = {
  name: 'backup-key',
  needs: 'cloud',
  when: ({ desired: { body } }) => body.document.spec.backups !== undefined && !body.journal.has(ENTRY.backupKey),
  plan: ({ cluster: { name } }) => [{ action: 'create', kind: 'backup-key', name, disruptive: false, fields: [] }],
  run: async ({ locked }) => void (await ensureBackupKey(locked)),
};
