// Cloud Storage's objects, their generations, and resumable uploads.
import { contentReply } from '../../ranges.ts';
import { ApiError, invalid } from '../errors.ts';
import type { Entry, Json, Ledger } from '../ledger.ts';
import { pageOf } from '../listing.ts';
import { type Call, Raw, type RouteRow } from '../request.ts';
import { type Bucket, bucketNamed, NO_CONTENT, PAGE } from './buckets.ts';

/** Of all but an upload's last chunk, only whole multiples of this are kept. */
const QUANTUM = 256 * 1024;

/** What is hidden is its content, in base64. */
type Generation = Entry<{ name: string; generation: string; size: string; timeDeleted?: string }, string>;
type Upload = Entry<{ name: string }, { chunks: string[]; bytes: number; made?: Json }>;

const notFound = (what: string): ApiError => new ApiError(404, 'notFound', 'NOT_FOUND', `No such ${what}`);

const generationsIn = (ledger: Ledger, bucket: Bucket): Generation[] =>
  ledger.holders(`objects in ${bucket.body.name}`);

const find = (ledger: Ledger, bucket: Bucket, name: string, generation?: string | null): Generation | undefined =>
  generationsIn(ledger, bucket).find(
    ({ body }) => body.name === name && (generation ? body.generation === generation : !body.timeDeleted),
  );

function named({ ledger, query }: Call, bucket: Bucket, encoded: string): Generation {
  const object = find(ledger, bucket, decodeURIComponent(encoded), query.get('generation'));
  if (!object) throw notFound(`object: ${bucket.body.name}/${encoded}`);
  return object;
}

function retire(ledger: Ledger, bucket: Bucket, object: Generation): void {
  if (bucket.body.versioning?.enabled) object.body.timeDeleted = ledger.timestamp;
  else ledger.remove(object);
}

function store(ledger: Ledger, bucket: Bucket, name: string, content: Buffer): Json {
  const live = find(ledger, bucket, name);
  if (live) retire(ledger, bucket, live);
  const generation = String(1e15 + ledger.nextSerial());
  return ledger.add({
    path: `${bucket.path}/objects/${name}#${generation}`,
    kind: 'objects',
    body: { kind: 'storage#object', bucket: bucket.body.name, name, generation, size: String(content.length) },
    hidden: content.toString('base64'),
    holds: [`objects in ${bucket.body.name}`],
  }).body;
}

function list(call: Call, bucket: string): Json {
  const { ledger, query } = call;
  const [prefix, delimiter] = [query.get('prefix') ?? '', query.get('delimiter')];
  const all = generationsIn(ledger, bucketNamed(ledger, bucket)).filter(
    ({ body }) => body.name.startsWith(prefix) && (query.get('versions') === 'true' || !body.timeDeleted),
  );
  const { page, nextPageToken } = pageOf(call, all, PAGE);
  const folderOf = ({ body: { name } }: Generation): string | undefined => {
    const at = delimiter ? name.indexOf(delimiter, prefix.length) : -1;
    return at < 0 ? undefined : name.slice(0, at + 1);
  };
  return {
    kind: 'storage#objects',
    items: page.filter((object) => !folderOf(object)).map(({ body }) => body),
    prefixes: [...new Set(page.flatMap((object) => folderOf(object) ?? []))],
    nextPageToken,
  };
}

function get(call: Call, bucket: string, name: string): Json | Raw {
  const { body, hidden } = named(call, bucketNamed(call.ledger, bucket), name);
  if (call.query.get('alt') !== 'media') return body;
  return new Raw(contentReply(call.request, hidden, { 'x-goog-generation': body.generation }));
}

function remove(call: Call, bucketName: string, name: string): Raw {
  const bucket = bucketNamed(call.ledger, bucketName);
  const object = named(call, bucket, name);
  if (call.query.has('generation')) call.ledger.remove(object);
  else retire(call.ledger, bucket, object);
  return NO_CONTENT;
}

function insert({ ledger, query, request }: Call, bucketName: string): Json | Raw {
  const bucket = bucketNamed(ledger, bucketName);
  const [name, type] = [query.get('name'), query.get('uploadType')];
  if (!name) throw invalid('Required parameter: name');
  if (type === 'media') return store(ledger, bucket, name, request.body);
  if (type !== 'resumable') throw invalid('The sandbox takes media and resumable uploads.');
  const id = String(ledger.nextSerial());
  const [path, hidden] = [`${bucket.path}/uploads/${id}`, { chunks: [], bytes: 0 }];
  ledger.add({ path, kind: 'uploads', body: { name }, hidden, holds: [`uploads to ${bucketName}`] });
  return new Raw({ status: 200, headers: { location: `${request.url.href}&upload_id=${id}` }, body: '' });
}

/** Bytes that the session has already are ignored, and one that has ended gives its object again. */
function resume({ ledger, query, request }: Call, bucketName: string): Json | Raw {
  const bucket = bucketNamed(ledger, bucketName);
  const upload: Upload | undefined = ledger.peek(`${bucket.path}/uploads/${query.get('upload_id')}`);
  if (!upload) throw notFound('upload');
  const { hidden: session } = upload;
  if (session.made) return session.made;
  const [range, first, last, total] =
    /^bytes (?:(\d+)-(\d+)|\*)\/(\d+|\*)$/.exec(request.headers['content-range'] ?? '') ?? [];
  const [start, end] = first ? [Number(first), Number(last) + 1] : [session.bytes, session.bytes];
  if (!range || end - start !== request.body.length || start > session.bytes || end > Number(total))
    throw invalid('The Content-Range header does not fit the body or the upload.');
  const kept = end === Number(total) ? end : end - (end % QUANTUM);
  if (kept > session.bytes) session.chunks.push(request.body.toString('base64', session.bytes - start, kept - start));
  session.bytes = Math.max(session.bytes, kept);
  if (session.bytes !== Number(total)) {
    return new Raw({
      status: 308,
      headers: session.bytes > 0 ? { range: `bytes=0-${session.bytes - 1}` } : {},
      body: '',
    });
  }
  const content = Buffer.concat(session.chunks.splice(0).map((chunk) => Buffer.from(chunk, 'base64')));
  session.made = store(ledger, bucket, upload.body.name, content);
  return session.made;
}

const UPLOAD = /^\/upload\/storage\/v1\/b\/([^/]+)\/o$/;

export const OBJECT_ROUTES: readonly RouteRow[] = [
  ['GET', /^\/storage\/v1\/b\/([^/]+)\/o$/, 'objects.list', 'read', list],
  ['GET', /^(?:\/download)?\/storage\/v1\/b\/([^/]+)\/o\/([^/]+)$/, 'objects.get', 'read', get],
  ['DELETE', /^\/storage\/v1\/b\/([^/]+)\/o\/([^/]+)$/, 'objects.delete', 'write', remove],
  ['POST', UPLOAD, 'objects.insert', 'write', insert],
  ['PUT', UPLOAD, 'objects.insert', 'write', resume],
];
