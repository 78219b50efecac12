// Waits for the steward's first backup, so that a missing permission shows now and not on the day of a loss.
import { KeelsonError } from '../../base/errors.ts';
import type { ObjectStore } from '../../engine/objects.ts';
import type { ClusterConnection } from '../remote/connection.ts';
import { readReport } from '../steward/report.ts';
import { MINUTES, NotYet, notYetIfUnreachable, waitFor } from '../wait.ts';
import { listBackups, type StoredBackup } from './names.ts';

/** A right that was just granted takes a while to count. */
const FAILING_FOR_MS = 2 * MINUTES;
const HINT =
  'The control plane must reach the bucket, with the rights that `keelson policy --for steward` prints. Then run apply again.';

export function awaitFirstBackup(
  connection: ClusterConnection,
  store: ObjectStore,
  since: number,
): Promise<StoredBackup> {
  const { runtime } = connection.run;
  const { id } = connection.run.facts().cluster;
  const start = runtime.clock.now();
  let tolerated: string | undefined;
  const wait = { what: `the first backup in ${store.url}`, timeoutMs: 30 * MINUTES, hint: HINT };
  return waitFor<StoredBackup>(runtime, wait, async () => {
    const backups = await listBackups(store, id);
    const first = backups.find(({ reason, createdAt }) => reason === 'scheduled' && Date.parse(createdAt) >= since);
    if (first) return first;
    const report = await readReport(connection.api).catch(notYetIfUnreachable);
    if (report instanceof NotYet) connection.noteFailure();
    const failure = report instanceof NotYet ? undefined : report.backupFailure;
    if (!failure) return new NotYet('the steward has not finished it');
    if (runtime.clock.now() - start < FAILING_FOR_MS) tolerated = failure.at;
    if (failure.at === tolerated) return new NotYet(failure.message);
    throw new KeelsonError('kubernetes', failure.message, HINT);
  });
}
