// Which backups go. Pure.
import type { StoredBackup } from '../../kubernetes/backup/names.ts';
import type { BackupOrders } from '../../kubernetes/steward/backup-orders.ts';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

type Dated = Pick<StoredBackup, 'createdAt' | 'reason'>;

/**
 * Keeps the newest backup, and the last of each of the latest hours and days, in UTC, that have any. It counts those
 * and not their age, so a time without backups costs none. It judges only what the steward wrote between `since` and
 * `now`: an earlier backup is one that a restore may need again, and a later one has a wrong date.
 */
export function expired<T extends Dated>(
  backups: readonly T[],
  { keep, since }: Pick<BackupOrders, 'keep' | 'since'>,
  now: number,
): T[] {
  const timeOf = ({ createdAt }: T): number => Date.parse(createdAt);
  const judged = backups
    .filter((backup) => backup.reason === 'scheduled' && timeOf(backup) >= since && timeOf(backup) <= now)
    .sort((a, b) => timeOf(b) - timeOf(a));
  const lastOfEach = (periodMs: number, count: number): T[] => {
    const periods = judged.map((backup) => Math.floor(timeOf(backup) / periodMs));
    return judged.filter((_, index) => periods[index] !== periods[index - 1]).slice(0, count);
  };
  const kept = new Set([judged[0], ...lastOfEach(HOUR_MS, keep.hourly), ...lastOfEach(DAY_MS, keep.daily)]);
  return judged.filter((backup) => !kept.has(backup));
}
