// The history of runs, on simulated GCP. The promises show on every cloud that it is tagged and erased with the record.
import { expect, test } from 'vitest';
import { History, type StoredRun } from '../../src/cluster/state/history.ts';
import { hashOf } from '../../src/base/hash.ts';
import { apply, get, history, plan } from '../../src/index.ts';
import { crash, failureOf, openBench } from '../contract/runs.ts';
import { clusterWith, gcpHarness } from './harness.ts';

const withTag = (release: string) => clusterWith({ tags: { release } });

const id = 'abcdefghij';

function memoryStore() {
  const entries = new Map<string, string>();
  const put = async (name: string, value: string) => {
    expect(value.length).toBeLessThanOrEqual(4000);
    entries.set(name, value);
  };
  const remove = async (names: readonly string[]) => names.forEach((name) => entries.delete(name));
  const store = { maxBytes: 4000, names: () => [...entries.keys()], create: put, overwrite: put, delete: remove };
  return { entries, store };
}

test('runs that change something are listed, and going back is an apply', async () => {
  const { options, writesOf } = await openBench(gcpHarness);
  const first = await apply(withTag('one'), options);
  const { digest } = await plan(withTag('two'), options);
  await apply(withTag('two'), { ...options, expect: digest });
  expect(await writesOf(() => apply(withTag('two'), options))).toEqual([]);
  await failureOf(apply(withTag('three'), { ...options, expect: digest }));

  const done = { command: 'apply', result: 'succeeded', error: null, who: expect.stringMatching(/./) };
  expect(await history(withTag('two'), options)).toMatchObject([
    { ...done, digest, revision: 2 },
    { ...done, digest: first.digest, revision: 1 },
  ]);
  const earlier = await get(withTag('two'), { ...options, revision: 1 });
  expect(earlier.spec.tags).toEqual({ release: 'one' });
  await apply(earlier, options);
  expect((await plan(withTag('one'), options)).changes).toEqual([]);
  expect(await failureOf(get(earlier, { ...options, revision: 4 }))).toMatchObject({
    hint: 'It keeps these: 1, 2, 3.',
  });
});

test('a run shows while it goes on, and then as interrupted', async () => {
  const { options } = await openBench(gcpHarness);
  const stopper = new AbortController();
  let meanwhile: ReturnType<typeof history> | undefined;
  const onEvent = (event) => {
    if (event.phase === 'infrastructure') meanwhile ??= history(withTag('one'), options).finally(() => stopper.abort());
  };
  await failureOf(apply(withTag('one'), { ...options, signal: stopper.signal, onEvent }));
  expect(await meanwhile).toMatchObject([{ result: 'running', endedAt: null, revision: 1 }]);
  expect(await history(withTag('one'), options)).toMatchObject([{ result: 'interrupted' }]);
});

test.each([
  ['the operator', 2],
  ['a person', 4],
])('of four attempts by %s that fail alike, %i stay', async (who, kept) => {
  const bench = await openBench(gcpHarness);
  const hooks = { cloud: withTag('one').spec.cloud, signedIn() {}, async built() {} };
  const options = { ...bench.options, ...(who === 'the operator' && { operator: hooks }) };
  await apply(withTag('one'), options);
  const when = ({ service, write }) => write && service === 'compute';
  bench.account.setFaults({ refuse: { when, as: 'forbidden' } });
  const digests: string[] = [];
  for (let attempt = 0; attempt < 4; attempt++) {
    digests.push((await plan(withTag('two'), options)).digest);
    await failureOf(apply(withTag('two'), options));
  }
  const runs = await history(withTag('two'), options);
  expect(runs.map(({ result }) => result)).toEqual([...Array(kept).fill('failed'), 'succeeded']);
  expect(digests[0]).not.toBe(digests[3]);
  expect([runs[0].digest, runs[kept - 1].digest]).toEqual([digests[3], digests[0]]);
  expect(runs.filter(({ startedAt, endedAt }) => endedAt < startedAt)).toEqual([]);
});

test('a run that was killed shows as such, also after the next', async () => {
  const bench = await openBench(gcpHarness);
  const run = (options) => apply(withTag('one'), options);
  await crash(bench, { write: { when: ({ service }) => service === 'compute', mode: 'after' } }, run);
  await run(bench.options);
  expect(await history(withTag('one'), bench.options)).toMatchObject([
    { result: 'succeeded', revision: 1 },
    { result: 'killed', revision: 1, endedAt: null },
  ]);
});

test('the last 50 runs and ten specs stay, in few entries', async () => {
  const { entries, store } = memoryStore();
  const shared = Array.from({ length: 200 }, (_, index) => hashOf(index));
  let most = 0;
  for (let index = 1; index <= 200; index++) {
    const stored = new History(entries, id);
    const run: StoredRun = {
      id: hashOf(index, 10),
      who: 'ann',
      host: 'a',
      command: 'apply',
      digest: hashOf(-index),
      startedAt: index,
    };
    await stored.put(run, store, {});
    await stored.add({ document: [shared, index], specVersion: 2 }, store, {}, { random: () => 0.5 } as never);
    await stored.put({ ...run, endedAt: index, error: 'unauthenticated', revision: index }, store, {});
    most = Math.max(most, entries.size);
  }
  const { runs, revisions } = new History(entries, id);
  expect(runs.map(({ revision }) => revision)).toEqual(Array.from({ length: 50 }, (_, index) => 151 + index));
  expect(revisions.map(({ number }) => number)).toEqual(Array.from({ length: 10 }, (_, index) => 191 + index));
  expect(most).toBeLessThanOrEqual(3);
  expect(new History(new Map([...entries].map(([name]) => [name, 'junk'])), id)).toMatchObject({
    runs: [],
    revisions: [],
  });
});

test('the next run deletes the specs that a killed one had replaced, and not a newer set that shows in part', async () => {
  const { entries, store } = memoryStore();
  const killed = { ...store, delete: async () => {} };
  const long = Array.from({ length: 900 }, (_, index) => hashOf(index));
  for (const document of ['one', 'two', long])
    await new History(entries, id).add({ document, specVersion: 2 }, killed, {}, { random: () => 0.5 } as never);
  entries.delete([...entries.keys()].at(-1));
  const run = { id: 'a', who: 'ann', host: 'a', command: 'apply', startedAt: 1 };
  await new History(entries, id).put(run, store, {});
  const sets = [...entries.keys()].flatMap((name) => /^specs-\w+-(\d)/.exec(name)?.[1] ?? []);
  expect([...new Set(sets)]).toEqual(['2', '3']);
  expect(new History(entries, id).revisions.map(({ document }) => document)).toEqual(['one', 'two']);
});
