// Takes the scheduled backups. Every steward has this duty, since without a quorum none holds the Lease. The acting one
// goes first, and the others in turn only if the bucket still lacks the backup.
import { messageOf, required } from '../../base/errors.ts';
import type { ClusterIdentity } from '../../base/identity.ts';
import type { Runtime } from '../../base/runtime.ts';
import type { ObjectStore } from '../../engine/objects.ts';
import { listBackups, objectName } from '../../kubernetes/backup/names.ts';
import { packBackup } from '../../kubernetes/backup/pack.ts';
import type { SnapshotPart } from '../../kubernetes/backup/snapshot.ts';
import type { KubernetesApi } from '../../kubernetes/remote/api.ts';
import { type BackupOrders, newestSealed, type Posted, readPosted } from '../../kubernetes/steward/backup-orders.ts';
import { reportBackupFailure } from '../../kubernetes/steward/report.ts';
import { MINUTES, SECONDS, unreachable } from '../../kubernetes/wait.ts';
import { type Duty, logging } from '../repeat.ts';
import type { Root } from '../root.ts';
import { expired } from './retention.ts';

const LOOK_EVERY_MS = 5 * SECONDS;
const ASK_API_EVERY_MS = MINUTES;
/** How long each steward leaves to the one before it. */
const TURN = { longestMs: 5 * MINUTES, ofInterval: 1 / 4 };
/** How far another computer's clock may be ahead. */
const SKEW_MS = 5 * MINUTES;
const RETRY_MS = { step: 10 * SECONDS, longest: MINUTES };

export interface BackupTaker {
  api: KubernetesApi;
  runtime: Runtime;
  root: Pick<Root, 'snapshot'>;
  cluster: ClusterIdentity;
  nodeName: string;
  /** Undefined while backups are off. */
  orders(): Promise<BackupOrders | undefined>;
  store(): ObjectStore | undefined;
  isActing(): boolean;
}

/** A backup is due at each multiple of the interval, and whenever new orders come. Names tell whole seconds. */
function dueAt({ everyMs, sealed }: BackupOrders, now: number): number {
  const latest = Math.max(now - (now % everyMs), sealed.at < now + SKEW_MS ? sealed.at : 0);
  return latest - (latest % SECONDS);
}

const turnAfterMs = ({ everyMs, rank }: BackupOrders): number =>
  (rank + 1) * Math.min(everyMs * TURN.ofInterval, TURN.longestMs);

export function backingUp(taker: BackupTaker): Duty {
  const { api, runtime, root, cluster, nodeName } = taker;
  const { clock } = runtime;
  const log = logging(runtime);
  let posted: Posted | undefined;
  let [askedAt, newest, failures] = [-Infinity, -Infinity, 0];
  let owed: { dueAt: number; noticedAt: number } | undefined;

  /** Whether the API answers, which takes a quorum. */
  const askApi = (): Promise<boolean> => {
    askedAt = clock.now();
    return readPosted(api).then(
      (found) => ((posted = found), true),
      () => false,
    );
  };

  const stillHold = async ({ since }: BackupOrders): Promise<boolean> => (await taker.orders())?.since === since;

  const upload = (store: ObjectStore, orders: BackupOrders): Promise<void> =>
    root.snapshot(async (kubernetesVersion, parts) => {
      const startedAt = clock.now();
      const manifest = { cluster, createdAt: new Date(startedAt).toISOString(), kubernetesVersion };
      async function* snapshot(): AsyncGenerator<SnapshotPart> {
        yield* parts;
        if (!(await stillHold(orders))) throw unreachable('backups were turned off meanwhile');
      }
      const name = objectName({ ...manifest, reason: 'scheduled' });
      const state = Buffer.from(newestSealed(orders, posted).state, 'base64');
      const lock = { recipient: orders.recipient };
      await store.write(name, packBackup({ manifest, state, snapshot: snapshot(), lock }));
      newest = startedAt;
      runtime.emit({ type: 'info', message: `Backed up to ${store.url}${name}` });
    });

  const tell = async (failure?: string): Promise<void> => {
    log(failure);
    const at = new Date(clock.now()).toISOString();
    await reportBackupFailure(api, failure ? { at, message: failure } : undefined).catch(() => {});
  };

  const settle = async (orders: BackupOrders, wanted: number): Promise<void> => {
    const store = required(taker.store(), "a bucket in the steward's settings");
    const times = (await listBackups(store, cluster.id)).flatMap(({ reason, createdAt }) =>
      reason === 'scheduled' ? Date.parse(createdAt) : [],
    );
    newest = times.find((time) => time < clock.now() + SKEW_MS) ?? -Infinity;
    if (newest >= wanted) return;
    const hasQuorum = await askApi();
    await upload(store, orders);
    // Without a quorum a restore is near, and this member's data may be behind.
    if (!hasQuorum || !(await stillHold(orders))) return;
    try {
      const old = expired(await listBackups(store, cluster.id), orders, clock.now());
      for (const { name } of old) await store.remove(name);
      await tell();
    } catch (error) {
      await tell(`The steward on ${nodeName} cannot remove old backups: ${messageOf(error)}`);
    }
  };

  return {
    what: 'take backups',
    async round() {
      if (clock.now() - askedAt >= ASK_API_EVERY_MS && (await taker.orders())) await askApi();
      const [orders, now] = [await taker.orders(), clock.now()];
      const due = orders && dueAt(orders, now);
      if (!orders || due === undefined || newest >= due || due > now) {
        owed = undefined;
        return LOOK_EVERY_MS;
      }
      owed ??= { dueAt: due, noticedAt: now };
      if (!taker.isActing() && now - owed.noticedAt < turnAfterMs(orders)) return LOOK_EVERY_MS;
      try {
        await settle(orders, owed.dueAt);
        [owed, failures] = [undefined, 0];
        return LOOK_EVERY_MS;
      } catch (error) {
        if (runtime.signal.aborted || !(await stillHold(orders))) return LOOK_EVERY_MS;
        await tell(`The steward on ${nodeName} cannot take a backup: ${messageOf(error)}`);
        // An attempt that fails late must not keep etcd busy.
        return Math.min(++failures * RETRY_MS.step, RETRY_MS.longest) + 2 * (clock.now() - now);
      }
    },
  };
}
