import { expect, it } from 'vitest';
import { beginning, judgeRepairs } from '../../src/steward/duties/repair-rules.ts';

const MINUTE = 60_000;

/** Pools on a clock of minutes. A replacement takes effect at once, and its successor comes as `successor` says. */
function scene(sizes: Record<string, number>, repaired = Object.keys(sizes)) {
  let [now, made] = [1000 * MINUTE, 0];
  const machineIn = (pool: string, id = `${pool}-${made++}`) => ({ id, nodeName: id, pool, state: 'running' });
  const world = {
    workers: Object.entries(sizes).flatMap(([pool, size]) =>
      Array.from({ length: size }, () => ({ machine: machineIn(pool), state: 'ready', since: 0, joinedAt: 0 })),
    ),
    repairs: { streaks: [], troubles: [] },
    warnings: [],
    replaced: [],
    successor: 'ready',
    after: 10 * MINUTE,
    set(state: string, ...indexes: number[]) {
      for (const index of indexes) Object.assign(world.workers[index], { state, since: now, watchedSince: now });
    },
    judge() {
      const afterMs = new Map(repaired.map((pool) => [pool, world.after]));
      const { due, ...rest } = judgeRepairs({ now, workers: world.workers, afterMs, repairs: world.repairs });
      Object.assign(world, rest);
      return due;
    },
    begin: (worker) => (world.repairs = beginning(world.repairs, worker, now)),
    wait: (minutes: number) => (now += minutes * MINUTE),
    pass(minutes: number) {
      for (let minute = 0; minute < minutes; minute++) {
        now += MINUTE;
        const [worker] = world.judge();
        if (!worker) continue;
        world.begin(worker).current.sent = true;
        world.replaced.push(worker.machine.id);
        const { successor: state } = world;
        const joinedAt = state === 'absent' ? undefined : now;
        world.workers[world.workers.indexOf(worker)] = {
          machine: machineIn(worker.machine.pool),
          state,
          since: now,
          watchedSince: now,
          joinedAt,
        };
      }
      return world.replaced;
    },
  };
  return world;
}

it('replaces a worker once it has not been Ready for that long, in a pool that asks for it', () => {
  const world = scene({ a: 3, b: 3 }, ['a']);
  world.set('silent', 0, 3);
  expect(world.pass(9)).toEqual([]);
  expect(world.pass(1)).toEqual(['a-0']);
  expect(world.pass(200)).toEqual(['a-0']);
  expect(world.repairs).toEqual({ streaks: [], troubles: [] });
});

it('starts no second replacement, in any pool, until the first successor is Ready', () => {
  const world = scene({ a: 3, b: 3 });
  world.successor = 'absent';
  world.set('unready', 0, 3);
  expect(world.pass(15)).toEqual(['a-0']);
  Object.assign(world.workers[0], { state: 'ready', joinedAt: world.workers[0].since });
  expect(world.pass(1)).toEqual(['a-0', 'b-3']);
});

it('waits while much of a pool is unwell, and then gives the last one its time again', () => {
  const world = scene({ a: 4, b: 4 });
  world.set('silent', 0, 1);
  expect(world.pass(60)).toEqual([]);
  expect(world.warnings).toEqual(['Pool a is not repaired while much of it is unwell.']);
  world.set('ready', 1);
  expect(world.pass(9)).toEqual([]);
  expect(world.pass(1)).toEqual(['a-0']);
});

it('does not take the first one that an outage silences for a lone failure, however short its time is', () => {
  const world = scene({ a: 4 });
  world.after = MINUTE / 6;
  world.set('silent', 0);
  world.wait(1 / 4);
  expect(world.judge()).toEqual([]);
  world.set('silent', 1);
  expect(world.pass(60)).toEqual([]);
});

it('gives the last one three minutes to come back from an outage, however short its time is', () => {
  const world = scene({ a: 4 });
  world.after = MINUTE / 2;
  world.set('silent', 0, 1);
  world.pass(5);
  world.set('ready', 1);
  expect(world.pass(2)).toEqual([]);
  expect(world.pass(1)).toEqual(['a-0']);
});

it('gives no such time to one that fails after the outage', () => {
  const world = scene({ a: 4 });
  world.after = MINUTE / 2;
  world.set('silent', 0, 1);
  world.pass(5);
  world.set('ready', 0, 1);
  world.pass(1);
  world.set('silent', 2);
  expect(world.pass(1)).toEqual(['a-2']);
});

it('lets a fifth of a large pool pass, and no more', () => {
  const [fifth, more] = [scene({ a: 20 }), scene({ a: 20 })];
  fifth.set('silent', 0, 1, 2, 3);
  more.set('silent', 0, 1, 2, 3, 4);
  expect([fifth.pass(30).length, more.pass(30).length]).toEqual([4, 0]);
});

it('waits when many small pools fail together', () => {
  const world = scene({ a: 1, b: 1, c: 1 });
  world.set('silent', 0, 1, 2);
  expect(world.pass(60)).toEqual([]);
  expect(world.warnings[0]).toContain('most workers are unwell');
});

it('is not held up by machines that are only starting', () => {
  const world = scene({ a: 4 });
  world.set('silent', 0);
  world.pass(5);
  world.set('absent', 1, 2, 3);
  for (const worker of world.workers.slice(1)) worker.joinedAt = undefined;
  expect(world.pass(5)).toEqual(['a-0']);
});

it.each(['absent', 'unready'])(
  'stops after three successors that stay %s, and says so until one works',
  (successor) => {
    const world = scene({ a: 3 });
    world.successor = successor;
    world.set('silent', 0);
    expect(world.pass(600)).toEqual(['a-0', 'a-3', 'a-4']);
    expect(world.warnings).toEqual([
      expect.stringMatching(/have stopped, since 3 replacements did not help.*keelson logs a-5/),
    ]);

    world.successor = 'ready';
    world.set('ready', 0);
    world.pass(1);
    world.set('silent', 1);
    expect(world.pass(10)).toHaveLength(4);
    expect(world.warnings).toEqual([]);
  },
);

it('goes on replacing machines that fail one after another, while their successors work', () => {
  const world = scene({ a: 5 });
  for (const index of [0, 1, 2, 3, 4]) {
    world.set('silent', index);
    world.pass(12);
  }
  expect(world.replaced).toHaveLength(5);
});

it('offers the next steward only the replacement that was begun, and counts it once', () => {
  const world = scene({ a: 3, b: 3 });
  world.set('silent', 3);
  world.wait(1);
  world.set('silent', 0);
  world.wait(10);
  world.begin(world.workers[0]);
  expect(world.judge()).toEqual([world.workers[0]]);
  expect(world.begin(world.workers[0]).streaks).toMatchObject([{ pool: 'a', count: 1 }]);
  world.repairs.current.sent = true;
  expect(world.judge()).toEqual([]);
});

it('does not act on what a restored Node says until it has watched that for three minutes', () => {
  const world = scene({ a: 3 });
  world.set('silent', 0);
  world.workers[0].since = 0;
  expect(world.pass(2)).toEqual([]);
  expect(world.pass(1)).toEqual(['a-0']);
});

it('lets no replacement that hangs hold up the others for more than 15 minutes', () => {
  const world = scene({ a: 3, b: 3 });
  world.set('silent', 0, 3);
  world.wait(10);
  world.begin(world.workers[0]).current.sent = true;
  world.workers[0].machine.state = 'deleting';
  expect(world.pass(15)).toEqual([]);
  expect(world.pass(1)).toEqual(['b-3']);
});
