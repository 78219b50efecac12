// The names of backups. In a bucket, a name says all that a listing shows.
import type { ClusterIdentity } from '../../base/identity.ts';
import type { ObjectStore } from '../../engine/objects.ts';
import type { StoredBackup } from '../../model/backups.ts';

export type { StoredBackup };

type Named = Pick<StoredBackup, 'cluster' | 'createdAt' | 'reason'>;

const OBJECT = /^([a-z0-9-]+)-([a-z0-9]{10})-(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z(-upgrade)?\.tar\.gz\.age$/;

const stamp = (time: number): string => new Date(time).toISOString().replace(/[-:]|\.\d+/g, '');

/** Such as `shop-20300101T120000Z.backup`. */
export const fileName = ({ name }: Pick<ClusterIdentity, 'name'>, now: number): string =>
  `${name}-${stamp(now)}.backup`;

/** Such as `shop-k3x9a7c2mq-20300101T120000Z.tar.gz.age`. */
export const objectName = ({ cluster: { name, id }, createdAt, reason }: Named): string =>
  `${name}-${id}-${stamp(Date.parse(createdAt))}${reason === 'upgrade' ? '-upgrade' : ''}.tar.gz.age`;

/** Undefined for a name that Keelson would not give. */
export function parseObjectName(object: string): Named | undefined {
  const [, name = '', id = '', year, month, day, hour, minute, second, upgrade] = OBJECT.exec(object) ?? [];
  const createdAt = `${year}-${month}-${day}T${hour}:${minute}:${second}.000Z`;
  if (!name || Number.isNaN(Date.parse(createdAt))) return undefined;
  const named: Named = { cluster: { name, id }, createdAt, reason: upgrade ? 'upgrade' : 'scheduled' };
  return objectName(named) === object ? named : undefined;
}

/** The newest first. With an `id`, only that cluster's. Other objects are left out. */
export async function listBackups(store: ObjectStore, id?: string): Promise<StoredBackup[]> {
  const backups = (await store.list()).flatMap(({ name, bytes }): StoredBackup[] => {
    const named = parseObjectName(name);
    return named && (id ?? named.cluster.id) === named.cluster.id
      ? [{ name, url: store.url + name, bytes, ...named }]
      : [];
  });
  return backups.sort((a, b) => b.createdAt.localeCompare(a.createdAt));
}
