// The stewards of three members under a made-up clock. The bucket, the API and root are the test's.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { describe, expect, it, onTestFinished } from 'vitest';
import { newIdentity, recipientOf } from '../../src/kubernetes/backup/age.ts';
import { awaitFirstBackup } from '../../src/kubernetes/backup/first.ts';
import { listBackups, objectName } from '../../src/kubernetes/backup/names.ts';
import { sealState } from '../../src/kubernetes/backup/pack.ts';
import { withBackup } from '../../src/kubernetes/backup/read.ts';
import { decodeSnapshot } from '../../src/kubernetes/backup/snapshot.ts';
import { KubernetesApi } from '../../src/kubernetes/remote/api.ts';
import { type BackupOrders, posting } from '../../src/kubernetes/steward/backup-orders.ts';
import { backingUp } from '../../src/steward/duties/backing-up.ts';
import { rootAt } from '../../src/steward/root.ts';
import { cluster, fakeRuntime, newFacts, now, secrets } from '../kubernetes/fixtures.ts';
import { gatewayLines, MemoryStore, snapshotOf, stateWith, withHash } from './support.ts';

const [MINUTE, HOUR] = [60_000, 3_600_000];
const START = now.getTime() + 10 * MINUTE;
const identity = await newIdentity();
const recipient = await recipientOf(identity);

async function sealedAt(at: number, addon = 'first') {
  const state = stateWith(cluster, { ...secrets, backupKeys: [identity] }, { 'addon/dns': addon });
  return { at, state: (await sealState(state, recipient)).toString('base64') };
}
const sealed = await sealedAt(START);

class Scene {
  time = START;
  readonly store = new MemoryStore();
  orders: Omit<BackupOrders, 'rank'> | undefined = {
    recipient,
    sealed,
    token: 'token',
    everyMs: HOUR,
    keep: { hourly: 2, daily: 0 },
    since: START,
  };
  /** The rank of the steward that holds the Lease. */
  acting: number | undefined = 1;
  hasQuorum = true;
  posted: object | undefined;
  failure: string | undefined;
  snapshot = (_rank: number) => snapshotOf();
  /** The time and the rank of each attempt. */
  readonly attempts: string[] = [];
  readonly #stewards = [0, 1, 2].map((rank) => ({ wakesAt: START, duty: this.#dutyOf(rank) }));

  #dutyOf(rank: number) {
    const api = new KubernetesApi(async ({ method, body }) => {
      if (!this.hasQuorum) return { status: 503, text: '' };
      if (method === 'PATCH') this.failure = JSON.parse(body.data['backup-failure'])?.message;
      return { status: method === 'GET' && !this.posted ? 404 : 200, text: JSON.stringify(this.posted ?? {}) };
    });
    const snapshot = (use) => {
      this.attempts.push(`${new Date(this.time).toISOString().slice(11, 16)} by ${rank}`);
      return use('1.34.3', this.snapshot(rank));
    };
    return backingUp({
      api,
      cluster,
      root: { snapshot },
      nodeName: `member-${rank}`,
      runtime: { ...fakeRuntime(), clock: { now: () => this.time } },
      orders: async () => this.orders && { ...this.orders, rank },
      store: () => this.store,
      isActing: () => this.acting === rank,
    });
  }

  async pass(ms: number): Promise<void> {
    for (const end = this.time + ms; ; ) {
      const [next] = this.#stewards.toSorted((a, b) => a.wakesAt - b.wakesAt);
      this.time = Math.min(next.wakesAt, end);
      if (this.time === end) return;
      next.wakesAt = (await next.duty.round()) + this.time;
    }
  }

  kept = async () => (await listBackups(this.store)).map(({ createdAt }) => createdAt.slice(11, 16)).reverse();

  async newest() {
    const [{ name }] = await listBackups(this.store);
    return withBackup({ store: this.store, name }, { identities: [identity] }, async ({ manifest }) => manifest);
  }
}

const brokenOff = () => decodeSnapshot(Readable.from(gatewayLines(Buffer.from('data')).slice(0, -1)));

it('the acting steward alone takes one at once and one each hour, and the old ones go', async () => {
  const scene = new Scene();
  await scene.pass(3.5 * HOUR);
  expect(scene.attempts).toEqual(['00:10 by 1', '01:00 by 1', '02:00 by 1', '03:00 by 1']);
  // Two listings for each upload, and one for each of the other two stewards.
  expect(scene.store.calls.filter((call) => call === 'list')).toHaveLength(4 * 4);
  expect(await scene.kept()).toEqual(['02:00', '03:00']);
  expect(await scene.newest()).toMatchObject({ cluster, kubernetesVersion: '1.34.3' });
});

it('without a quorum one steward takes them, and none is removed', async () => {
  const scene = Object.assign(new Scene(), { acting: undefined, hasQuorum: false });
  await scene.pass(3.5 * HOUR);
  expect(scene.attempts).toEqual(['00:15 by 0', '01:05 by 0', '02:05 by 0', '03:05 by 0']);
  expect(await scene.kept()).toHaveLength(4);
});

it('another steps in for one that fails, which then stops trying', async () => {
  const scene = new Scene();
  scene.snapshot = (rank) => (rank === 2 ? snapshotOf() : brokenOff());
  await scene.pass(MINUTE);
  expect(scene.failure).toBe(
    "The steward on member-1 cannot take a backup: etcd's snapshot does not match its checksum",
  );
  await scene.pass(45 * MINUTE);
  expect([scene.attempts.at(-1), await scene.kept(), scene.failure]).toEqual(['00:25 by 2', ['00:25'], undefined]);
  expect(scene.attempts.length).toBeLessThan(40);
});

it('nothing is removed unless an upload has worked', async () => {
  const scene = new Scene();
  await scene.pass(HOUR);
  scene.orders.keep = { hourly: 0, daily: 0 };
  scene.snapshot = brokenOff;
  await scene.pass(HOUR);
  expect(await scene.kept()).toEqual(['00:10', '01:00']);
});

it('a failure to remove is reported, and brings no further backup', async () => {
  const scene = new Scene();
  scene.store.remove = () => Promise.reject(new Error('AccessDenied'));
  await scene.pass(2 * HOUR);
  expect([scene.attempts.length, scene.failure]).toEqual([
    3,
    expect.stringMatching(/remove old backups: AccessDenied/),
  ]);
});

it("leaves alone other clusters' backups, other objects, and what came before a restore", async () => {
  const scene = new Scene();
  const named = (time: number, id = cluster.id, reason = 'scheduled') =>
    objectName({ cluster: { ...cluster, id }, createdAt: new Date(time).toISOString(), reason });
  const others = [
    ...[1, 2, 3].flatMap((n) => [named(START - n * MINUTE), named(START + n * MINUTE, 'otherother')]),
    named(START + MINUTE, cluster.id, 'upgrade'),
    named(START + 9000 * HOUR),
    'notes.txt',
  ];
  for (const name of others) scene.store.objects.set(name, Buffer.from('theirs'));
  await scene.pass(4 * HOUR);
  expect(scene.attempts).toHaveLength(5);
  expect([...scene.store.objects.keys()]).toEqual([
    ...others,
    named(START + 170 * MINUTE),
    named(START + 230 * MINUTE),
  ]);
});

it('takes none without orders, and drops one that a restore overtakes', async () => {
  const scene = new Scene();
  scene.snapshot = async function* () {
    yield* snapshotOf();
    scene.orders = undefined;
  };
  await scene.pass(2 * HOUR);
  expect([scene.attempts, await scene.kept(), scene.failure]).toEqual([['00:10 by 1'], [], undefined]);
});

it('new orders bring a backup at once, or when its own clock has caught up with them', async () => {
  const scene = new Scene();
  await scene.pass(5 * MINUTE);
  scene.orders.sealed = await sealedAt(scene.time + 2 * MINUTE, 'second');
  await scene.pass(30 * MINUTE);
  expect(scene.attempts).toEqual(['00:10 by 1', '00:17 by 1']);
  expect((await scene.newest()).addons).toEqual({ 'addon/dns': 'second' });
});

it('takes a newer record from the cluster if the token vouches for it, and remembers it when the API is gone', async () => {
  const scene = new Scene();
  const after = async (posted: object) => {
    Object.assign(scene, { posted, hasQuorum: true });
    await scene.pass(2 * MINUTE);
    scene.hasQuorum = false;
    await scene.pass(58 * MINUTE);
    return (await scene.newest()).addons['addon/dns'];
  };
  expect(await after(posting(await sealedAt(START + 1, 'forged'), 'guess'))).toBe('first');
  expect(await after(posting(await sealedAt(START - 1, 'restored'), 'token'))).toBe('first');
  expect(await after(posting(await sealedAt(START + 1, 'newer'), 'token'))).toBe('newer');
});

describe("root's answer", () => {
  let sockets = 0;
  async function snapshotFrom(answer: string) {
    const path = join(process.env.HOME, `root-${sockets++}`);
    const server = createServer((socket) => socket.once('data', () => socket.end(answer)));
    onTestFinished(() => void server.close());
    await once(server.listen(path), 'listening');
    return rootAt(path).snapshot(async (version, parts) => {
      const all = [];
      for await (const { data } of parts) all.push(data);
      return [version, Buffer.concat(all)];
    });
  }
  const data = Buffer.from('a snapshot');

  it('has the version and the snapshot', async () => {
    const answer = ['v1.34.3', ...gatewayLines(data), 'done\n'].join('\n');
    expect(await snapshotFrom(answer)).toEqual(['1.34.3', withHash(data)]);
  });

  it.each([
    ['absent\n', 'has not joined'],
    ['', '"snapshot" to root failed'],
    ['v1.34.3\ncurl: (7) Failed to connect\n', 'gave no snapshot: curl: (7)'],
    [`v1.34.3\n${gatewayLines(data)[0]}\n`, 'does not match its checksum'],
  ])('says what went wrong (%#)', (answer, why) => expect(snapshotFrom(answer)).rejects.toThrow(why));
});

describe('the wait for the first backup', () => {
  /** The steward fails every 30 seconds until then, and a backup from before is there all along. */
  function waitWith(worksAfterMs: number) {
    const [runtime, store] = [fakeRuntime(), new MemoryStore()];
    const put = (time: number) =>
      store.objects.set(objectName({ cluster, createdAt: new Date(time).toISOString() }), Buffer.alloc(1));
    put(now.getTime() - 1000);
    const api = new KubernetesApi(async () => {
      const passed = runtime.clock.now() - now.getTime();
      if (passed > worksAfterMs) put(runtime.clock.now());
      const failure = { at: String(Math.floor(passed / 30_000)), message: 'not allowed: s3:PutObject' };
      return { status: 200, text: JSON.stringify({ data: { 'backup-failure': JSON.stringify(failure) } }) };
    });
    return awaitFirstBackup({ api, run: { runtime, facts: newFacts } }, store, now.getTime());
  }

  it('outlasts a right that is slow to count', async () => {
    expect((await waitWith(MINUTE)).createdAt).toMatch(/T00:01:0/);
  });

  it("ends with the steward's own words if it goes on failing", () =>
    expect(waitWith(3 * MINUTE)).rejects.toThrow('not allowed: s3:PutObject'));
});
