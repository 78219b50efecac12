// The kinds that hold backups: the cluster's own bucket, and its prefix in a borrowed one.
import { batches } from '../../../base/lists.ts';
import { allFinished } from '../../../base/runtime.ts';
import { unless } from '../../../engine/faults.ts';
import type { Difference, Found, Kind } from '../../../engine/resource.ts';
import type { Tags } from '../../../engine/store.ts';
import { bucketUrl } from '../../../spec/buckets.ts';
import type { ClusterScope } from '../scope.ts';
import { type Bucket, type Buckets, type Remnant } from './bucket.ts';
import { borrowedPlace, makesBucket, ownBucket } from './places.ts';

export const BUCKET_KEY = 'backups';
/** How long a backup that was pruned or deleted can still be recovered. */
export const RECOVERY_DAYS = 7;
export const UNFINISHED_UPLOAD_DAYS = 1;

/** A failure then ends the work after so many calls, and not after thousands. */
const PURGED_AT_ONCE = 64;
/** The folder of a cluster that borrows this bucket. */
const FOLDER = /^(?:.*\/)?[a-z][a-z0-9-]*-([a-z][a-z0-9]{9})\//;

type Scope<Tagged> = ClusterScope<unknown, Tagged>;

/** One thing that the cluster's own bucket must have. */
export interface Setting<State> {
  path: string;
  holds(state: State): boolean;
  write(): Promise<unknown>;
}

/** What differs between clouds. */
export interface OwnBucket<State> {
  actions: Kind['actions'];
  /** A `missing` fault if there is none. */
  read(): Promise<State>;
  /** Private from the start. */
  create(): Promise<unknown>;
  settings: readonly Setting<State>[];
  /** Those that it should have. */
  tags: Tags;
  writeTags(state: State, changes: { set: Tags; removed: string[] }): Promise<unknown>;
}

/** For a cloud that takes all of a bucket's tags at once. */
export const tagsAfter = (tags: Tags, { set, removed }: { set: Tags; removed: string[] }): Tags => ({
  ...Object.fromEntries(Object.entries(tags).filter(([key]) => !removed.includes(key))),
  ...set,
});

async function purge(remnants: readonly Remnant[]): Promise<void> {
  for (const batch of batches(remnants, PURGED_AT_ONCE))
    await allFinished(batch.map((remnant) => unless('missing', remnant.purge())));
}

/** Its id is its URL. `define` makes no call. */
export function ownBucketKind<B extends Bucket, State>(
  scope: Scope<State>,
  buckets: Buckets<B>,
  define: (bucket: B, name: string) => OwnBucket<State>,
): Kind<object, State> {
  const place = ownBucket(scope.cluster, buckets.scheme);
  const bucket = buckets.open(place, true);
  const { actions, read, create, settings, tags, writeTags } = define(bucket, place.bucket);
  const find = async (): Promise<Found<State>> => ({ key: BUCKET_KEY, id: bucketUrl(place), state: await read() });
  const lacking = (state: State): Setting<State>[] => settings.filter(({ holds }) => !holds(state));
  const isOthers = ({ key }: Remnant): boolean => (FOLDER.exec(key)?.[1] ?? scope.cluster.id) !== scope.cluster.id;
  return {
    name: 'bucket',
    uses: [],
    holdsBackups: true,
    actions,
    async list({ sweeping }) {
      // A cluster that never had one needs no way to the object store, and no rights there.
      if (!makesBucket(scope.spec) && !(sweeping && scope.mayHaveBucket)) return [];
      return [(await unless('missing', find())) ?? []].flat();
    },
    countObjects: async () =>
      ((await unless('missing', bucket.remnants(''))) ?? []).filter((each) => !each.isVoid && !isOthers(each)).length,
    diff: ({ state }) => [
      ...lacking(state).map(({ path }): Difference => ({ path, from: false, to: true })),
      ...scope.tagDifferences(state, tags),
    ],
    /** One that was kept when a cluster of this id was destroyed is taken up. */
    async create() {
      await unless('exists', create());
      return find();
    },
    async update({ state }) {
      for (const { write } of lacking(state)) await write();
      if (scope.tagDifferences(state, tags).length > 0) await writeTags(state, scope.tagChanges(state, tags));
    },
    async delete() {
      await purge((await bucket.remnants('')).filter((remnant) => !isOthers(remnant)));
      await bucket.delete();
    },
    async blockers() {
      const foreign = ((await unless('missing', bucket.remnants(''))) ?? []).filter(isOthers);
      const folders = new Set(foreign.map(({ key }) => FOLDER.exec(key)?.[0]));
      return [...folders].map((folder) => ({ what: `another cluster's backups in ${folder}` }));
    },
  };
}

/** It exists while anything is under it. Only `destroy` looks for it, and the bucket itself is never changed. */
export function backupPrefixKind<Tagged>(scope: Scope<Tagged>, buckets: Buckets, actions: Kind['actions']): Kind {
  async function remnants(): Promise<{ url: string; all: Remnant[] }[]> {
    const place = borrowedPlace(scope.cluster, scope.spec, buckets.scheme);
    if (!place) return [];
    const listed = (await unless('missing', buckets.open(place).remnants(place.prefix))) ?? [];
    const all = listed.filter(({ key }) => key.startsWith(place.prefix));
    return all.length > 0 ? [{ url: bucketUrl(place), all }] : [];
  }
  return {
    name: 'backup-prefix',
    uses: [],
    swept: true,
    holdsBackups: true,
    actions,
    list: async () => (await remnants()).map(({ url }) => ({ key: BUCKET_KEY, id: url, state: undefined })),
    countObjects: async () => (await remnants()).flatMap(({ all }) => all).filter(({ isVoid }) => !isVoid).length,
    delete: async () => purge((await remnants()).flatMap(({ all }) => all)),
  };
}
