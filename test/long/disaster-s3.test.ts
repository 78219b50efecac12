// The S3 client against a real server that checks signatures, and a cluster on OpenStack whose backups go there.
import { randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { s3Buckets } from '../../src/clouds/aws/api/s3.ts';
import { storeAt } from '../../src/clouds/kit/buckets/bucket.ts';
import { PART_BYTES } from '../../src/clouds/kit/buckets/streams.ts';
import { openFleet } from '../../src/clouds/openstack/fleet.ts';
import { resolveTarget } from '../../src/cluster/context/target.ts';
import { withCluster } from '../../src/cluster/state/handle.ts';
import { openSite } from '../../src/cluster/state/site.ts';
import { observe } from '../../src/engine/observation.ts';
import { apply, destroy, get, plan, status } from '../../src/index.ts';
import { connectionWith, contentOf, digestOf, FOLDER, inPieces, testObjectStore } from '../contract/objects.ts';
import { failureOf, openBench } from '../contract/runs.ts';
import { openstackHarness, openstackSpec } from '../support/openstack/harness.ts';
import { useLab } from '../support/openstack/lab.ts';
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

describe('on OpenStack', () => {
  useLab();

  test('the steward gets the keys of the store, which are nowhere else, and destroy empties only its prefix', async () => {
    const { account, options: keyless, writesOf, empty } = await openBench(openstackHarness);
    account.without.services.push('octavia');
    const keys = {
      KEELSON_S3_ACCESS_KEY_ID: S3_KEYS.accessKeyId,
      KEELSON_S3_SECRET_ACCESS_KEY: S3_KEYS.secretAccessKey,
    };
    const events: unknown[] = [];
    const options = { ...keyless, env: { ...keyless.env, ...keys }, onEvent: (event) => void events.push(event) };
    const bucket = await makeBucket();
    await bucket.put('team/theirs', 'theirs');
    const specAt = (name: string) => openstackSpec('shop', { backups: { bucket: `${server.url}/${name}/team` } });
    const spec = specAt(bucket.Bucket);
    const unlisted = { ...options, env: { ...options.env, KEELSON_S3_ALLOWED_ENDPOINTS: 'https://s3.example.com' } };
    const refused = await writesOf(async () => {
      expect((await failureOf(apply(spec, keyless))).hint).toContain('KEELSON_S3_ACCESS_KEY_ID');
      expect((await failureOf(apply(spec, unlisted))).hint).toContain('--allow-endpoint');
      expect((await failureOf(apply(specAt('no-such-bucket'), options))).message).toContain('does not exist');
    });
    expect(refused).toEqual([]);

    const outputs = [
      await apply(spec, options),
      await plan(spec, options),
      await status(spec, options),
      await get(spec, options),
    ];
    expect(await writesOf(() => apply(spec, options))).toEqual([]);
    expect((await failureOf(apply(spec, keyless))).hint).toContain('KEELSON_S3_ACCESS_KEY_ID');
    const { body, ...handedOver } = await withCluster(resolveTarget(spec), options, async (handle) => {
      const { head, body } = await handle.require();
      const cluster = { name: handle.name, id: head.id };
      const site = openSite(handle.context.cloud, cluster, body, { secrets: handle.secrets });
      const settings = site.view(await observe(site.viewKinds)).drivers.fleet;
      return JSON.parse(
        JSON.stringify({ cluster, body, settings, credentials: (await site.controllerCredentials()).fleet }),
      );
    });
    const seen = [outputs, events, body, handedOver.settings, account.calls, await account.inventory()];
    expect(JSON.stringify(seen)).not.toContain(S3_KEYS.secretAccessKey);

    const { backups } = openFleet({ ...handedOver, ...connectionWith() });
    const content = randomBytes(PART_BYTES + 1);
    for (const name of ['pruned', 'kept']) await backups.write(name, inPieces(content));
    await backups.remove('pruned');
    const folder = `team/shop-${handedOver.cluster.id}/`;
    expect([await bucket.get(`${folder}kept`), await contentOf(backups, 'kept')].map(digestOf)).toEqual(
      Array(2).fill(digestOf(content)),
    );
    await server.client.createMultipartUpload({ Bucket: bucket.Bucket, Key: `${folder}unfinished` });

    await destroy(spec, { ...options, backups: 'delete' });
    expect(await bucket.keys()).toEqual(['team/theirs']);
    expect(await account.inventory()).toEqual(empty);
  });
});
