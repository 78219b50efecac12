import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { diff } from '../../src/engine/diff.ts';
import { digestOf } from '../../src/engine/digest.ts';
import { Engine } from '../../src/engine/engine.ts';
import { CloudError } from '../../src/engine/faults.ts';
import { changedBetween, Graph } from '../../src/engine/graph.ts';
import { differences, type Kind } from '../../src/engine/resource.ts';
import { readChunks, writeChunks } from '../../src/engine/store.ts';
import { fakeRuntime, memoryStore } from './fakes.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** A cloud of two kinds, in which a resource is ready `takesMs` after it is made. */
function world(firstId = 1) {
  const items = new Map<string, { kind: string; key: string; props; readyAt: number }>();
  const log: string[] = [];
  const tokens: string[] = [];
  const lists = { net: 0, box: 0 };
  let nextId = firstId;
  const kindOf = (name: 'net' | 'box', extra: Partial<Kind> = {}): Kind => {
    const found = (id: string) => {
      const { key, props, readyAt } = items.get(id);
      return { id, key, state: props, status: Date.now() < readyAt ? ('pending' as const) : undefined };
    };
    return {
      name,
      uses: [],
      actions: { read: [], write: [] },
      async list() {
        lists[name]++;
        return [...items].filter(([, item]) => item.kind === name).map(([id]) => found(id));
      },
      diff: ({ state }, { net }) => differences(state, { net }),
      async create(props, { key, token }) {
        log.push(`create ${key}`);
        tokens.push(token);
        if (props.fails) throw new CloudError(props.fails, 'No');
        const id = `${name}-${nextId++}`;
        items.set(id, { kind: name, key, props, readyAt: Date.now() + (props.takesMs ?? 0) });
        return found(id);
      },
      update: async ({ id }, props) => void (items.get(id).props = props),
      async delete({ id, key }) {
        log.push(`delete ${key}`);
        items.delete(id);
      },
      ...extra,
    };
  };
  const [net, box] = [kindOf('net'), kindOf('box', { uses: ['net'] })];
  const engine = (kinds = [net, box], tokenSeed = 'seed') => new Engine(fakeRuntime(), { kinds, tokenSeed });
  const converge = async (graph: Graph, on = engine(), focus?: Set<string>) => {
    const outcome = on.converge(graph, await on.observe(), focus).catch((error) => error);
    await vi.runAllTimersAsync();
    return outcome;
  };
  return { items, log, tokens, lists, net, box, kindOf, engine, converge };
}

function graphOf({ net, box }, branches: Record<string, object>): Graph {
  const graph = new Graph();
  for (const [key, props] of Object.entries(branches)) {
    const parent = graph.add(net, `net-${key}`, () => props);
    graph.add(box, `box-${key}`, (ref) => ({ net: ref(parent) }));
  }
  return graph;
}

test('a step starts when its own inputs are ready, and independent branches finish before a failure', async () => {
  const cloud = world();
  const failure = await cloud.converge(
    graphOf(cloud, { slow: { takesMs: 60_000 }, broken: { fails: 'quota' }, quick: {} }),
  );
  expect(cloud.log).toEqual([
    'create net-slow',
    'create net-broken',
    'create net-quick',
    'create box-quick',
    'create box-slow',
  ]);
  expect(failure).toMatchObject({ code: 'quota', message: 'net/net-broken: No' });
});

test('a new resource prefetches before its inputs exist, and a failure there is left to its create', async () => {
  const cloud = world();
  const prefetch = vi.fn(() => Promise.reject(new CloudError('forbidden', 'No')));
  const kinds = { net: cloud.net, box: cloud.kindOf('box', { prefetch }) };
  const graph = graphOf(kinds, { a: { takesMs: 60_000 } });
  for (const _ of [1, 2])
    expect(await cloud.converge(graph, cloud.engine(Object.values(kinds)))).not.toBeInstanceOf(Error);
  expect(prefetch.mock.calls).toEqual([[{ net: '<net/net-a>' }]]);
});

test('all who wait on a kind share its polls', async () => {
  const polls = async (count: number) => {
    const cloud = world();
    await cloud.converge(
      graphOf(cloud, Object.fromEntries(Array.from({ length: count }, (_, n) => [n, { takesMs: 60_000 }]))),
    );
    expect(cloud.items.size).toBe(2 * count);
    return cloud.lists.net;
  };
  expect(await polls(50)).toBeLessThanOrEqual((await polls(1)) + 2);
});

test('additions come before removals, and users go before what they use', async () => {
  const cloud = world();
  await cloud.converge(graphOf(cloud, { old: {} }));
  cloud.log.length = 0;
  await cloud.converge(graphOf(cloud, { new: {} }));
  expect(cloud.log).toEqual(['create net-new', 'create box-new', 'delete box-old', 'delete net-old']);
});

test('a token stays the same for a retry and for the run after a crash, and changes for a resource made anew', async () => {
  const cloud = world();
  const graph = graphOf(cloud, { a: { fails: 'unclear' } });
  expect(await cloud.converge(graph)).toMatchObject({ code: 'unavailable' });
  await cloud.converge(graph);
  expect([cloud.tokens.length > 4, new Set(cloud.tokens).size]).toEqual([true, 1]);

  cloud.tokens.length = 0;
  const engine = cloud.engine();
  for (const branches of [{ a: {} }, {}, { a: {} }]) await cloud.converge(graphOf(cloud, branches), engine);
  expect(new Set(cloud.tokens).size).toBe(4);
});

test('a duplicate that may hold data is reported and stays; any other goes, and the one in use is kept', async () => {
  const cloud = world();
  const box = cloud.kindOf('box', { uses: ['net'], holdsData: true });
  const net = {
    ...cloud.net,
    list: async (look) => (await cloud.net.list(look)).map((item) => ({ ...item, inUse: item.id === 'net-1' })),
  };
  const [graph, engine] = [graphOf({ net, box }, { a: {} }), cloud.engine([net, box])];
  await cloud.converge(graph, engine);
  cloud.items.set('net-0', cloud.items.get('net-1')).set('box-9', cloud.items.get('box-2'));
  expect(diff(graph, await engine.observe()).warnings).toEqual([
    expect.stringContaining('box-9 is a second box/box-a'),
  ]);
  await cloud.converge(graph, engine);
  expect([...cloud.items.keys()]).toEqual(['net-1', 'box-2', 'box-9']);
});

test('a focused pass leaves all other drift alone', async () => {
  const cloud = world();
  const [before, after] = [graphOf(cloud, { a: {} }), graphOf(cloud, { a: {}, b: {} })];
  await cloud.converge(graphOf(cloud, { stray: {} }));
  cloud.log.length = 0;
  await cloud.converge(after, cloud.engine(), changedBetween(before, after));
  expect(cloud.log).toEqual(['create net-b', 'create box-b']);
});

test('the digest follows the changes and not the ids', async () => {
  const digestAfterLosing = async (firstId: number, key: string) => {
    const cloud = world(firstId);
    const graph = graphOf(cloud, { a: {}, b: {} });
    await cloud.converge(graphOf(cloud, { a: {}, b: {}, surplus: {} }));
    for (const item of cloud.items.values()) if (item.key === key) item.props = { net: 'elsewhere' };
    const observation = await cloud.engine().observe();
    return digestOf(diff(graph, observation).changes, observation, `cluster${firstId}`);
  };
  expect(await digestAfterLosing(1, 'box-a')).toBe(await digestAfterLosing(500, 'box-a'));
  expect(await digestAfterLosing(1, 'box-a')).not.toBe(await digestAfterLosing(1, 'box-b'));
});

test('a value larger than an entry comes back whole, or not at all', async () => {
  const entries = new Map<string, string>();
  const value = Array.from({ length: 2000 }, (_, n) => `${n ** 3} é`);
  const names = await writeChunks(memoryStore(entries), 'body', value, {});
  expect(names.length).toBeGreaterThan(10);
  expect(Math.max(...[...entries.values()].map(({ length }) => length))).toBe(1000);
  expect(readChunks(entries, 'body')).toEqual(value);
  entries.delete(names[3]);
  expect(readChunks(entries, 'body')).toBeUndefined();
});
