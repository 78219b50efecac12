// What whoever runs Keelson needs of buckets.
import type { Kind } from '../../../engine/resource.ts';
import type { BucketPlace, BucketScheme } from '../../../spec/buckets.ts';
import { actionsFor, type PolicyRequest, when } from '../permissions.ts';
import { backupPlace, makesBucket } from './places.ts';

/** The places are patterns, with `anyId` for the cluster's id. For any spec, a borrowed bucket may be any. */
export function bucketGrants(
  { name, spec, purpose }: PolicyRequest,
  kinds: readonly Kind[],
  scheme: BucketScheme,
  anyId: string,
): { actions: string[]; place: BucketPlace }[] {
  const root = `${scheme}://`;
  const places: Record<string, BucketPlace | undefined> =
    purpose === 'any'
      ? {
          bucket: { root, bucket: `keelson-*-${anyId}`, prefix: '' },
          'backup-prefix': { root, bucket: '*', prefix: `*-${anyId}/` },
        }
      : { [makesBucket(spec) ? 'bucket' : 'backup-prefix']: backupPlace({ name, id: anyId }, spec, scheme) };
  return kinds.flatMap((kind) => {
    const place = places[kind.name];
    return place ? { actions: actionsFor(purpose, [], {}, kind.actions), place } : [];
  });
}

export const borrowedBucketNotes = ({ spec, purpose }: PolicyRequest): string[] =>
  when(
    spec.backups?.bucket && purpose !== 'plan',
    "If spec.backups.bucket has another owner, its own policy must admit this identity and the control plane's too.",
  );
