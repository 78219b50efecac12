import { setImmediate as tick } from 'node:timers/promises';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { pacerFor, RateLimits } from '../../src/operator/pacing.ts';
import { type Worker, WorkQueue } from '../../src/operator/queue.ts';

afterEach(() => void vi.useRealTimers());

/** A queue whose runs last until the test ends them. A key is `tenant/lane` or `tenant/lane/more`. */
function harness(workers: number) {
  const queue = new WorkQueue(workers);
  const started: string[] = [];
  const runs = new Map<string, { worker: Worker; end(againInMs?: number): void }>();
  const add = async (...keys: string[]) => {
    for (const key of keys) {
      const [tenant, lane] = key.split('/');
      const run = (worker: Worker) =>
        new Promise<number | undefined>((end) => {
          started.push(key);
          runs.set(key, { worker, end });
        });
      queue.add({ key, tenant, lane: tenant + lane, run });
    }
    await tick();
  };
  const end = (key: string, againInMs?: number) => tick(runs.get(key)?.end(againInMs));
  return { queue, started, runs, add, end };
}

describe('the work queue', () => {
  it('bounds the runs at work, and lets tenants take turns', async () => {
    const { add, end, started } = harness(1);
    await add('big/1', 'big/2', 'big/3', 'big/4', 'small/1');
    expect(started).toEqual(['big/1']);
    await end('big/1');
    await end('big/2');
    expect(started).toEqual(['big/1', 'big/2', 'small/1']);
  });

  it('never overlaps the runs of one cluster, and folds repeated requests into one', async () => {
    const { add, end, started, queue } = harness(4);
    await add('a/1', 'a/1/bastion', 'a/1', 'a/1');
    expect(started).toEqual(['a/1']);
    await end('a/1');
    await end('a/1/bastion');
    await end('a/1');
    expect(started).toEqual(['a/1', 'a/1/bastion', 'a/1']);
    expect(queue.counts).toEqual({ queued: 0, working: 0, waiting: 0 });
  });

  it('runs a job again when it asks, unless the queue has closed', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const { add, end, started, queue } = harness(1);
    await add('a/1');
    await end('a/1', 5000);
    await vi.advanceTimersByTimeAsync(4999);
    expect(started).toHaveLength(1);
    await vi.advanceTimersByTimeAsync(1);
    await end('a/1', 5000);
    await queue.close();
    await vi.advanceTimersByTimeAsync(9000);
    expect(started).toHaveLength(2);
  });

  it("gives a sleeping run's worker to the next, but not while one of its calls is under way", async () => {
    const { add, runs, started, queue } = harness(1);
    await add('a/1', 'a/2', 'a/3');
    const pacer = pacerFor(runs.get('a/1')!.worker, async () => {});
    let answer = () => {};
    const call = pacer.call(false, () => new Promise<void>((resolve) => (answer = resolve)));
    void pacer.wait(new Promise(() => {}));
    await tick();
    expect(started).toEqual(['a/1']);
    answer();
    await call;
    await tick();
    expect(queue.counts).toEqual({ queued: 1, working: 1, waiting: 1 });
    expect(await pacer.call(true, async () => 'renewed')).toBe('renewed');
  });
});

it('limits each account by itself, and lets writes go first', async () => {
  vi.useFakeTimers();
  const limits = new RateLimits(2);
  const admitted: string[] = [];
  for (const call of ['a r1', 'a r2', 'a r3', 'a r4', 'a w', 'b r']) {
    void limits.admit(call[0], call.endsWith('w')).then(() => admitted.push(call));
  }
  await vi.advanceTimersByTimeAsync(999);
  expect(admitted).toEqual(['a r1', 'a r2', 'b r']);
  await vi.advanceTimersByTimeAsync(2);
  expect(admitted.slice(3)).toEqual(['a w', 'a r3']);
});
