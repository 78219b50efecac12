// Where a cluster's backups go.
import * as z from 'zod';
import { type ClusterIdentity, controllerName } from '../../../base/identity.ts';
import type { ObjectStore } from '../../../engine/objects.ts';
import { type BucketPlace, type BucketScheme, bucketUrl } from '../../../spec/buckets.ts';
import type { ClusterSpec } from '../../../spec/schema/index.ts';
import { type Buckets, placeIn, storeAt } from './bucket.ts';

/** A bucket's name has at most 63 characters. */
const NAME_ROOM = 44;
/** Cloud Storage refuses names that resemble Google's. */
const RESERVED = /g[o0]{2,}g/;

/** Tags may follow its creation, so the id in its name is the proof that it is the cluster's. */
export function ownBucket({ name, id }: ClusterIdentity, scheme: BucketScheme): BucketPlace {
  const stem = RESERVED.test(name) ? 'cluster' : name.slice(0, NAME_ROOM).replace(/-+$/, '');
  return { root: `${scheme}://`, bucket: `keelson-${stem}-${id}`, prefix: '' };
}

export const makesBucket = (spec: ClusterSpec | undefined): boolean =>
  !!spec?.backups && spec.backups.bucket === undefined;

/** The cluster's folder in the bucket that the spec names, if it names one. */
export function borrowedPlace(
  cluster: ClusterIdentity,
  spec: ClusterSpec | undefined,
  scheme: BucketScheme,
): BucketPlace | undefined {
  if (spec?.backups?.bucket === undefined) return undefined;
  const place = placeIn(spec.backups.bucket, scheme);
  return { ...place, prefix: `${place.prefix}${controllerName(cluster)}/` };
}

/** For a policy that is written before the cluster has an id, `cluster.id` is a pattern. */
export const backupPlace = (
  cluster: ClusterIdentity,
  spec: ClusterSpec | undefined,
  scheme: BucketScheme,
): BucketPlace | undefined => (makesBucket(spec) ? ownBucket(cluster, scheme) : borrowedPlace(cluster, spec, scheme));

/** How the steward's settings name the place. */
export const destinationSchema = z.object({ url: z.string(), isOwn: z.boolean() });
export type Destination = z.output<typeof destinationSchema>;

export interface Subject {
  cluster: ClusterIdentity;
  spec: ClusterSpec | undefined;
}

/** With no spec, the cluster's own bucket on a cloud that has such. */
export function destinationOf({ cluster, spec }: Subject, scheme: BucketScheme): Destination | undefined {
  const place = spec || scheme === 'https' ? backupPlace(cluster, spec, scheme) : ownBucket(cluster, scheme);
  return place && { url: bucketUrl(place), isOwn: spec?.backups?.bucket === undefined };
}

/** It adds nothing to the settings of a cluster that has no backups, whose steward then stays as it is. */
export function backupSettings(subject: Subject, scheme: BucketScheme): { backups?: Destination } {
  return subject.spec?.backups ? { backups: destinationOf(subject, scheme) } : {};
}

export const storeFor = (buckets: Buckets, destination: Destination | undefined): ObjectStore | undefined =>
  destination && storeAt(buckets, destination.url, destination.isOwn);
