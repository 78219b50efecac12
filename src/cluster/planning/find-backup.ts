// From what `restore` was asked for to one backup, and the keys that may open it. It never writes.
import { KeelsonError } from '../../base/errors.ts';
import { distinct } from '../../base/lists.ts';
import { allFinished } from '../../base/runtime.ts';
import { placeText } from '../../base/text.ts';
import type { ObjectStore } from '../../engine/objects.ts';
import { newLook, observe } from '../../engine/observation.ts';
import { listBackups, parseObjectName } from '../../kubernetes/backup/names.ts';
import type { BackupSource } from '../../kubernetes/backup/read.ts';
import type { Cluster } from '../../spec/schema/index.ts';
import type { ClusterHandle } from '../state/handle.ts';
import { allRemains } from '../state/remains.ts';
import { backupKinds, openSite } from '../state/site.ts';

const LATEST = 'latest';
const isUrl = (from: string): boolean => /^[a-z][a-z0-9]+:\/\//.test(from);

/** Whether it names something in a bucket, and not a file. */
export const isInBucket = (from: string): boolean => from === LATEST || isUrl(from) || !!parseObjectName(from);

/** The cluster that has this name, or else those that had it. */
async function bearers(cluster: ClusterHandle): Promise<{ id: string; document: Cluster | undefined }[]> {
  const { head, body, entries } = cluster.record;
  const kept = allRemains(entries);
  if (head) return [{ id: head.id, document: body?.document }, ...kept.filter(({ id }) => id === head.id)];
  return [...(await cluster.lostIds()).map((id) => ({ id, document: cluster.target.document })), ...kept];
}

/** Wherever the cluster of this name has backups, or those that had the name. */
export async function storesOf(cluster: ClusterHandle): Promise<{ id: string; store: ObjectStore }[]> {
  const { name, context, record } = cluster;
  const { cloud } = context;
  const found = (await bearers(cluster)).map(async ({ id, document }) => {
    const kinds =
      record.body && document === record.body.document
        ? openSite(cloud, { name, id }, record.body).kinds.filter(({ holdsBackups }) => holdsBackups)
        : backupKinds(cloud, { name, id }, document?.spec);
    return (await observe(kinds, newLook(true))).all.map(({ found: { id: url } }) => ({
      id,
      store: cloud.objects(url),
    }));
  });
  return distinct((await allFinished(found)).flat(), ({ store }) => store.url);
}

async function newestIn(
  stores: readonly { id?: string; store: ObjectStore }[],
  wanted: string,
): Promise<BackupSource | undefined> {
  const listed = await allFinished(
    stores.map(async ({ id, store }) => (await listBackups(store, id)).map((backup) => ({ ...backup, store }))),
  );
  const all = listed.flat().sort((a, b) => b.createdAt.localeCompare(a.createdAt));
  const newest = distinct(all, ({ cluster }) => cluster.id);
  if (wanted !== LATEST || newest.length < 2) return all.find(({ name }) => wanted === LATEST || name === wanted);
  const message = `These backups are of several clusters, whose newest are: ${newest.map(({ name }) => name).join(', ')}`;
  throw new KeelsonError('refused', message, 'Name the one to restore with { from }.');
}

export async function findBackup(cluster: ClusterHandle, from: string): Promise<BackupSource> {
  if (isUrl(from)) {
    const [url, name] = [from.slice(0, from.lastIndexOf('/') + 1), from.slice(from.lastIndexOf('/') + 1)];
    const store = cluster.context.cloud.objects(url);
    const source = name ? { store, name } : await newestIn([{ store }], LATEST);
    if (source) return source;
    throw new KeelsonError('not-found', `There is no backup in ${url}`, "Give a backup's whole URL.");
  }
  const source = await newestIn(await storesOf(cluster), from);
  if (source) return source;
  const what = from === LATEST ? 'no backup' : `no backup ${from}`;
  throw new KeelsonError(
    'not-found',
    `Cluster ${cluster.name} has ${what} in ${placeText(cluster.place)}`,
    'For a backup from another region or account, give its URL and { keyFile }. For a file, give its path, such as ./NAME.',
  );
}

/** The backup keys that the secret store has under this name. */
export async function storedKeys(cluster: ClusterHandle): Promise<string[]> {
  const ids = new Set([...(await bearers(cluster)), ...allRemains(cluster.record.entries)].map(({ id }) => id));
  const keys = await allFinished([...ids].map((id) => cluster.secretStore({ name: cluster.name, id }).backupKeys()));
  return keys.flat();
}
