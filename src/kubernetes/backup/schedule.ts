// A run's side of scheduled backups: it turns them on and off, machine by machine.
import { durationMs } from '../../base/duration.ts';
import { hashOf } from '../../base/hash.ts';
import type { KubernetesFacts } from '../../model/facts.ts';
import { ENTRY, type Journal, type Write } from '../../model/journal.ts';
import type { Machine } from '../../model/machines.ts';
import type { BackupsSpec } from '../../spec/schema/backups.ts';
import { membersOf } from '../control-plane/slots.ts';
import { withInputs } from '../node/assets.ts';
import orderBackups from '../node/assets/remote/order-backups.sh?raw';
import type { ClusterConnection } from '../remote/connection.ts';
import { type BackupOrders, ORDERS_FILE } from '../steward/backup-orders.ts';

export interface Assignment {
  member: Machine;
  schedule: Pick<BackupOrders, 'everyMs' | 'keep' | 'since' | 'rank'>;
  done: Write;
}

/** For the members whose orders are out of date. `secrets` is the head's pointer, which changes with them. */
export function dueAssignments(
  facts: KubernetesFacts,
  { every, keep }: BackupsSpec,
  secrets: string | undefined,
): Assignment[] {
  const since = facts.journal.get(ENTRY.backupsSince) ?? 0;
  return membersOf(facts).flatMap((member, rank) => {
    const schedule = { everyMs: durationMs(every), keep, since, rank };
    const [entry, hash] = [ENTRY.backupsOn(member.name), hashOf([member.id, schedule, secrets])];
    return facts.journal.get(entry) === hash ? [] : [{ member, schedule, done: entry.to(hash) }];
  });
}

export async function giveOrders(connection: ClusterConnection, member: Machine, orders: BackupOrders): Promise<void> {
  const script = withInputs(orderBackups, { FILE: ORDERS_FILE, ORDERS: JSON.stringify(orders) });
  await connection.retry(`the steward on ${member.name}`, () => connection.shell(member, script));
}

export async function withdrawOrders(connection: ClusterConnection): Promise<void> {
  const script = `rm -f ${ORDERS_FILE}; sync -f /etc`;
  for (const machine of membersOf(connection.run.facts())) {
    await connection.retry(`the steward on ${machine.name}`, () => connection.shell(machine, script));
  }
}

/** After these writes, the next `apply` starts backups afresh. */
export const forgettingBackups = (journal: Journal): Write[] => [
  ...journal.clear([ENTRY.backupsOn]),
  ...[ENTRY.backupsSince, ENTRY.backedUpRecord, ENTRY.firstBackup].map((entry) => entry.to(undefined)),
];

/** For a restore, in the middle of which no backup must be taken, and none removed. */
export async function suspendBackups(connection: ClusterConnection): Promise<void> {
  const { spec, journal } = connection.run.facts();
  if (!spec.backups && !journal.has(ENTRY.backupsSince)) return;
  await connection.run.save(forgettingBackups(journal));
  await withdrawOrders(connection);
}
