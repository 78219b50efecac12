import { required } from '../../base/errors.ts';
import { reporting } from '../../base/runtime.ts';
import { awaitFirstBackup } from '../../kubernetes/backup/first.ts';
import { forgettingBackups, withdrawOrders } from '../../kubernetes/backup/schedule.ts';
import { membersOf } from '../../kubernetes/control-plane/slots.ts';
import { hasSteward, installSteward } from '../../kubernetes/steward/install.ts';
import { SEALED_STATE } from '../../kubernetes/steward/objects.ts';
import { SECONDS } from '../../kubernetes/wait.ts';
import { ENTRY } from '../../model/journal.ts';
import type { BackupsSpec } from '../../spec/schema/backups.ts';
import { ensureBackupKey, refreshBackups } from '../execution/backups.ts';
import type { Execution } from '../execution/execution.ts';
import type { Phase } from '../execution/phase.ts';
import { bucketHash, hasFirstBackup, scheduleChanges } from '../planning/backups.ts';

async function turnOff({ connection, run }: Execution): Promise<void> {
  const { journal } = run.facts();
  // If the run dies here and the spec gets its backups again, every member is given new orders.
  await run.save(journal.clear([ENTRY.backupsOn]));
  await withdrawOrders(connection);
  await connection.retry('the record for backups', () => connection.api.remove(SEALED_STATE));
  await run.save(forgettingBackups(journal));
}

async function turnOn({ locked, snapshot, connection, run }: Execution, backups: BackupsSpec): Promise<void> {
  const { cluster } = locked;
  if (hasFirstBackup(run.facts().journal, backups)) return refreshBackups(cluster, connection);
  // A repair or a restore does not pass through the phases that see to these two.
  await ensureBackupKey(locked);
  for (const member of membersOf(run.facts())) {
    if (!hasSteward(run.facts(), member)) await installSteward(connection, member);
  }
  // A bucket that was in use before may hold backups, which prove nothing and are not this schedule's to remove.
  const { journal } = run.facts();
  const now = cluster.context.cloud.now();
  const earlier = journal.has(ENTRY.firstBackup) ? undefined : journal.get(ENTRY.backupsSince);
  const since = earlier ?? now - (now % SECONDS);
  await run.save([ENTRY.backupsSince.to(since), ENTRY.firstBackup.to(undefined)]);
  await refreshBackups(cluster, connection);
  const { url } = await awaitFirstBackup(connection, required(snapshot.site.backups(), 'a bucket'), since);
  await run.save([ENTRY.firstBackup.to(bucketHash(backups))]);
  const isExported = journal.get(ENTRY.backupKeyExported) === journal.get(ENTRY.backupKey);
  const advice = isExported ? '' : '. Keep its key outside the cloud: `keelson backup key -o FILE` exports it.';
  run.runtime.emit({ type: 'info', message: `The first backup is ${url}${advice}` });
}

/** Gives the stewards the schedule and the record as this run leaves it, and waits for the first backup. */
export const scheduleBackupsPhase: Phase = {
  name: 'schedule-backups',
  needs: 'machines',
  when: ({ facts }) => facts.spec.backups !== undefined || facts.journal.has(ENTRY.backupsSince),
  plan: scheduleChanges,
  run(execution) {
    const { run, snapshot } = execution;
    const { backups } = run.facts().spec;
    // Any other change to the record brings work here, and is the one that the plan showed.
    return reporting(run.runtime, scheduleChanges(snapshot), () =>
      backups ? turnOn(execution, backups) : turnOff(execution),
    );
  },
};
