import { KeelsonError } from '../../base/errors.ts';
import type { ObjectStore } from '../../engine/objects.ts';
import { listBackups as listIn, type StoredBackup } from '../../kubernetes/backup/names.ts';
import { ENTRY } from '../../model/journal.ts';
import { bucketPlace, bucketUrl, notABucket } from '../../spec/buckets.ts';
import { CLOUDS } from '../../spec/clouds/index.ts';
import type { ListBackupsOptions, Target } from '../context/options.ts';
import { resolveTarget } from '../context/target.ts';
import { type ClusterHandle, withCluster } from '../state/handle.ts';
import { openSite } from '../state/site.ts';

function storeAt({ context }: ClusterHandle, url: string): ObjectStore {
  const scheme = CLOUDS[context.where.cloud].bucketScheme;
  const place = bucketPlace(url, scheme);
  if (place) return context.cloud.objects(bucketUrl(place));
  const { message, suggestion } = notABucket(scheme);
  throw new KeelsonError('usage', `{ from }: ${message}`, suggestion);
}

async function storeOf(cluster: ClusterHandle): Promise<ObjectStore | undefined> {
  const [lost] = await cluster.lostIds();
  const { head, body } = cluster.record;
  const id = head?.id ?? lost;
  if (id === undefined) {
    const hint = 'For the backups of a destroyed cluster, give the URL of their bucket with { from }.';
    throw new KeelsonError('not-found', cluster.notFound().message, hint);
  }
  const open = (known: typeof body): ObjectStore | undefined =>
    openSite(cluster.context.cloud, { name: cluster.name, id }, known).backups();
  // A bucket that Keelson made stays when the spec drops its backups.
  return open(body) ?? (body?.journal.has(ENTRY.backupKey) ? open(undefined) : undefined);
}

/** The backups in the cluster's bucket, the newest first. It writes nothing, and needs no key. */
export async function listBackups(target: Target, options: ListBackupsOptions = {}): Promise<StoredBackup[]> {
  return withCluster(resolveTarget(target, options), options, async (cluster) => {
    const store = options.from === undefined ? await storeOf(cluster) : storeAt(cluster, options.from);
    return store ? listIn(store) : [];
  });
}
