// Secret Manager.
import * as z from 'zod';
import { alreadyExists, failedPrecondition, invalid, invalidField, notFound } from './errors.ts';
import { type Entry, type Json, projectOf } from './ledger.ts';
import { filterOf, pageOf, unlessEmpty } from './listing.ts';
import { projectNumber } from './projects.ts';
import { type Call, labels, parse, type RouteRow, shape, text } from './request.ts';

const MAX_PAYLOAD_BYTES = 65_536;
const MAX_ANNOTATION_BYTES = 16_384;
const PAGE = { parameter: 'pageSize', usual: 25_000, most: 25_000 };

const annotations = z
  .record(z.string().regex(/^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i), z.string())
  .refine((all) => Buffer.byteLength(Object.entries(all).flat().join('')) < MAX_ANNOTATION_BYTES, 'Too large')
  .optional();
const replication = shape({
  automatic: shape({}, 'customerManagedEncryption').optional(),
  userManaged: shape({
    replicas: z.array(shape({ location: z.string() }, 'customerManagedEncryption')).min(1),
  }).optional(),
}).refine(({ automatic, userManaged }) => !automatic !== !userManaged, 'Name exactly one replication policy');
const secretShape = shape(
  { labels, annotations, etag: text, replication: replication.optional() },
  'name createTime expireTime ttl rotation topics versionAliases versionDestroyTtl tags',
);
const versionShape = shape({ payload: shape({ data: z.base64().min(1) }, 'dataCrc32c') });

/** What is hidden is the payload of each version. */
type Secret = Entry<Json, string[]>;

const newEtag = ({ ledger }: Call): string => `"${ledger.nextSerial().toString(16)}"`;

function checkEtag({ body }: Secret, etag: string | null | undefined): void {
  if (etag && etag !== body.etag) throw failedPrecondition('The etag provided does not match the current etag.');
}

function create(call: Call, project: string): Json {
  const { ledger, query } = call;
  const id = query.get('secretId') ?? '';
  if (!/^[\w-]{1,255}$/.test(id)) throw invalidField('secretId', id, 'Must match [a-zA-Z0-9_-]{1,255}.');
  const given = parse(secretShape, call.body);
  if (!given.replication) throw invalid('Secret.replication must be specified.');
  const path = `projects/${project}/secrets/${id}`;
  if (ledger.peek(path)) throw alreadyExists(path);
  const name = `projects/${projectNumber(project)}/secrets/${id}`;
  const body = { ...given, name, createTime: ledger.timestamp, etag: newEtag(call) };
  return ledger.add({ path, kind: 'secrets', body, hidden: [] }).body;
}

function list(call: Call, project: string): Json {
  const filter = filterOf(call);
  const all = call.ledger.list(project, 'secrets', filter.words).filter(({ body }) => filter.passes(body));
  const { page, nextPageToken } = pageOf(call, all, PAGE);
  return { secrets: unlessEmpty(page.map(({ body }) => body)), nextPageToken };
}

function patch(call: Call, path: string): Json {
  const secret: Secret = call.ledger.get(path);
  const given: Json & { etag?: string } = parse(secretShape, call.body);
  const mask = (call.query.get('updateMask') ?? '').split(',');
  const fixed = mask.find((field) => field !== 'labels' && field !== 'annotations');
  if (fixed !== undefined) throw invalidField('updateMask', fixed, 'The sandbox updates labels and annotations.');
  checkEtag(secret, given.etag);
  const changed = Object.fromEntries(mask.map((field) => [field, given[field]]));
  call.ledger.change(secret, { body: { ...secret.body, ...changed, etag: newEtag(call) } });
  return secret.body;
}

function remove({ ledger, query }: Call, path: string): Json {
  const secret: Secret = ledger.get(path);
  checkEtag(secret, query.get('etag'));
  ledger.remove(secret);
  return {};
}

function addVersion({ ledger, body }: Call, path: string): Json {
  const secret: Secret = ledger.get(path);
  const { data } = parse(versionShape, body).payload;
  if (Buffer.byteLength(data, 'base64') > MAX_PAYLOAD_BYTES) throw invalid('The payload is larger than 64 KiB.');
  const name = `${secret.body.name}/versions/${secret.hidden.push(data)}`;
  return { name, createTime: ledger.timestamp, state: 'ENABLED' };
}

function access({ ledger }: Call, path: string, version: string): Json {
  const { hidden: versions }: Secret = ledger.get(path);
  const number = version === 'latest' ? versions.length : Number(version);
  const data = versions[number - 1];
  if (data === undefined) throw notFound(`${path}/versions/${version}`);
  const project = projectOf(path);
  return {
    name: `${path.replace(`/${project}/`, `/${projectNumber(project)}/`)}/versions/${number}`,
    payload: { data },
  };
}

const SECRETS = /^\/v1\/projects\/([^/]+)\/secrets$/;
const secret = (tail = ''): RegExp => new RegExp(`^/v1/(projects/[^/]+/secrets/[^/:]+)${tail}$`);

export const SECRET_ROUTES: readonly RouteRow[] = [
  ['GET', SECRETS, 'secrets.list', 'read', list],
  ['POST', SECRETS, 'secrets.create', 'write', create],
  ['GET', secret(), 'secrets.get', 'read', ({ ledger }, path) => ledger.get(path).body],
  ['PATCH', secret(), 'secrets.patch', 'write', patch],
  ['DELETE', secret(), 'secrets.delete', 'write', remove],
  ['POST', secret(':addVersion'), 'secrets.addVersion', 'write', addVersion],
  ['GET', secret('/versions/(\\w+):access'), 'versions.access', 'read', access],
];
