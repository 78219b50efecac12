import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { s3Endpoint } from '../../src/clouds/aws/api/s3.ts';
import { openFleet } from '../../src/clouds/aws/fleet.ts';
import { describeBuckets } from '../contract/buckets.ts';
import { apply, policy } from '../contract/commands.ts';
import { failureOf, openBench } from '../contract/runs.ts';
import type { AwsAccount } from '../support/aws/account.ts';
import { s3Client } from '../support/aws/clients.ts';
import { denied } from '../support/aws/iam/evaluate.ts';
import { awsAdapter } from '../support/rig/aws.ts';
import { awsHarness, awsSpec } from './harness.ts';

const ELSEWHERE = 'eu-west-1';
const describe = async (account: AwsAccount, bucket: string) => (await account.inventory()).s3_buckets[bucket];
const setVersioning = ({ direct }: AwsAccount, Bucket: string, Status: 'Enabled' | 'Suspended') =>
  direct.s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status } });

describeBuckets('AWS', awsHarness, {
  scheme: 's3',
  service: 's3',
  adapter: awsAdapter,
  openFleet,
  describe,
  safe: {
    Versioning: 'Enabled',
    PublicAccessBlock: { BlockPublicAcls: true, BlockPublicPolicy: true },
    Encryption: { Rules: [{ ApplyServerSideEncryptionByDefault: { SSEAlgorithm: 'AES256' } }] },
    Lifecycle: [
      {
        NoncurrentVersionExpiration: { NoncurrentDays: 7 },
        AbortIncompleteMultipartUpload: { DaysAfterInitiation: 1 },
      },
    ],
    Tags: { 'keelson-cluster': 'shop' },
  },
  async makeBucket(account, Bucket) {
    const s3 = s3Client(account.directEnv.AWS_ENDPOINT_URL, ELSEWHERE);
    await s3.createBucket({ Bucket, CreateBucketConfiguration: { LocationConstraint: ELSEWHERE } });
    await setVersioning(account, Bucket, 'Enabled');
  },
  put: ({ direct }, Bucket, Key, Body) => direct.s3.putObject({ Bucket, Key, Body }),
  get: async ({ direct }, Bucket, Key) => buffer((await direct.s3.getObject({ Bucket, Key })).Body),
  beginUpload: ({ direct }, Bucket, Key) => direct.s3.createMultipartUpload({ Bucket, Key }),
  async keys(account, bucket) {
    const { Versions, DeleteMarkers, Uploads } = await describe(account, bucket);
    return [...Versions, ...DeleteMarkers, ...Uploads].map((entry) => entry.split(' ')[0]);
  },
  async empty({ direct: { s3 } }, Bucket) {
    for (const { Key, VersionId } of (await s3.listObjectVersions({ Bucket })).Versions)
      await s3.deleteObject({ Bucket, Key, VersionId });
  },
  stopVersioning: (account, bucket) => setVersioning(account, bucket, 'Suspended'),
});

test("another account's bucket with the name of the cluster's own is not used", async () => {
  const [{ account, options, identify, writesOf }, other] = [await openBench(awsHarness), await openBench(awsHarness)];
  await apply(awsHarness.spec('shop', account), options);
  const spec = awsSpec('shop', { backups: {} });
  await other.account.direct.s3.createBucket({ Bucket: `keelson-shop-${(await identify(spec)).id}` });
  expect(await writesOf(async () => expect((await failureOf(apply(spec, options))).code).toBe('forbidden'))).toEqual(
    [],
  );
});

test('the steward can neither read a backup nor purge a version, and a plan can only list', async () => {
  const spec = awsSpec('shop', { backups: { bucket: 'ours/etcd' } });
  const resource = 'arn:aws:s3:::ours/etcd/shop-abcdefghij/one';
  const refused = async (purpose: 'steward' | 'plan' | 'apply') => {
    const needs = ['Get', 'Put', 'Delete'].map((verb) => ({ action: `s3:${verb}Object`, resource }));
    const { document } = await policy(spec, purpose);
    const verdicts = await denied([document], [...needs, { action: 's3:DeleteObjectVersion', resource }]);
    return verdicts.map((need) => need.split(' ')[0]);
  };
  expect(await refused('steward')).toEqual(['s3:GetObject', 's3:DeleteObjectVersion']);
  expect(await refused('plan')).toHaveLength(4);
  expect(await refused('apply')).toEqual([]);
});

test.each([
  [{}, 'ours', 'eu-west-1', 'https://ours.s3.eu-west-1.amazonaws.com/'],
  [{}, 'our.backups', 'us-east-1', 'https://s3.us-east-1.amazonaws.com/our.backups'],
  [{}, 'ours', 'cn-north-1', 'https://ours.s3.cn-north-1.amazonaws.com.cn/'],
  [{ AWS_USE_FIPS_ENDPOINT: 'true' }, 'ours', 'us-gov-west-1', 'https://ours.s3-fips.us-gov-west-1.amazonaws.com/'],
  [
    { AWS_ENDPOINT_URL_S3: 'https://s3.example/', AWS_ENDPOINT_URL: 'https://all.example' },
    'ours',
    '',
    'https://s3.example/ours',
  ],
])('with %o, the bucket %s in %s is at %s', (env, bucket, region, url) => {
  expect(s3Endpoint(env, bucket, region).href).toBe(url);
});
