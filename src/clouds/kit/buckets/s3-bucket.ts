// A bucket's objects, in S3's protocol.
import * as z from 'zod';
import { allFinished } from '../../../base/runtime.ts';
import { CloudError, faultOf } from '../../../engine/faults.ts';
import type { StoredObject } from '../../../engine/objects.ts';
import type { Bucket, Remnant } from './bucket.ts';
import { type Request, S3Client } from './s3-client.ts';
import { continuesAt, download, inParts } from './streams.ts';
import { many } from './xml.ts';

/** A store may join the parts before it answers. */
const COMPLETION_MS = 10 * 60_000;

const text = z.string().optional();
const IsTruncated = z.stringbool().default(false);
const objectsSchema = z.object({
  IsTruncated,
  NextContinuationToken: text,
  Contents: many(z.object({ Key: z.string(), Size: z.coerce.number() })),
});
const versions = many(z.object({ Key: z.string(), VersionId: text }));
const versionsSchema = z.object({
  IsTruncated,
  NextKeyMarker: text,
  NextVersionIdMarker: text,
  Version: versions,
  DeleteMarker: versions,
});
const uploadsSchema = z.object({
  IsTruncated,
  NextKeyMarker: text,
  NextUploadIdMarker: text,
  Upload: many(z.object({ Key: z.string(), UploadId: z.string() })),
});

type Query = NonNullable<Request['query']>;

const listing = (prefix: string, query: Query): Request => ({
  action: 'ListObjectsV2',
  query: { 'list-type': '2', prefix: prefix || undefined, ...query },
});

export class S3Bucket extends S3Client implements Bucket {
  list(prefix: string): Promise<StoredObject[]> {
    return this.#objects(listing(prefix, { delimiter: '/' }));
  }

  async probe(prefix: string): Promise<void> {
    await this.ask(listing(prefix, { 'max-keys': '1' }), /^ListBucket/, objectsSchema);
  }

  read(key: string): AsyncIterable<Uint8Array> {
    let etag: string | undefined;
    return download(this.dialect.runtime, `${this.dialect.service}:GetObject`, async (from) => {
      const headers: Request['headers'] = etag && from > 0 ? { range: `bytes=${from}-`, 'if-match': etag } : {};
      const reply = await this.open(
        { action: 'GetObject', key, headers },
        (each) => continuesAt(each, from) && !!each.headers.etag,
      );
      etag = reply.headers.etag;
      return reply;
    });
  }

  async write(key: string, data: AsyncIterable<Uint8Array>): Promise<void> {
    let uploadId: string | undefined;
    const parts: { PartNumber: number; ETag: string }[] = [];
    let size = 0;
    try {
      await inParts(data, async ({ bytes: body, index, isLast }) => {
        if (isLast && index === 0) return void (await this.put({ action: 'PutObject', method: 'PUT', key, body }));
        uploadId ??= await this.#begin(key);
        const query = { partNumber: String(index + 1), uploadId };
        const ETag = await this.put({ action: 'UploadPart', method: 'PUT', key, query, body });
        parts.push({ PartNumber: index + 1, ETag });
        size += body.length;
        if (isLast) await this.#complete(key, uploadId, parts, size);
      });
    } catch (error) {
      // The first failure is the one to report. What stays is left to the bucket's lifecycle.
      if (uploadId) await this.#abort(key, uploadId).catch(() => {});
      throw error;
    }
  }

  remove(key: string): Promise<void> {
    return this.send({ action: 'DeleteObject', method: 'DELETE', key });
  }

  async remnants(prefix: string): Promise<Remnant[]> {
    return (await allFinished([this.#versions(prefix), this.#uploads(prefix)])).flat();
  }

  delete(): Promise<void> {
    return this.send({ action: 'DeleteBucket', method: 'DELETE' });
  }

  async #pages<Page extends { IsTruncated: boolean }>(
    request: Request,
    [root, schema]: [RegExp, z.ZodType<Page>],
    cursorAfter: (page: Page) => Query,
  ): Promise<Page[]> {
    const pages: Page[] = [];
    for (let cursor: Query = {}; ; ) {
      const page = await this.ask({ ...request, query: { ...request.query, ...cursor } }, root, schema);
      pages.push(page);
      if (!page.IsTruncated) return pages;
      const next = Object.fromEntries(Object.entries(cursorAfter(page)).filter(([, value]) => value));
      if (JSON.stringify(next) === JSON.stringify(cursor) || Object.keys(next).length === 0)
        throw new CloudError('unclear', `${request.action} gave a part of its listing, and no way to the rest`);
      cursor = next;
    }
  }

  async #objects(request: Request): Promise<StoredObject[]> {
    const pages = await this.#pages(request, [/^ListBucket/, objectsSchema], (page) => ({
      'continuation-token': page.NextContinuationToken,
    }));
    return pages.flatMap(({ Contents }) => Contents.map(({ Key, Size }) => ({ name: Key, bytes: Size })));
  }

  async #versions(prefix: string): Promise<Remnant[]> {
    const request = { action: 'ListObjectVersions', query: { versions: '', prefix: prefix || undefined } };
    try {
      const pages = await this.#pages(request, [/^List\w*Versions/, versionsSchema], (page) => ({
        'key-marker': page.NextKeyMarker,
        'version-id-marker': page.NextVersionIdMarker,
      }));
      return pages
        .flatMap(({ Version, DeleteMarker }) => [
          ...Version.map((each) => ({ ...each, isVoid: false })),
          ...DeleteMarker.map((each) => ({ ...each, isVoid: true })),
        ])
        .map(({ Key: key, VersionId, isVoid }) => ({
          key,
          isVoid,
          purge: () =>
            this.send({ action: 'DeleteObject', method: 'DELETE', key, query: { versionId: VersionId || 'null' } }),
        }));
    } catch (error) {
      // Some S3-compatible stores have no versions.
      if (!(error instanceof CloudError) || error.cloudCode !== 'NotImplemented') throw error;
      return (await this.#objects(listing(prefix, {}))).map(({ name: key }) => ({
        key,
        purge: () => this.remove(key),
      }));
    }
  }

  async #uploads(prefix: string): Promise<Remnant[]> {
    const request = { action: 'ListMultipartUploads', query: { uploads: '', prefix: prefix || undefined } };
    const pages = await this.#pages(request, [/^ListMultipartUploads/, uploadsSchema], (page) => ({
      'key-marker': page.NextKeyMarker,
      'upload-id-marker': page.NextUploadIdMarker,
    }));
    return pages.flatMap(({ Upload }) =>
      Upload.map(({ Key: key, UploadId }) => ({ key, isVoid: true, purge: () => this.#abort(key, UploadId) })),
    );
  }

  async #begin(key: string): Promise<string> {
    const action = this.dialect.service === 'oss' ? 'InitiateMultipartUpload' : 'CreateMultipartUpload';
    const headers = { 'content-type': 'application/octet-stream' };
    const request: Request = { action, method: 'POST', key, query: { uploads: '' }, headers };
    return (await this.ask(request, /MultipartUpload/, z.object({ UploadId: z.string().min(1) }))).UploadId;
  }

  async #complete(key: string, uploadId: string, Part: object[], size: number): Promise<void> {
    const request: Request = {
      action: 'CompleteMultipartUpload',
      method: 'POST',
      key,
      query: { uploadId },
      body: { CompleteMultipartUpload: { Part } },
      silenceMs: COMPLETION_MS,
    };
    try {
      await this.ask(request, /^CompleteMultipartUpload/, z.object({}));
    } catch (error) {
      // An attempt whose reply was lost may have ended the upload.
      const objects = faultOf(error) === 'missing' ? await this.list(key.replace(/[^/]*$/, '')) : [];
      if (!objects.some(({ name, bytes }) => name === key && bytes === size)) throw error;
    }
  }

  #abort(key: string, uploadId: string): Promise<void> {
    return this.send({ action: 'AbortMultipartUpload', method: 'DELETE', key, query: { uploadId } });
  }
}
