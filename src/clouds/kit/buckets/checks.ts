// Whether the bucket that a spec borrows can be used.
import { CloudError } from '../../../engine/faults.ts';
import type { PlacementRequest } from '../../provider.ts';
import type { Flaw } from '../inspection.ts';
import { refusal } from '../refusals.ts';
import type { Buckets } from './bucket.ts';
import { borrowedPlace, type Subject } from './places.ts';

/** Never fatal: a store that is down must not hold up other changes to a cluster that has it already. */
export async function bucketFlaws(buckets: Buckets, { cluster, spec }: Subject): Promise<Flaw[]> {
  const place = borrowedPlace(cluster, spec, buckets.scheme);
  if (!place) return [];
  try {
    await buckets.open(place).probe(place.prefix);
    return [];
  } catch (error) {
    if (!(error instanceof CloudError)) throw error;
    const subject = `spec.backups.bucket: ${place.root}${place.bucket}`;
    return error.fault === 'missing'
      ? [{ message: `${subject} does not exist`, hint: 'Create it, or name another.' }]
      : [{ message: `${subject} cannot be listed: ${error.message}`, hint: error.hint }];
  }
}

export async function refuseUnusableBucket(buckets: Buckets, request: PlacementRequest): Promise<void> {
  if (request.spec.backups?.bucket === request.previousSpec?.backups?.bucket) return;
  const [flaw] = await bucketFlaws(buckets, request);
  if (flaw) throw refusal(flaw.message, flaw.hint);
}
