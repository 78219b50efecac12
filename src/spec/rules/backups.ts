import { bucketPlace, exampleBucket, notABucket } from '../buckets.ts';
import { CLOUDS, cloudsIn } from '../clouds/index.ts';
import { finding } from '../findings.ts';
import type { Finding } from '../problems.ts';
import type { ClusterSpec } from '../schema/index.ts';

const PATH = ['spec', 'backups'];

export function* backupRules({ backups, cloud }: ClusterSpec): Generator<Finding> {
  if (!backups) return;
  for (const { title, bucketScheme } of cloudsIn(cloud).map((name) => CLOUDS[name])) {
    if (backups.bucket !== undefined) {
      if (!bucketPlace(backups.bucket, bucketScheme)) yield { path: [...PATH, 'bucket'], ...notABucket(bucketScheme) };
    } else if (bucketScheme === 'https') {
      const suggestion = `Name one of an S3-compatible store in bucket, like ${exampleBucket(bucketScheme)}, or remove backups.`;
      yield finding(PATH, `Keelson cannot make a bucket on ${title}`, suggestion);
    }
  }
}
