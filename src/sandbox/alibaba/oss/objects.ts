// OSS's objects, their versions, and multipart uploads.
import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { Reply } from '../../cloud.ts';
import { contentReply } from '../../ranges.ts';
import { refuse } from '../inputs.ts';
import type { Doc, Row } from '../ledger.ts';
import { addRow, bucketOf, type Call, documentIn, DONE, GONE, listed, type Operation, pageOf, xml } from './call.ts';

const SMALLEST_PART = 100 * 1024;
const completionShape = z.strictObject({ Part: z.array(z.strictObject({ PartNumber: z.string(), ETag: z.string() })) });

const etagOf = (content: Buffer): string => `"${createHash('md5').update(content).digest('hex').toUpperCase()}"`;
const tagged = (content: Buffer): Reply => ({ ...DONE, headers: { etag: etagOf(content) } });
const isMarker = ({ inner }: Row): boolean => inner.content === undefined;
const ofKey = (call: Call, kind: string): Row[] => listed(call, kind).filter(({ doc }) => doc.Key === call.key);

/** With no content, a delete marker. Without versioning it takes the place of the version `null`. */
function store(call: Call, content?: Buffer): void {
  const { Versioning } = bucketOf(call).doc;
  const isVersioned = Versioning === 'Enabled';
  const replaced = isVersioned ? undefined : ofKey(call, 'object').find(({ doc }) => doc.VersionId === 'null');
  if (replaced) call.ledger.remove(replaced);
  if (!content && !Versioning) return;
  addRow(call, 'object', (id) => ({
    doc: {
      Key: call.key,
      VersionId: isVersioned ? id : 'null',
      ...(content && { Size: content.length, ETag: etagOf(content) }),
    },
    inner: { content: content?.toString('base64') },
  }));
}

const uploadOf = (call: Call): Row =>
  ofKey(call, 'upload').find(({ doc }) => doc.UploadId === call.query.get('uploadId')) ??
  refuse('NoSuchUpload', 'The specified upload does not exist.', 404);

const docsOf = (rows: readonly Row[]): Doc[] => rows.map(({ doc }) => doc);

export const OBJECTS: Record<string, Operation> = {
  PutObject(call) {
    store(call, call.request.body);
    return tagged(call.request.body);
  },
  GetObject(call) {
    const [latest] = ofKey(call, 'object');
    if (!latest || isMarker(latest)) refuse('NoSuchKey', 'The specified key does not exist.', 404);
    const etag = String(latest.doc.ETag);
    if ((call.request.headers['if-match'] ?? etag) !== etag) refuse('PreconditionFailed', 'The ETag differs.', 412);
    return contentReply(call.request, String(latest.inner.content), { etag });
  },
  DeleteObject(call) {
    const id = call.query.get('versionId');
    const version = ofKey(call, 'object').find(({ doc }) => doc.VersionId === id);
    if (id === null) store(call);
    else if (version) call.ledger.remove(version);
    return GONE;
  },
  ListObjectsV2(call) {
    const [{ length }, delimiter] = [call.query.get('prefix') ?? '', call.query.get('delimiter')];
    const present = listed(call, 'object').filter(
      (row, at, all) => all[at - 1]?.doc.Key !== row.doc.Key && !isMarker(row),
    );
    const { page, last } = pageOf(call, present, { size: 'max-keys', usual: 100, markers: ['continuation-token'] });
    const folderOf = ({ Key }: Doc): string =>
      delimiter ? String(Key).slice(0, String(Key).indexOf(delimiter, length) + 1) : '';
    const Contents = docsOf(page)
      .filter((doc) => !folderOf(doc))
      .map(({ VersionId: _id, ...doc }) => doc);
    const CommonPrefixes = [...new Set(docsOf(page).map(folderOf))].filter(Boolean).map((Prefix) => ({ Prefix }));
    return xml({
      ListBucketResult: { IsTruncated: !!last, NextContinuationToken: last?.Key, Contents, CommonPrefixes },
    });
  },
  ListObjectVersions(call) {
    const paging = { size: 'max-keys', usual: 100 };
    const { page, last } = pageOf(call, listed(call, 'object'), {
      ...paging,
      markers: ['key-marker', 'version-id-marker'],
    });
    const next = { IsTruncated: !!last, NextKeyMarker: last?.Key, NextVersionIdMarker: last?.VersionId };
    const [DeleteMarker, Version] = [page.filter(isMarker), page.filter((row) => !isMarker(row))].map(docsOf);
    return xml({ ListVersionsResult: { ...next, DeleteMarker, Version } });
  },
  InitiateMultipartUpload(call) {
    bucketOf(call);
    const { doc } = addRow(call, 'upload', (UploadId) => ({ doc: { Key: call.key, UploadId }, inner: {} }));
    return xml({ InitiateMultipartUploadResult: { Bucket: call.bucket, ...doc } });
  },
  UploadPart(call) {
    const number = Number(call.query.get('partNumber'));
    if (!(number >= 1 && number <= 10_000)) refuse('InvalidArgument', 'The part number must be from 1 to 10000.');
    uploadOf(call).inner[number] = call.request.body.toString('base64');
    return tagged(call.request.body);
  },
  CompleteMultipartUpload(call) {
    const upload = uploadOf(call);
    const parts = documentIn(call, 'CompleteMultipartUpload', completionShape).Part.map(
      ({ PartNumber, ETag }, at, all) => {
        const part = Buffer.from(String(upload.inner[PartNumber] ?? ''), 'base64');
        if (etagOf(part) !== ETag) refuse('InvalidPart', 'One of the specified parts could not be found.');
        if (Number(all[at - 1]?.PartNumber) >= Number(PartNumber))
          refuse('InvalidPartOrder', 'The parts are not in order.');
        if (at < all.length - 1 && part.length < SMALLEST_PART) refuse('EntityTooSmall', 'A part is too small.');
        return part;
      },
    );
    call.ledger.remove(upload);
    store(call, Buffer.concat(parts));
    return xml({ CompleteMultipartUploadResult: { Bucket: call.bucket, Key: call.key } });
  },
  AbortMultipartUpload(call) {
    call.ledger.remove(uploadOf(call));
    return GONE;
  },
  ListMultipartUploads(call) {
    const paging = { size: 'max-uploads', usual: 1000 };
    const { page, last } = pageOf(call, listed(call, 'upload'), {
      ...paging,
      markers: ['key-marker', 'upload-id-marker'],
    });
    const next = { IsTruncated: !!last, NextKeyMarker: last?.Key, NextUploadIdMarker: last?.UploadId };
    return xml({ ListMultipartUploadsResult: { ...next, Upload: docsOf(page) } });
  },
};
