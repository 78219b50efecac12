// The cluster's own bucket for backups, and its prefix in a borrowed one.
import * as z from 'zod';
import { CloudError } from '../../../engine/faults.ts';
import type { Kind } from '../../../engine/resource.ts';
import type { Bucket } from '../../kit/buckets/bucket.ts';
import { backupPrefixKind, BUCKET_KEY, ownBucketKind, RECOVERY_DAYS } from '../../kit/buckets/kinds.ts';
import { paged, type Request } from '../api/client.ts';
import { storageBuckets } from '../api/storage.ts';
import type { Scope } from '../scope.ts';

const flag = z.object({ enabled: z.boolean().optional() }).optional();
const bucketSchema = z.object({
  name: z.string(),
  labels: z.record(z.string(), z.string()).default({}),
  versioning: flag,
  iamConfiguration: z
    .object({ uniformBucketLevelAccess: flag, publicAccessPrevention: z.string().optional() })
    .optional(),
  softDeletePolicy: z.object({ retentionDurationSeconds: z.coerce.number().optional() }).optional(),
  lifecycle: z
    .object({
      rule: z.array(z.object({ action: z.object({ type: z.string() }), condition: z.looseObject({}) })).default([]),
    })
    .optional(),
});
const pageSchema = paged.extend({ kind: z.literal('storage#buckets'), items: z.array(bucketSchema).optional() });
type State = z.output<typeof bucketSchema>;

const RECOVERY_SECONDS = RECOVERY_DAYS * 86_400;
const PRIVATE = {
  iamConfiguration: { uniformBucketLevelAccess: { enabled: true }, publicAccessPrevention: 'enforced' },
};
const VERSIONED = { versioning: { enabled: true } };
/** Whoever may delete an object may delete its versions too, but nobody can cut soft deletion short. */
const RECOVERABLE = { softDeletePolicy: { retentionDurationSeconds: String(RECOVERY_SECONDS) } };
/** Soft deletion follows, and is billed alike. No rule expires a present object, which could be the last good backup. */
const EXPIRY = { lifecycle: { rule: [{ action: { type: 'Delete' }, condition: { daysSinceNoncurrentTime: 1 } }] } };

const storage = (collection: string, verbs: string): string[] =>
  verbs.split(' ').map((verb) => `storage.${collection}.${verb}`);
const ON_CONTENTS: Kind['actions'] = {
  read: storage('objects', 'list'),
  write: storage('objects', 'get create delete'),
};

export function bucketKind(scope: Scope): Kind<object, State> {
  const { gcp } = scope;
  const labels = scope.labels(BUCKET_KEY);
  return ownBucketKind<Bucket, State>(scope, storageBuckets(gcp), (_bucket, name) => {
    const request = (verb: string, path: string, rest: Partial<Request>): Request => ({
      service: 'storage',
      action: `buckets.${verb}`,
      path,
      ...rest,
    });
    const patch = (body: object): Promise<void> =>
      gcp.send(request('patch', `b/${name}`, { method: 'PATCH', body, write: 'repeatable' }));
    return {
      actions: {
        read: [...ON_CONTENTS.read, ...storage('buckets', 'list')],
        // Public access prevention counts as a part of the bucket's policy.
        write: [...ON_CONTENTS.write, ...storage('buckets', 'create update delete setIamPolicy')],
      },
      /** Anyone can take a free name, so the project's listing says whose it is. */
      async read(): Promise<State> {
        const query = { project: gcp.block.project, prefix: name };
        const listed = await gcp.list(request('list', 'b', { query }), pageSchema, ({ items }) => items);
        const own = listed.find((bucket) => bucket.name === name);
        if (!own) throw new CloudError('missing', `The project ${gcp.block.project} has no bucket ${name}`);
        return own;
      },
      create() {
        const { project, region: location } = gcp.block;
        const body = { name, location, labels, ...PRIVATE, ...VERSIONED, ...RECOVERABLE, ...EXPIRY };
        return gcp.send(request('insert', 'b', { method: 'POST', query: { project }, body, write: 'repeatable' }));
      },
      settings: [
        {
          path: 'private',
          holds: ({ iamConfiguration: access }) =>
            !!access?.uniformBucketLevelAccess?.enabled && access.publicAccessPrevention === 'enforced',
          write: () => patch(PRIVATE),
        },
        { path: 'versioned', holds: ({ versioning }) => !!versioning?.enabled, write: () => patch(VERSIONED) },
        {
          path: 'softDelete',
          holds: ({ softDeletePolicy }) => (softDeletePolicy?.retentionDurationSeconds ?? 0) >= RECOVERY_SECONDS,
          write: () => patch(RECOVERABLE),
        },
        {
          path: 'expiresOldVersions',
          holds: ({ lifecycle }) =>
            !!lifecycle?.rule.some(
              ({ action, condition }) => action.type === 'Delete' && 'daysSinceNoncurrentTime' in condition,
            ),
          write: () => patch(EXPIRY),
        },
      ],
      tags: labels,
      writeTags: (_state, { set, removed }) =>
        patch({ labels: { ...Object.fromEntries(removed.map((key) => [key, null])), ...set } }),
    };
  });
}

export const prefixKind = (scope: Scope): Kind => backupPrefixKind(scope, storageBuckets(scope.gcp), ON_CONTENTS);
