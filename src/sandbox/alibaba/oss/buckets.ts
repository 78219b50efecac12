// OSS's buckets. Their rules for expiry are kept but never run.
import * as z from 'zod';
import { ACCOUNT_ID } from '../context.ts';
import { refuse } from '../inputs.ts';
import { addRow, bucketId, bucketOf, type Call, documentIn, DONE, GONE, type Operation, xml } from './call.ts';

const MOST_TAGS = 20;
const days = z.string().regex(/^[1-9]\d*$/);
const ruleShape = z.strictObject({
  ID: z.string().optional(),
  Prefix: z.string(),
  Status: z.enum(['Enabled', 'Disabled']),
  Expiration: z.strictObject({ Days: days.optional(), ExpiredObjectDeleteMarker: z.string().optional() }).optional(),
  AbortMultipartUpload: z.strictObject({ Days: days }).optional(),
  NoncurrentVersionExpiration: z.strictObject({ NoncurrentDays: days }).optional(),
});
const tagShape = z.strictObject({ Key: z.string().min(1).max(64), Value: z.string().max(128) });

function aclIn({ request }: Call, usual?: string): { Grant: string } {
  const Grant = String(request.headers['x-oss-acl'] ?? usual);
  if (!/^(private|public-read(-write)?)$/.test(Grant)) refuse('InvalidArgument', 'The ACL is not valid.');
  return { Grant };
}

const setting =
  (field: string, read: (call: Call) => unknown): Operation =>
  (call) => {
    bucketOf(call).doc[field] = read(call);
    return DONE;
  };

export const BUCKETS: Record<string, Operation> = {
  PutBucket(call) {
    const { ledger, bucket: Name, region } = call;
    if (!/^[a-z0-9][a-z0-9-]{1,61}[a-z0-9]$/.test(Name)) refuse('InvalidBucketName', 'The bucket name is not valid.');
    if (ledger.get(bucketId(Name))) refuse('BucketAlreadyExists', 'The requested bucket name is not available.', 409);
    const doc = {
      Name,
      Location: `oss-${region}`,
      Owner: { ID: ACCOUNT_ID, DisplayName: ACCOUNT_ID },
      AccessControlList: aclIn(call, 'private'),
      ServerSideEncryptionRule: { SSEAlgorithm: 'None' },
    };
    addRow(call, 'bucket', () => ({ doc, inner: {} }));
    return DONE;
  },
  DeleteBucket(call) {
    const bucket = bucketOf(call);
    if (call.ledger.partsOf(bucket.id).length > 0) refuse('BucketNotEmpty', 'The bucket is not empty.', 409);
    call.ledger.remove(bucket);
    return GONE;
  },
  GetBucketInfo(call) {
    const { Lifecycle: _rules, ...Bucket } = bucketOf(call).doc;
    return xml({ BucketInfo: { Bucket } });
  },
  PutBucketAcl: setting('AccessControlList', aclIn),
  PutBucketVersioning: setting(
    'Versioning',
    (call) =>
      documentIn(call, 'VersioningConfiguration', z.strictObject({ Status: z.enum(['Enabled', 'Suspended']) })).Status,
  ),
  PutBucketEncryption: setting('ServerSideEncryptionRule', (call) => {
    const rule = z.strictObject({ SSEAlgorithm: z.enum(['AES256', 'KMS', 'SM4']) });
    const shape = z.strictObject({ ApplyServerSideEncryptionByDefault: rule });
    return documentIn(call, 'ServerSideEncryptionRule', shape).ApplyServerSideEncryptionByDefault;
  }),
  PutBucketLifecycle: setting('Lifecycle', (call) =>
    documentIn(call, 'LifecycleConfiguration', z.strictObject({ Rule: z.array(ruleShape) })),
  ),
  GetBucketLifecycle: (call) =>
    xml({
      LifecycleConfiguration:
        bucketOf(call).doc.Lifecycle ?? refuse('NoSuchLifecycle', 'No Row found in Lifecycle Table.', 404),
    }),
  PutBucketTags(call) {
    const shape = z.strictObject({ TagSet: z.strictObject({ Tag: z.array(tagShape).max(MOST_TAGS) }) });
    const tags = Object.fromEntries(
      documentIn(call, 'Tagging', shape).TagSet.Tag.map(({ Key, Value }) => [Key, Value]),
    );
    call.ledger.change(bucketOf(call), { tags });
    return DONE;
  },
  GetBucketTags: (call) =>
    xml({ Tagging: { TagSet: { Tag: Object.entries(bucketOf(call).tags).map(([Key, Value]) => ({ Key, Value })) } } }),
};
