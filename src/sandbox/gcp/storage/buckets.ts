// Cloud Storage's buckets. They show at once, and their rules for expiry are kept but never run.
import * as z from 'zod';
import { ApiError, invalid } from '../errors.ts';
import type { Entry, Json, Ledger } from '../ledger.ts';
import { pageOf } from '../listing.ts';
import { projectNumber } from '../projects.ts';
import { type Call, flag, labels, parse, Raw, type RouteRow, shape, text, whole } from '../request.ts';

const NAME = /^(?!goog|.*g[o0]{2}gle)[a-z0-9][a-z0-9._-]{1,61}[a-z0-9]$/;
const DAY_SECONDS = 86_400;
export const PAGE = { parameter: 'maxResults', usual: 1000, most: 1000 };
export const NO_CONTENT: Raw = new Raw({ status: 204, body: '' });

const retention = z
  .string()
  .refine((seconds) => seconds === '0' || (Number(seconds) >= 7 * DAY_SECONDS && Number(seconds) <= 90 * DAY_SECONDS));
const rule = shape({
  action: shape({ type: z.enum(['Delete', 'SetStorageClass', 'AbortIncompleteMultipartUpload']) }, 'storageClass'),
  condition: shape({ age: whole, daysSinceNoncurrentTime: whole, numNewerVersions: whole, isLive: flag }),
});
const settings = {
  versioning: shape({ enabled: flag }).optional(),
  iamConfiguration: shape({
    uniformBucketLevelAccess: shape({ enabled: flag }).optional(),
    publicAccessPrevention: z.enum(['inherited', 'enforced']).optional(),
  }).optional(),
  softDeletePolicy: shape({ retentionDurationSeconds: retention }).optional(),
  lifecycle: shape({ rule: z.array(rule) }).optional(),
};
const newShape = shape({ name: z.string().regex(NAME), location: text, labels, ...settings }, 'storageClass');
const patchShape = shape({ labels: z.record(z.string(), z.string().nullable()).optional(), ...settings });

export type Bucket = Entry<Json & { name: string; versioning?: { enabled?: boolean } }>;

export const conflict = (message: string): ApiError => new ApiError(409, 'conflict', 'ALREADY_EXISTS', message);

/** All projects share the names. */
const find = (ledger: Ledger, name: string): Bucket | undefined => ledger.holders<Bucket['body']>(`bucket ${name}`)[0];

export function bucketNamed(ledger: Ledger, name: string): Bucket {
  const bucket = find(ledger, name);
  if (!bucket) throw new ApiError(404, 'notFound', 'NOT_FOUND', 'The specified bucket does not exist.');
  return bucket;
}

function projectIn({ query }: Call): string {
  const project = query.get('project');
  if (!project) throw invalid('Required parameter: project');
  return project;
}

function insert(call: Call): Json {
  const { ledger } = call;
  const project = projectIn(call);
  const { location = 'US', ...given } = parse(newShape, call.body);
  if (find(ledger, given.name)) throw conflict('The requested bucket name is not available.');
  const body = {
    kind: 'storage#bucket',
    projectNumber: projectNumber(project),
    location: location.toUpperCase(),
    softDeletePolicy: { retentionDurationSeconds: String(7 * DAY_SECONDS) },
    ...given,
  };
  const holds = [`bucket ${given.name}`, `buckets of ${project}`];
  return ledger.add({ path: `projects/${project}/buckets/${given.name}`, kind: 'buckets', body, hidden: null, holds })
    .body;
}

function list(call: Call): Json {
  const all = call.ledger.holders<Bucket['body']>(`buckets of ${projectIn(call)}`);
  const named = all.filter(({ body }) => body.name.startsWith(call.query.get('prefix') ?? ''));
  const { page, nextPageToken } = pageOf(call, named, PAGE);
  return { kind: 'storage#buckets', items: page.map(({ body }) => body), nextPageToken };
}

function patch({ ledger, body }: Call, name: string): Json {
  const bucket = bucketNamed(ledger, name);
  const given = parse(patchShape, body);
  const merged = Object.entries({ ...(bucket.body.labels as Json), ...given.labels });
  const kept = parse(labels, Object.fromEntries(merged.filter(([, value]) => value !== null)));
  ledger.change(bucket, { body: { ...bucket.body, ...given, labels: kept } });
  return bucket.body;
}

function remove({ ledger }: Call, name: string): Raw {
  const bucket = bucketNamed(ledger, name);
  if (ledger.holders(`objects in ${name}`).length > 0) throw conflict('The bucket you tried to delete is not empty.');
  for (const entry of [bucket, ...ledger.holders(`uploads to ${name}`)]) ledger.remove(entry);
  return NO_CONTENT;
}

const ONE = /^\/storage\/v1\/b\/([^/]+)$/;

export const BUCKET_ROUTES: readonly RouteRow[] = [
  ['GET', /^\/storage\/v1\/b$/, 'buckets.list', 'read', list],
  ['POST', /^\/storage\/v1\/b$/, 'buckets.insert', 'write', insert],
  ['GET', ONE, 'buckets.get', 'read', ({ ledger }, name) => bucketNamed(ledger, name).body],
  ['PATCH', ONE, 'buckets.patch', 'write', patch],
  ['DELETE', ONE, 'buckets.delete', 'write', remove],
];
