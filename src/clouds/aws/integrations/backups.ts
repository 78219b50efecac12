// How IAM names the place of a cluster's backups.
import type { BucketPlace } from '../../../spec/buckets.ts';

/** Stands for the id of a cluster that is not made yet. */
export const ANY_ID = '??????????';

export function arnsOf(partition: string, { bucket, prefix }: BucketPlace): [bucket: string, objects: string] {
  const arn = `arn:${partition}:s3:::${bucket}`;
  return [arn, `${arn}/${prefix}*`];
}

/** It can read no backup. Its deletions leave the old version, which it cannot remove. */
export function forBackups(partition: string, place: BucketPlace | undefined): object[] {
  if (!place) return [];
  const [bucket, objects] = arnsOf(partition, place);
  return [
    {
      Effect: 'Allow',
      Action: ['s3:ListBucket'],
      Resource: bucket,
      ...(place.prefix && { Condition: { StringLike: { 's3:prefix': `${place.prefix}*` } } }),
    },
    { Effect: 'Allow', Action: ['s3:AbortMultipartUpload', 's3:DeleteObject', 's3:PutObject'], Resource: objects },
  ];
}
