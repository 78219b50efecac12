// What a run puts into backups, and what it gives the stewards for theirs.
import { required } from '../../base/errors.ts';
import { hashOf } from '../../base/hash.ts';
import { newIdentity, recipientOf } from '../../kubernetes/backup/age.ts';
import type { ClusterState } from '../../kubernetes/backup/format.ts';
import { sealState } from '../../kubernetes/backup/pack.ts';
import { dueAssignments, forgettingBackups, giveOrders } from '../../kubernetes/backup/schedule.ts';
import { membersOf } from '../../kubernetes/control-plane/slots.ts';
import type { ClusterConnection } from '../../kubernetes/remote/connection.ts';
import { posting } from '../../kubernetes/steward/backup-orders.ts';
import { ENTRY } from '../../model/journal.ts';
import { backupKeyId, type Secrets } from '../../model/secrets.ts';
import { isSealed, recordHash } from '../planning/backups.ts';
import { type ClusterHandle, type LockedCluster, replaceSecrets } from '../state/handle.ts';
import { type Recorded, storedBody } from '../state/record-format.ts';

const recordOf = ({ record, name }: ClusterHandle): Recorded => required(record.whole(), `a record of ${name}`);

/** Whoever starts from this record has not begun to take backups. */
export async function stateOf(cluster: ClusterHandle): Promise<ClusterState> {
  const [{ head, body }, { cloud, account, region }] = [recordOf(cluster), cluster.place];
  const stored = storedBody({ ...body, journal: body.journal.with(forgettingBackups(body.journal)) });
  const record = { head, body: stored as ClusterState['record']['body'] };
  return { place: { cloud, account, region }, record, secrets: await cluster.secrets() };
}

/** Makes the backup key if the cluster has none, and gives the secrets with it. */
export async function ensureBackupKey(locked: LockedCluster): Promise<Secrets> {
  const { cluster, record } = locked;
  const secrets = await cluster.secrets();
  if (secrets.backupKeys) {
    await record.update(
      {},
      { journal: recordOf(cluster).body.journal.with([ENTRY.backupKey.to(backupKeyId(secrets))]) },
    );
    return secrets;
  }
  const next: Secrets = { ...secrets, backupKeys: [await newIdentity()] };
  await replaceSecrets(locked, next);
  const { file } = cluster.secretStore();
  const message = `${file} now holds the backup key too. Back it up again: earlier copies no longer fit the record.`;
  if (file) cluster.context.runtime.emit({ type: 'warning', message });
  return next;
}

/** The record and the secrets as they are now, encrypted to the backup key. */
export async function sealedStateOf(cluster: ClusterHandle): Promise<{ recipient: string; state: Buffer }> {
  const state = await stateOf(cluster);
  const recipient = await recipientOf(required(state.secrets.backupKeys?.[0], 'a backup key'));
  return { recipient, state: await sealState(state, recipient) };
}

/**
 * Gives the stewards the present record and secrets, if they take backups and lack those. New secrets or a new schedule
 * go to each member over SSH, and need no API. A new record alone goes through the API, and needs no SSH.
 */
export async function refreshBackups(cluster: ClusterHandle, connection: ClusterConnection): Promise<void> {
  const [recorded, facts] = [recordOf(cluster), connection.run.facts()];
  const { backups } = recorded.body.document.spec;
  if (!backups || !facts.journal.has(ENTRY.backupsSince)) return;
  const due = dueAssignments(facts, backups, recorded.head.secrets);
  if (due.length === 0 && isSealed(recorded)) return;

  const { recipient, state } = await sealedStateOf(cluster);
  const sealed = { at: cluster.context.cloud.now(), state: state.toString('base64') };
  const token = hashOf(['backups', await cluster.secrets()], 64);
  for (const { member, schedule } of due)
    await giveOrders(connection, member, { ...schedule, recipient, sealed, token });
  if (due.length < membersOf(facts).length && !isSealed(recorded)) {
    await connection.retry('the record for backups', () => connection.api.apply(posting(sealed, token)));
  }
  await connection.run.save([...due.map(({ done }) => done), ENTRY.backedUpRecord.to(recordHash(recorded))]);
}
