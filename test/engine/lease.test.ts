import { spawnSync } from 'node:child_process';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Calls } from '../../src/engine/calls.ts';
import { Lease } from '../../src/engine/lease.ts';
import { identifyProcess, type ProcessIdentity } from '../../src/engine/process.ts';
import { fakeRuntime, memoryStore } from './fakes.ts';

const ELSEWHERE = { host: 'ci-7', pid: 41, space: 'another-host' };
let entries: Map<string, string>;

beforeEach(() => {
  entries = new Map();
  vi.useFakeTimers();
});
afterEach(() => vi.useRealTimers());

function contender(who: string, process: ProcessIdentity = ELSEWHERE, localSkewMs = 0) {
  const runtime = fakeRuntime();
  runtime.clock.now = () => Date.now() + localSkewMs;
  const calls = new Calls(runtime);
  const state = { cutOff: false, stopped: undefined };
  const store = memoryStore(entries, () => {
    calls.writeGuard();
    if (state.cutOff) throw new Error('No route to the cloud');
  });
  const holder = { who, operation: 'apply', process };
  const lease = new Lease({
    runtime,
    calls,
    store,
    holder,
    now: () => Date.now(),
    stop: (why) => (state.stopped = why),
  });
  const acquire = (waitMs = 0) =>
    lease.acquire({}, waitMs).then(
      () => 'held',
      (error) => error,
    );
  return { lease, calls, state, acquire };
}

async function settled<T>(work: Promise<T>, withinMs = 1000): Promise<T> {
  await vi.advanceTimersByTimeAsync(withinMs);
  return work;
}

test('of many that start together one holds it, and the rest are told who', async () => {
  const names = ['ann', 'bo', 'cy', 'di'];
  const outcomes = await settled(Promise.all(names.map((name) => contender(name).acquire())));
  expect(outcomes.filter((outcome) => outcome === 'held')).toHaveLength(1);
  const message = expect.stringContaining(`apply by ${names[outcomes.indexOf('held')]} on ci-7 (process 41)`);
  for (const outcome of outcomes.filter((each) => each !== 'held'))
    expect(outcome).toMatchObject({ code: 'locked', message });
});

test("a living holder keeps it, whatever the other's own clock says", async () => {
  const first = contender('ann');
  await settled(first.acquire(), 10 * 60_000);
  expect(await contender('bo', ELSEWHERE, 3_600_000).acquire()).toMatchObject({ code: 'locked' });
  expect(() => first.calls.writeGuard()).not.toThrow();
});

test('a holder that is cut off stops writing at 30 s, and another takes over at 60 s with its tokens', async () => {
  const first = contender('ann');
  await first.acquire();
  first.state.cutOff = true;
  await vi.advanceTimersByTimeAsync(29_000);
  expect(() => first.calls.writeGuard()).not.toThrow();
  await vi.advanceTimersByTimeAsync(3000);
  expect(() => first.calls.writeGuard()).toThrow('stopped writing');
  expect(first.state.stopped).toMatchObject({ code: 'lease-lost' });

  await vi.advanceTimersByTimeAsync(27_000);
  expect(await contender('bo').acquire()).toMatchObject({ code: 'locked' });
  await vi.advanceTimersByTimeAsync(1000);
  const second = contender('bo');
  expect(await second.acquire()).toBe('held');
  expect([second.lease.epoch, second.lease.followsUnsettledRun]).toEqual([first.lease.epoch, true]);
});

test("a dead process's lease is taken at once on its own host, and a living one's is not", async () => {
  await contender('dead', identifyProcess(spawnSync('true').pid)).acquire();
  expect(await contender('living', identifyProcess()).acquire()).toBe('held');
  expect(await contender('third').acquire()).toMatchObject({ code: 'locked' });
});

test('runs that keep dying do not pile up entries', async () => {
  const dead = identifyProcess(spawnSync('true').pid);
  for (let run = 0; run < 20; run++) {
    expect(await contender('dead', dead).acquire()).toBe('held');
    expect(entries.size).toBeLessThanOrEqual(5);
  }
});

test('a waiting run gets it once it is freed, under a name that was never used, and with new tokens', async () => {
  const [first, second] = [contender('ann'), contender('bo')];
  await first.acquire();
  const [firstName] = entries.keys();
  const waiting = second.acquire(120_000);
  await vi.advanceTimersByTimeAsync(90_000);
  await first.lease.release({ settled: true, erase: false });
  expect(await settled(waiting, 3000)).toBe('held');
  expect([second.lease.epoch === first.lease.epoch, second.lease.followsUnsettledRun]).toEqual([false, false]);
  await second.lease.release({ settled: true, erase: false });
  expect([entries.size, entries.has(firstName)]).toEqual([1, false]);
  expect(() => second.calls.writeGuard()).toThrow();
});

test("a run that was interrupted hands its tokens to the next, and a destroyed cluster's lease name is not used again", async () => {
  const [first, second, third] = [contender('ann'), contender('bo'), contender('cy')];
  await first.acquire();
  const used = [...entries.keys()];
  await first.lease.release({ settled: false, erase: false });
  await settled(second.acquire(), 15_000);
  used.push(...entries.keys());
  expect(second.lease.epoch).toBe(first.lease.epoch);
  await second.lease.release({ settled: true, erase: true });
  await third.acquire();
  expect(used).not.toContain([...entries.keys()][0]);
});
