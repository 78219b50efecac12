// A bucket's objects, in Cloud Storage's JSON API.
import type { IncomingMessage } from 'node:http';
import * as z from 'zod';
import { parseJson } from '../../../base/json.ts';
import { CloudError } from '../../../engine/faults.ts';
import type { StoredObject } from '../../../engine/objects.ts';
import type { Bucket, Buckets, Remnant } from '../../kit/buckets/bucket.ts';
import { continuesAt, download, inParts, PART_BYTES, type Part } from '../../kit/buckets/streams.ts';
import { encoded, type Exchange, headerOf, textOf } from '../../kit/buckets/transport.ts';
import { foreignReply } from '../../kit/foreign-reply.ts';
import { type Gcp, paged, type Query, type Request } from './client.ts';
import { errorFrom } from './errors.ts';

/** Of an upload that wants more. */
const INCOMPLETE = 308;
const INSERT = { service: 'storage', action: 'objects.insert', write: true, repeatable: true };

const objectSchema = z.object({ name: z.string(), size: z.coerce.number(), generation: z.string() });
const pageSchema = paged.extend({ kind: z.literal('storage#objects'), items: z.array(objectSchema).optional() });
const FIELDS = 'kind,nextPageToken,items(name,size,generation)';

const statusOf = (reply: IncomingMessage): number => reply.statusCode ?? 0;
const unsound = (action: string, reply: IncomingMessage): CloudError =>
  foreignReply(`storage.${action}`, statusOf(reply), 'Google');

/** Downloads and uploads may word an error as plain text, and then have this header. */
function refusalIn(action: string, reply: IncomingMessage, body: string): CloudError {
  const isPlain = parseJson(body) === undefined && headerOf(reply, 'x-guploader-uploadid');
  const error = isPlain ? { error: { message: body.slice(0, 600) } } : parseJson(body);
  return errorFrom(`storage.${action}`, statusOf(reply), error);
}

class StorageBucket implements Bucket {
  readonly #gcp: Gcp;
  readonly #path: string;

  constructor(gcp: Gcp, name: string) {
    this.#gcp = gcp;
    this.#path = `b/${name}`;
  }

  async list(prefix: string): Promise<StoredObject[]> {
    return (await this.#objects({ prefix, delimiter: '/' })).map(({ name, size }) => ({ name, bytes: size }));
  }

  async probe(prefix: string): Promise<void> {
    await this.#gcp.call(this.#listing({ prefix, maxResults: 1 }), pageSchema);
  }

  read(key: string): AsyncIterable<Uint8Array> {
    const action = 'objects.get';
    let generation: string | undefined;
    return download(this.#gcp.runtime, `storage.${action}`, (from) =>
      this.#gcp.calls.send({ service: 'storage', action, write: false }, async () => {
        const pinned = from > 0 ? `&generation=${encoded(generation ?? '')}` : '';
        const path = `/download/storage/v1/${this.#path}/o/${encoded(key)}?alt=media${pinned}`;
        const headers: Exchange['headers'] = from > 0 ? { range: `bytes=${from}-` } : {};
        const reply = await this.#gcp.transfer({ action, method: 'GET', path, headers });
        if (statusOf(reply) >= 300) throw refusalIn(action, reply, await textOf(reply, action));
        if (!continuesAt(reply, from) || !headerOf(reply, 'x-goog-generation')) throw unsound(action, reply.destroy());
        generation = headerOf(reply, 'x-goog-generation');
        return reply;
      }),
    );
  }

  /** An upload that is abandoned shows nowhere, costs nothing, and ends after a week. */
  async write(key: string, data: AsyncIterable<Uint8Array>): Promise<void> {
    let session: string | undefined;
    await inParts(data, async (part) => this.#sendPart((session ??= await this.#begin(key)), part));
  }

  remove(key: string): Promise<void> {
    return this.#delete('objects', `${this.#path}/o/${encoded(key)}`);
  }

  async remnants(prefix: string): Promise<Remnant[]> {
    return (await this.#objects({ prefix, versions: true })).map(({ name: key, generation }) => ({
      key,
      purge: () => this.#delete('objects', `${this.#path}/o/${encoded(key)}`, { generation }),
    }));
  }

  async delete(): Promise<void> {
    await this.#delete('buckets', this.#path).catch((error: unknown) => {
      // Its only conflict is that the bucket is not empty.
      throw error instanceof CloudError && error.fault === 'exists' ? new CloudError('in-use', error.message) : error;
    });
  }

  #delete(collection: string, path: string, query?: Query): Promise<void> {
    const action = `${collection}.delete`;
    return this.#gcp.send({ service: 'storage', action, method: 'DELETE', path, query, write: 'repeatable' });
  }

  #listing({ prefix, ...query }: Query): Request {
    const all = { ...query, prefix: prefix || undefined, fields: FIELDS };
    return { service: 'storage', action: 'objects.list', path: `${this.#path}/o`, query: all };
  }

  #objects(query: Query): Promise<z.output<typeof objectSchema>[]> {
    return this.#gcp.list(this.#listing(query), pageSchema, ({ items }) => items);
  }

  /** Gives the session's path. Its host is not taken from the reply, so that the token goes nowhere else. */
  #begin(key: string): Promise<string> {
    const { action } = INSERT;
    const path = `/upload/storage/v1/${this.#path}/o?uploadType=resumable&name=${encoded(key)}`;
    const headers = { 'x-upload-content-type': 'application/octet-stream' };
    return this.#gcp.calls.send(INSERT, async () => {
      const reply = await this.#gcp.transfer({ action, method: 'POST', path, headers });
      const [body, location = ''] = [await textOf(reply, action), reply.headers.location];
      if (statusOf(reply) >= 300) throw refusalIn(action, reply, body);
      if (!location.includes('upload_id=') || !URL.canParse(location)) throw unsound(action, reply);
      return `/upload/storage/v1/${this.#path}/o${new URL(location).search}`;
    });
  }

  /** The store may keep only the start of what it is sent. After a failure it is asked how much it has. */
  async #sendPart(session: string, { bytes, index, isLast }: Part): Promise<void> {
    const start = index * PART_BYTES;
    const end = start + bytes.length;
    const total = isLast ? end : '*';
    let held: number | undefined = start;
    await this.#gcp.calls.send(INSERT, async () => {
      let has = held ?? (await this.#put(session, `*/${total}`));
      held = undefined;
      while (has < end || (isLast && has === end)) {
        if (has < start) throw new CloudError('unclear', 'storage.objects.insert: the upload has lost what it had');
        const range = has < end ? `${has}-${end - 1}` : '*';
        const now = await this.#put(session, `${range}/${total}`, bytes.subarray(has - start));
        if (now <= has) throw new CloudError('unclear', 'storage.objects.insert: the upload does not advance');
        has = now;
      }
    });
  }

  /** Gives how many bytes the session has, or infinity once the object is whole. */
  async #put(path: string, range: string, body?: Uint8Array): Promise<number> {
    const { action } = INSERT;
    const headers = { 'content-range': `bytes ${range}` };
    const reply = await this.#gcp.transfer({ action, method: 'PUT', path, headers, body });
    const text = await textOf(reply, action);
    if (statusOf(reply) === INCOMPLETE) return Number(/^bytes=0-(\d+)$/.exec(reply.headers.range ?? '')?.[1] ?? -1) + 1;
    if (statusOf(reply) >= 300) throw refusalIn(action, reply, text);
    if (!objectSchema.safeParse(parseJson(text)).success) throw unsound(action, reply);
    return Infinity;
  }
}

export const storageBuckets = (gcp: Gcp): Buckets => ({
  scheme: 'gs',
  open: ({ bucket }) => new StorageBucket(gcp, bucket),
});
