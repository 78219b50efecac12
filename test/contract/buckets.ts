// Buckets, against any cloud that has them. The suites of the promises and of crashes cover the cluster's own too.
import { randomBytes } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import { PART_BYTES } from '../../src/clouds/kit/buckets/streams.ts';
import { type Fleet, type FleetConnection, METADATA_VARIABLE } from '../../src/clouds/kit/fleet.ts';
import type { Cloud } from '../../src/clouds/provider.ts';
import { providerOf } from '../../src/clouds/registry.ts';
import type { ObjectStore } from '../../src/engine/objects.ts';
import { QUICK_GARBLES } from '../../src/sandbox/garbles.ts';
import { driveSite } from '../alibaba/site.ts';
import { forwardProxy } from '../support/forward-proxy.ts';
import { listen } from '../support/proxy/server.ts';
import type { CloudAdapter } from '../support/rig/world.ts';
import type { Account, Call } from './account.ts';
import { apply, type ClusterInput, destroy, list, plan, planDestroy, status, validateSpec } from './commands.ts';
import type { Harness } from './harness.ts';
import { connectionWith, contentOf, digestOf, FOLDER, inPieces, type Shelf, testObjectStore } from './objects.ts';
import { expectPermitted } from './permissions.ts';
import { type Bench, crash, failureOf, openBench } from './runs.ts';

/** A cloud's object storage, through a client that is not Keelson's. */
export interface Storage<A extends Account> {
  scheme: string;
  /** In the log of calls. */
  service: string;
  /** A versioned bucket, in another region than the cluster's. */
  makeBucket(account: A, name: string): Promise<unknown>;
  put(account: A, bucket: string, key: string, text: string): Promise<unknown>;
  get(account: A, bucket: string, key: string): Promise<Buffer>;
  beginUpload(account: A, bucket: string, key: string): Promise<unknown>;
  /** The keys of all versions, delete markers and unfinished uploads. */
  keys(account: A, bucket: string): Promise<string[]>;
  /** The cloud's own record of it. */
  describe(account: A, bucket: string): Promise<unknown>;
  /** What that has for a private, encrypted and versioned bucket whose old versions expire. */
  safe: object;
  /** Removes every version. */
  empty(account: A, bucket: string): Promise<unknown>;
  stopVersioning(account: A, bucket: string): Promise<unknown>;
  adapter(account: A): CloudAdapter;
  openFleet(connection: FleetConnection): Fleet;
}

const withBackups = (cluster: ClusterInput, backups: ClusterInput['spec']['backups']): ClusterInput => ({
  ...cluster,
  spec: { ...cluster.spec, backups },
});
const freshName = (): string => `lent-${randomBytes(6).toString('hex')}`;
const bucketIn = ({ url }: ObjectStore): string => new URL(url).host;

export function describeBuckets<A extends Account>(cloud: string, harness: Harness<A>, storage: Storage<A>): void {
  const isStorage = ({ service }: Call): boolean => service === storage.service;

  async function signIn(account: A, env = {}): Promise<Cloud> {
    const connection = connectionWith({ ...account.env, ...env });
    const block = validateSpec(harness.spec('shop', account)).spec.cloud;
    const connected = await (await providerOf(block)).connect({ cloud: block, ...connection });
    onTestFinished(() => connected.close());
    return connected;
  }

  const storeAt = async (account: A, url: string, env = {}): Promise<ObjectStore> =>
    (await signIn(account, env)).objects(url);

  async function openShelf(): Promise<Shelf & { account: A }> {
    const { account } = await openBench(harness);
    const bucket = freshName();
    await storage.makeBucket(account, bucket);
    return {
      account,
      store: await storeAt(account, `${storage.scheme}://${bucket}/${FOLDER}`),
      absent: await storeAt(account, `${storage.scheme}://${freshName()}/${FOLDER}`),
      put: (key, text) => storage.put(account, bucket, key, text),
      get: (key) => storage.get(account, bucket, key),
      keys: () => storage.keys(account, bucket),
    };
  }

  /** The store as the steward has it, signed in as its machine; with `url`, at another place. */
  async function stewardsStore(bench: Bench<A>, spec: ClusterInput, url?: string): Promise<ObjectStore | undefined> {
    const adapter = storage.adapter(bench.account);
    const view = await driveSite(spec, bench.options).view();
    const { nodeName } = view.machines.find(({ role }) => role === 'control-plane');
    const host = (await adapter.observe()).machines.find((machine) => machine.nodeName === nodeName);
    const metadata = await listen(
      async ({ method, url: path, headers }) => ({
        headers: {},
        body: '',
        ...(await adapter.metadata({ method, path, headers }, host, false)),
      }),
      console.error,
    );
    onTestFinished(() => metadata.close());
    const connection = connectionWith({ ...adapter.machineEnv, [METADATA_VARIABLE]: metadata.url });
    const settings = {
      ...JSON.parse(JSON.stringify(view.drivers.fleet)),
      ...(url && { backups: { url, isOwn: false } }),
    };
    return storage.openFleet({ cluster: await bench.identify(spec), settings, ...connection }).backups;
  }

  /** Leaves an object, an old version and an unfinished upload. */
  async function fill(account: A, store: ObjectStore): Promise<void> {
    for (const name of ['pruned', 'kept']) await store.write(name, inPieces(name));
    await store.remove('pruned');
    expect(await store.list()).toEqual([{ name: 'kept', bytes: 4 }]);
    await storage.beginUpload(account, bucketIn(store), `${new URL(store.url).pathname.slice(1)}unfinished`);
  }

  describe(`the object store of ${cloud}`, () => {
    testObjectStore(openShelf);

    test('paging, throttling and a proxy change nothing', async () => {
      const { account, store: direct } = await openShelf();
      const proxy = await forwardProxy();
      const store = await storeAt(account, direct.url, { HTTP_PROXY: proxy.url });
      account.setFaults({ pageSize: 1, throttle: { share: 0.3, seed: 3 } });
      for (const name of ['a', 'b', 'c']) await store.write(name, inPieces(name));
      expect((await store.list()).map(({ name }) => name)).toEqual(['a', 'b', 'c']);
      expect(String(await contentOf(store, 'b'))).toBe('b');
      expect(proxy.requests.filter((url) => url.includes(bucketIn(store)))).toHaveLength(
        account.calls.filter(isStorage).length,
      );
    });

    test('an upload survives the loss of each of its replies, and a download the loss of its connection', async () => {
      const { account, store, get } = await openShelf();
      const content = randomBytes(PART_BYTES + 300_000);
      // The first call finds the bucket's region.
      await store.list();
      const start = account.calls.length;
      await store.write('whole', inPieces(content));
      const writes = account.calls.length - start;
      expect(writes).toBeGreaterThanOrEqual(3);
      for (let nth = 1; nth <= writes; nth++) {
        account.setFaults({ write: { nth, mode: 'lost-reply' } });
        await store.write(`lost-${nth}`, inPieces(content));
        expect(digestOf(await get(`${FOLDER}lost-${nth}`))).toBe(digestOf(content));
      }
      let reads = 0;
      account.setFaults({ garble: () => (++reads <= 2 ? 'broken' : undefined) });
      expect(digestOf(await contentOf(store, 'whole'))).toBe(digestOf(content));
      expect(reads).toBe(3);
    });

    test("a reply that is not the store's is neither an empty listing, nor an object, nor a write", async () => {
      const { account, store } = await openShelf();
      await store.write('one', inPieces('the content'));
      for (const garble of QUICK_GARBLES) {
        account.setFaults({ garble: (call) => (isStorage(call) ? garble : undefined) });
        for (const work of [() => store.list(), () => contentOf(store, 'one'), () => store.write('two', inPieces('2'))])
          expect((await failureOf(work(), `${garble} ${work}`)).code, `${garble} ${work}`).toBe('unavailable');
      }
    });
  });

  describe(`backups on ${cloud}`, () => {
    test('the own bucket comes with no new machine, is kept safe, and outlasts the field until destroy', async () => {
      const bench = await openBench(harness);
      const { account, options, writesOf, empty } = bench;
      const plain = harness.spec('shop', account);
      const spec = withBackups(plain, {});
      await apply(plain, options);
      const { warnings } = await plan(plain, options);
      await planDestroy(plain, options);
      expect(account.calls.filter(isStorage)).toEqual([]);
      expect(await stewardsStore(bench, plain)).toBeUndefined();
      const machines = async () => (await status(spec, options)).pools.flatMap((pool) => pool.machines);
      const before = await machines();

      account.setFaults({ pageSize: 1, staleMs: 300, throttle: { share: 0.2, seed: 7 } });
      await apply(spec, options);
      expect(await writesOf(() => apply(spec, options))).toEqual([]);
      account.setFaults({});
      const store = await stewardsStore(bench, spec);
      const { id } = await bench.identify(spec);
      expect(store.url).toBe(`${storage.scheme}://keelson-shop-${id}/`);
      const bucket = bucketIn(store);
      expect(await storage.describe(account, bucket)).toMatchObject(storage.safe);
      await fill(account, store);

      await storage.stopVersioning(account, bucket);
      expect((await apply(spec, options)).changes).toMatchObject([{ kind: 'bucket', fields: [{ path: 'versioned' }] }]);
      await apply({ ...spec, spec: { ...spec.spec, tags: { team: 'passing' } } }, options);
      expect(JSON.stringify(await storage.describe(account, bucket))).toContain('passing');
      await apply(spec, options);
      expect(JSON.stringify(await storage.describe(account, bucket))).not.toContain('passing');

      const held = await storage.keys(account, bucket);
      expect(held).toContain('pruned');
      await apply(plain, options);
      expect(await storage.keys(account, bucket)).toEqual(held);
      expect(await plan(plain, options)).toMatchObject({ changes: [], warnings });
      expect(await machines()).toEqual(before);
      expect((await failureOf(store.write('late', inPieces('late')))).code).toBe('forbidden');

      expect((await writesOf(() => apply(spec, options))).filter(isStorage)).toEqual([]);
      expect(await store.list()).toEqual([{ name: 'kept', bytes: 4 }]);
      await apply(plain, options);

      // It goes by the record, which has no backups now.
      account.setFaults({ pageSize: 1 });
      await destroy(spec, { ...options, backups: 'delete' });
      expect(await account.inventory()).toEqual(empty);
    });

    test("runs that are killed at the bucket's writes finish, also with no record, and a bucket alone is no cluster", async () => {
      const bench = await openBench(harness);
      const { account, options, empty } = bench;
      const spec = withBackups(harness.spec('shop', account), {});
      let kills = 0;
      while (await crash(bench, { write: { when: isStorage, mode: 'after' } }, (given) => apply(spec, given))) kills++;
      expect(kills).toBeGreaterThan(0);
      const [cluster, store] = [await bench.identify(spec), await stewardsStore(bench, spec)];
      expect(await storage.describe(account, bucketIn(store))).toMatchObject(storage.safe);
      await fill(account, store);
      const theirs = 'eu/other-abcdefghij/backup';
      await storage.put(account, bucketIn(store), theirs, 'theirs');

      await harness.loseRecord(account, cluster);
      const run = (given) => destroy(spec, { ...given, backups: 'delete' });
      expect(await crash(bench, { write: { when: isStorage, mode: 'after' } }, run)).toBeDefined();
      expect(await failureOf(run(options))).toMatchObject({
        code: 'dependency',
        message: expect.stringContaining('eu/other-abcdefghij/'),
      });
      expect(await storage.keys(account, bucketIn(store))).toEqual([theirs]);
      expect(await (await signIn(account)).taggedClusters()).toEqual([]);

      await storage.empty(account, bucketIn(store));
      await run(options);
      expect(await list(spec, options)).toEqual([]);
      expect(await account.inventory()).toEqual(empty);
    });

    test('a borrowed bucket is checked before any write, and only the prefix in it is ever touched', async () => {
      const bench = await openBench(harness);
      const { account, options, writesOf } = bench;
      const bucket = freshName();
      const spec = withBackups(harness.spec('shop', account), { bucket: `${storage.scheme}://${bucket}/team` });
      const refused = async (why: string) =>
        expect(await failureOf(apply(spec, options))).toMatchObject({
          code: 'refused',
          message: expect.stringMatching(`^spec.backups.bucket: .*${bucket} ${why}`),
        });
      await refused('does not exist');
      await storage.makeBucket(account, bucket);
      for (const as of ['forbidden', 'unavailable'] as const) {
        account.setFaults({ refuse: { as, when: isStorage } });
        await refused('cannot be listed');
      }
      account.setFaults({});
      expect(account.calls.filter(({ write }) => write)).toEqual([]);
      for (const key of ['theirs', 'team/theirs', 'team/shop-abcdefghij/theirs'])
        await storage.put(account, bucket, key, key);
      const before = await account.inventory();

      expect((await writesOf(() => apply(spec, options))).filter(isStorage)).toEqual([]);
      expect(await writesOf(() => apply(spec, options))).toEqual([]);
      await expectPermitted(account.calls, spec, 'apply');
      account.setFaults({ refuse: { as: 'forbidden', when: isStorage } });
      expect((await plan(spec, options)).warnings).toContainEqual(expect.stringContaining('cannot be listed'));
      account.setFaults({});

      const store = await stewardsStore(bench, spec);
      expect(store.url).toBe(`${storage.scheme}://${bucket}/team/shop-${(await bench.identify(spec)).id}/`);
      await fill(account, store);
      await store.write('large', inPieces(randomBytes(PART_BYTES + 1)));
      const outside = await stewardsStore(bench, spec, `${storage.scheme}://${bucket}/team/shop-abcdefghij/`);
      for (const work of [() => outside.remove('theirs'), () => outside.write('mine', inPieces('mine'))])
        expect((await failureOf(work())).code).toBe('forbidden');

      const start = account.calls.length;
      await destroy(spec, { ...options, backups: 'delete' });
      await expectPermitted(account.calls.slice(start), spec, 'apply');
      expect(await account.inventory()).toEqual(before);
    });
  });
}
