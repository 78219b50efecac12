import { expect, test } from 'vitest';
import { ossEndpoint } from '../../src/clouds/alibaba/api/oss.ts';
import { openFleet } from '../../src/clouds/alibaba/fleet.ts';
import { describeBuckets } from '../contract/buckets.ts';
import { plan, policy } from '../contract/commands.ts';
import { openBench } from '../contract/runs.ts';
import { alibabaAdapter } from '../support/rig/alibaba.ts';
import { type AlibabaAccount, type Json, REGION } from './account.ts';
import { alibabaHarness, alibabaSpec } from './harness.ts';
import { oss } from './oss.ts';
import { allows } from './ram.ts';

const regionOf = (bucket: string): string => (bucket.startsWith('keelson-') ? REGION : 'eu-central-1');
const call = ({ directEnv }: AlibabaAccount, method: string, bucket: string, rest: string, body?: string) =>
  oss(directEnv, regionOf(bucket), method, `${bucket}/${rest}`, body);
const setVersioning = (account: AlibabaAccount, bucket: string, status: string) =>
  call(
    account,
    'PUT',
    bucket,
    '?versioning',
    `<VersioningConfiguration><Status>${status}</Status></VersioningConfiguration>`,
  );

async function contentsOf(account: AlibabaAccount, bucket: string): Promise<Json[]> {
  const { object, upload } = await account.inventory();
  return Object.entries({ ...object, ...upload }).flatMap(([id, item]) => (id.startsWith(`${bucket}/`) ? [item] : []));
}

describeBuckets('Alibaba Cloud', alibabaHarness, {
  scheme: 'oss',
  service: 'oss',
  adapter: alibabaAdapter,
  openFleet,
  describe: async (account, bucket) => (await account.inventory()).bucket[`bucket/${bucket}`],
  safe: {
    Versioning: 'Enabled',
    AccessControlList: { Grant: 'private' },
    ServerSideEncryptionRule: { SSEAlgorithm: 'AES256' },
    Lifecycle: {
      Rule: [{ NoncurrentVersionExpiration: { NoncurrentDays: '7' }, AbortMultipartUpload: { Days: '1' } }],
    },
    Tags: expect.arrayContaining([{ Key: 'keelson-cluster', Value: 'shop' }]),
  },
  async makeBucket(account, bucket) {
    await call(account, 'PUT', bucket, '');
    await setVersioning(account, bucket, 'Enabled');
  },
  put: (account, bucket, key, text) => call(account, 'PUT', bucket, key, text),
  get: (account, bucket, key) => call(account, 'GET', bucket, encodeURI(key)),
  beginUpload: (account, bucket, key) => call(account, 'POST', bucket, `${key}?uploads`),
  keys: async (account, bucket) => (await contentsOf(account, bucket)).map(({ Key }) => Key),
  async empty(account, bucket) {
    for (const { Key, VersionId } of await contentsOf(account, bucket))
      await call(account, 'DELETE', bucket, `${Key}?versionId=${VersionId}`);
  },
  stopVersioning: (account, bucket) => setVersioning(account, bucket, 'Suspended'),
});

test('a wrong clock is corrected by the refusal', async () => {
  const { account, options } = await openBench(alibabaHarness);
  await call(account, 'PUT', 'ours', '');
  account.advance(3_600_000);
  await plan(alibabaSpec('shop', { backups: { bucket: 'ours' } }), options);
  expect(
    account.calls
      .filter(({ service }) => service === 'oss')
      .map(({ status }) => status)
      .slice(0, 3),
  ).toEqual([403, 403, 200]);
});

test('the steward can neither read a backup nor purge a version', async () => {
  const { document } = await policy(alibabaSpec('shop', { backups: {} }), 'steward');
  const arn = `acs:oss:${REGION}:1:keelson-shop-abcdefghij/one`;
  const actions = ['GetObject', 'PutObject', 'DeleteObject', 'DeleteObjectVersion'];
  expect(actions.filter((action) => allows(document, `oss:${action}`, [{ arn }]))).toEqual([
    'PutObject',
    'DeleteObject',
  ]);
});

test.each([
  [{}, 'eu-central-1', 'ours.oss-eu-central-1-internal.aliyuncs.com'],
  [{}, 'cn-hangzhou', 'ours.oss-eu-central-1.aliyuncs.com'],
  [{}, undefined, 'ours.oss-eu-central-1.aliyuncs.com'],
  [{ HTTPS_PROXY: 'http://proxy.example' }, 'eu-central-1', 'ours.oss-eu-central-1.aliyuncs.com'],
])('with %o, a caller in %s finds a bucket at %s', (env, callerIsIn, host) => {
  expect(ossEndpoint(env, 'ours', 'eu-central-1', callerIsIn).host).toBe(host);
});
