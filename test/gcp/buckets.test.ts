import { expect, test } from 'vitest';
import { openFleet } from '../../src/clouds/gcp/fleet.ts';
import { plan, upgrade } from '../../src/index.ts';
import * as simulator from '../../src/sandbox/gcp/index.ts';
import { describeBuckets } from '../contract/buckets.ts';
import { failureOf, openBench } from '../contract/runs.ts';
import { type Life, readFixture } from '../released/fixtures.ts';
import { gcpAdapter } from '../support/rig/gcp.ts';
import { openSandboxAccount } from '../support/sandbox/account.ts';
import { type GcpAccount, PROJECT } from '../support/sandbox/gcp.ts';
import { gcpHarness } from './harness.ts';

const headers = { authorization: 'Bearer test' };
const pathOf = (bucket: string, key: string): string => `/storage/v1/b/${bucket}/o/${encodeURIComponent(key)}`;
const objectsIn = (account: GcpAccount, bucket: string) => account.all('objects', `/buckets/${bucket}/`);

async function upload({ directUrl }: GcpAccount, bucket: string, query: Record<string, string>, body?: string) {
  const url = `${directUrl}/upload/storage/v1/b/${bucket}/o?${new URLSearchParams(query)}`;
  expect((await fetch(url, { method: 'POST', headers, body })).status).toBe(200);
}

describeBuckets('GCP', gcpHarness, {
  scheme: 'gs',
  service: 'storage',
  adapter: gcpAdapter,
  openFleet,
  describe: (account, bucket) => account.send('GET', `/storage/v1/b/${bucket}`),
  safe: {
    location: 'EUROPE-WEST3',
    versioning: { enabled: true },
    iamConfiguration: { uniformBucketLevelAccess: { enabled: true }, publicAccessPrevention: 'enforced' },
    softDeletePolicy: { retentionDurationSeconds: '604800' },
    lifecycle: { rule: [{ action: { type: 'Delete' }, condition: { daysSinceNoncurrentTime: 1 } }] },
    labels: { 'keelson-cluster': 'shop' },
  },
  makeBucket: (account, name) =>
    account.send('POST', `/storage/v1/b?project=${PROJECT.split('/')[1]}`, { name, versioning: { enabled: true } }),
  put: (account, bucket, name, text) => upload(account, bucket, { uploadType: 'media', name }, text),
  async get({ directUrl }, bucket, key) {
    return Buffer.from(
      await (await fetch(`${directUrl}/download${pathOf(bucket, key)}?alt=media`, { headers })).arrayBuffer(),
    );
  },
  beginUpload: (account, bucket, name) => upload(account, bucket, { uploadType: 'resumable', name }),
  keys: async (account, bucket) => (await objectsIn(account, bucket)).map(({ name }) => name),
  async empty(account, bucket) {
    for (const { name, generation } of await objectsIn(account, bucket))
      await account.send('DELETE', `${pathOf(bucket, name)}?generation=${generation}`);
  },
  stopVersioning: (account, bucket) =>
    account.send('PATCH', `/storage/v1/b/${bucket}`, { versioning: { enabled: false } }),
});

test("a cluster of 0.1.0, whose machines' scopes allow no writing, is told to upgrade", async () => {
  const { sandbox, spec } = (readFixture('gcp') as Life).states['at-rest'];
  const { state } = JSON.parse(sandbox);
  const open = () => openSandboxAccount('gcp', { ...simulator, open: (world) => simulator.open(world, state) });
  const { account, options } = await openBench({ open });
  const backedUp = { ...spec, spec: { ...spec.spec, api: { allowedCidrs: ['0.0.0.0/0'] }, backups: {} } };
  expect(await failureOf(plan(backedUp, options))).toMatchObject({
    code: 'refused',
    message: expect.stringMatching(/^spec.backups: the access scopes of /),
    hint: expect.stringContaining('keelson upgrade'),
  });
  await upgrade(backedUp, { ...options, allowDisruption: true, lockTimeoutMs: 120_000 });
  // An emulator's machines cannot be drained, so only the template that would replace them is seen.
  const { instanceGroupManagers: groups, instanceTemplates: templates } = await account.inventory();
  const { instanceTemplate } = Object.values(groups).find(({ name }) => name.includes('control-plane'));
  const { properties } = Object.values(templates).find(({ selfLink }) => selfLink === instanceTemplate);
  expect(properties.serviceAccounts[0].scopes).toContain('https://www.googleapis.com/auth/devstorage.read_write');
});
