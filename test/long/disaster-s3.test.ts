// The S3 client against a real server that checks signatures, and OpenStack's use of such a store.
import { randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { s3Buckets } from '../../src/clouds/aws/api/s3.ts';
import { storeAt } from '../../src/clouds/kit/buckets/bucket.ts';
import { refuseUnusableBucket } from '../../src/clouds/kit/buckets/checks.ts';
import { PART_BYTES } from '../../src/clouds/kit/buckets/streams.ts';
import { s3Buckets as storeBuckets } from '../../src/clouds/openstack/api/s3.ts';
import { openFleet } from '../../src/clouds/openstack/fleet.ts';
import { openSite } from '../../src/clouds/openstack/site.ts';
import type { Site } from '../../src/clouds/provider.ts';
import { newLook, Observation, observe } from '../../src/engine/observation.ts';
import { validateSpec } from '../../src/index.ts';
import { connectionWith, contentOf, digestOf, FOLDER, inPieces, testObjectStore } from '../contract/objects.ts';
import { failureOf } from '../contract/runs.ts';
import { openstackSpec } from '../support/openstack/harness.ts';
import { S3_KEYS, type S3Server, startS3Server } from '../support/s3-server.ts';

let server: S3Server;
beforeAll(async () => void (server = await startS3Server()), 600_000);
afterAll(() => server?.close());

function storeIn(bucket: string, keys = S3_KEYS) {
  const access = { ...connectionWith({ AWS_ENDPOINT_URL_S3: server.url }), agents: undefined, accountId: undefined };
  return storeAt(
    s3Buckets({ ...access, region: 'us-east-1', credentials: async () => keys }),
    `s3://${bucket}/${FOLDER}`,
  );
}

async function makeBucket() {
  const { client } = server;
  const Bucket = `lent-${randomBytes(6).toString('hex')}`;
  await client.createBucket({ Bucket });
  await client.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: 'Enabled' } });
  return {
    Bucket,
    put: (Key: string, Body: string) => client.putObject({ Bucket, Key, Body }),
    get: async (Key: string) => buffer((await client.getObject({ Bucket, Key })).Body),
    async keys() {
      const { Versions = [], DeleteMarkers = [] } = await client.listObjectVersions({ Bucket });
      const { Uploads = [] } = await client.listMultipartUploads({ Bucket });
      return [...Versions, ...DeleteMarkers, ...Uploads].map(({ Key }) => Key);
    },
  };
}

describe('a real S3 server', () => {
  testObjectStore(async () => {
    const bucket = await makeBucket();
    return { ...bucket, store: storeIn(bucket.Bucket), absent: storeIn('no-such-bucket') };
  });

  test('a wrong secret is refused', async () => {
    const store = storeIn((await makeBucket()).Bucket, { ...S3_KEYS, secretAccessKey: 'another' });
    expect(await failureOf(store.list())).toMatchObject({
      code: 'unauthenticated',
      cloudCode: 'SignatureDoesNotMatch',
    });
  });

  test('a listing goes past its first page', async () => {
    const { Bucket, put } = await makeBucket();
    const names = Array.from({ length: 1005 }, (_, index) => `backup ${1000 + index}`);
    for (const name of names) await put(FOLDER + name, name);
    expect((await storeIn(Bucket).list()).map(({ name }) => name)).toEqual(names);
  });
});

test("on OpenStack the steward gets the store's keys, and only the cluster's prefix is emptied", async () => {
  const bucket = await makeBucket();
  await bucket.put('team/theirs', 'theirs');
  const cluster = { name: 'shop', id: 'abcdefghij' };
  const keys = { KEELSON_S3_ACCESS_KEY_ID: S3_KEYS.accessKeyId, KEELSON_S3_SECRET_ACCESS_KEY: S3_KEYS.secretAccessKey };
  const specAt = (name: string) =>
    validateSpec(openstackSpec('shop', { backups: { bucket: `${server.url}/${name}/team` } })).spec;
  const spec = specAt(bucket.Bucket);
  /** Signed in with an application credential. No service of OpenStack's is called. */
  const apiWith = (env: Record<string, string>) => ({
    ...connectionWith(env),
    settings: { values: { auth_url: 'https://keystone.example/v3', application_credential_secret: 'secret' } },
    identity: { user: { id: 'user' }, project: { id: 'project' }, application_credential: { id: 'own' }, catalog: [] },
    endpoints: { region: 'RegionOne' },
    has: () => false,
    remember: (_name, read) => read(),
  });
  const siteWith = (env: Record<string, string>, placement = { details: { volumeZones: [] }, zones: [] }) =>
    openSite(apiWith(env), { cluster, spec, placement, retiredTags: [], notes: [] });

  const refusalOf = (env: Record<string, string>, asked = spec) =>
    failureOf(refuseUnusableBucket(storeBuckets(apiWith(env)), { cluster, spec: asked }));
  expect((await refusalOf({})).hint).toContain('KEELSON_S3_ACCESS_KEY_ID');
  const unlisted = { ...keys, KEELSON_S3_ALLOWED_ENDPOINTS: 'https://s3.example.com' };
  expect((await refusalOf(unlisted)).hint).toContain('--allow-endpoint');
  expect((await refusalOf(keys, specAt('no-such-bucket'))).message).toContain('does not exist');

  const placement = await siteWith(keys).repairedPlacement();
  const site = siteWith(keys, placement);
  expect(await site.repairedPlacement()).toBeUndefined();
  const settingsOf = (each: Site) => each.view(new Observation()).drivers.fleet;
  const renewed = await siteWith({ ...keys, KEELSON_S3_ACCESS_KEY_ID: 'next' }, placement).repairedPlacement();
  const settings = settingsOf(site);
  expect(settingsOf(siteWith({}, renewed))).not.toEqual(settings);
  expect(settingsOf(siteWith({}, placement))).toEqual(settings);
  const { fleet: credentials, ...ofControllers } = await site.controllerCredentials();
  expect(JSON.stringify([placement, settings, ofControllers])).not.toContain(S3_KEYS.secretAccessKey);

  const { backups } = openFleet({
    ...JSON.parse(JSON.stringify({ cluster, settings, credentials })),
    ...connectionWith(),
  });
  const content = randomBytes(PART_BYTES + 1);
  for (const name of ['pruned', 'kept']) await backups.write(name, inPieces(content));
  await backups.remove('pruned');
  expect(digestOf(await contentOf(site.backups(), 'kept'))).toBe(digestOf(content));
  await server.client.createMultipartUpload({ Bucket: bucket.Bucket, Key: 'team/shop-abcdefghij/unfinished' });

  const holding = site.kinds.filter(({ holdsBackups }) => holdsBackups);
  const [{ kind, found }] = (await observe(holding, newLook(true))).all;
  expect(found.id).toBe(`${server.url}/${bucket.Bucket}/team/shop-abcdefghij/`);
  await kind.delete(found);
  expect((await observe(holding, newLook(true))).all).toEqual([]);
  expect(await bucket.keys()).toEqual(['team/theirs']);
});
