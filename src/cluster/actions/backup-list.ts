import { KeelsonError } from '../../base/errors.ts';
import { allFinished } from '../../base/runtime.ts';
import type { ObjectStore } from '../../engine/objects.ts';
import { listBackups as listIn, type StoredBackup } from '../../kubernetes/backup/names.ts';
import { ENTRY } from '../../model/journal.ts';
import { bucketPlace, bucketUrl, notABucket } from '../../spec/buckets.ts';
import { CLOUDS } from '../../spec/clouds/index.ts';
import type { ListBackupsOptions, Target } from '../context/options.ts';
import { resolveTarget } from '../context/target.ts';
import { storesOf } from '../planning/find-backup.ts';
import { type ClusterHandle, withCluster } from '../state/handle.ts';
import { openSite } from '../state/site.ts';

function storeAt({ context }: ClusterHandle, url: string): ObjectStore {
  const scheme = CLOUDS[context.where.cloud].bucketScheme;
  const place = bucketPlace(url, scheme);
  if (place) return context.cloud.objects(bucketUrl(place));
  const { message, suggestion } = notABucket(scheme);
  throw new KeelsonError('usage', `{ from }: ${message}`, suggestion);
}

async function ownStores(cluster: ClusterHandle): Promise<ObjectStore[]> {
  const { head, body } = cluster.record;
  if (!head || !body) {
    const stores = (await storesOf(cluster)).map(({ store }) => store);
    if (stores.length > 0 || head || (await cluster.lostIds()).length > 0) return stores;
    const hint = 'For backups from another region or account, give the URL of their bucket with { from }.';
    throw new KeelsonError('not-found', cluster.notFound().message, hint);
  }
  const open = (known?: typeof body): ObjectStore | undefined =>
    openSite(cluster.context.cloud, cluster.identity, known).backups();
  // A bucket that Keelson made stays when the spec drops its backups.
  const store = open(body) ?? (body.journal.has(ENTRY.backupKey) ? open() : undefined);
  return store ? [store] : [];
}

/** The backups in the cluster's bucket, the newest first. It writes nothing, and needs no key. */
export async function listBackups(target: Target, options: ListBackupsOptions = {}): Promise<StoredBackup[]> {
  return withCluster(resolveTarget(target, options), options, async (cluster) => {
    const stores = options.from === undefined ? await ownStores(cluster) : [storeAt(cluster, options.from)];
    const listed = await allFinished(stores.map((store) => listIn(store)));
    return listed.flat().sort((a, b) => b.createdAt.localeCompare(a.createdAt));
  });
}
