// How RAM names the place of a cluster's backups.
import type { BucketPlace } from '../../../spec/buckets.ts';

/** Stands for the id of a cluster that is not made yet. OSS's resources take no other wildcard. */
export const ANY_ID = '*';

export function arnsOf({ bucket, prefix }: BucketPlace): [bucket: string, objects: string] {
  const arn = `acs:oss:*:*:${bucket}`;
  return [arn, `${arn}/${prefix}*`];
}

/** It can read no backup. Its deletions leave the old version, which it cannot remove. */
export function forBackups(place: BucketPlace | undefined): object[] {
  if (!place) return [];
  const [bucket, objects] = arnsOf(place);
  return [
    {
      Effect: 'Allow',
      Action: ['oss:ListObjects'],
      Resource: bucket,
      ...(place.prefix && { Condition: { StringLike: { 'oss:Prefix': `${place.prefix}*` } } }),
    },
    { Effect: 'Allow', Action: ['oss:AbortMultipartUpload', 'oss:DeleteObject', 'oss:PutObject'], Resource: objects },
  ];
}
