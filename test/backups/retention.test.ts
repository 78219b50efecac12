import fc from 'fast-check';
import { expect, it } from 'vitest';
import { expired } from '../../src/steward/duties/retention.ts';

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const START = Date.parse('2030-01-01T00:00:00Z');
const at = (time: number, reason = 'scheduled') => ({ createdAt: new Date(time).toISOString(), reason });
const USUAL = { keep: { hourly: 24, daily: 14 }, since: START };

/** What is left after a backup and a pruning at each of these times. */
function leftAfter(times: number[], orders = USUAL, bucket = []) {
  for (const now of times) {
    bucket = [...bucket, at(now)];
    const gone = expired(bucket, orders, now);
    bucket = bucket.filter((backup) => !gone.includes(backup));
  }
  return bucket.map(({ createdAt }) => createdAt.slice(5, 16));
}
const every = (step: number, count: number, from = START) => Array.from({ length: count }, (_, n) => from + n * step);

it('keeps a day of hours and a fortnight of days', () => {
  const left = leftAfter(every(HOUR, 30 * 24 + 12));
  expect(left).toHaveLength(36);
  expect(left.slice(0, 2)).toEqual(['01-18T23:00', '01-19T23:00']);
  expect(left.slice(11, 14)).toEqual(['01-29T23:00', '01-30T12:00', '01-30T13:00']);
  expect(left.at(-1)).toBe('01-31T11:00');
});

it('keeps the last of each hour when backups are more frequent', () => {
  expect(leftAfter(every(15 * MINUTE, 10))).toEqual(['01-01T00:45', '01-01T01:45', '01-01T02:15']);
});

it('loses no more after a year without backups than after an hour', () => {
  const times = every(HOUR, 24);
  expect(leftAfter([...times, START + 365 * DAY])).toEqual([...leftAfter(times).slice(1), '01-01T00:00']);
});

it('keeps the newest when it is told to keep nothing', () => {
  expect(leftAfter(every(HOUR, 5), { ...USUAL, keep: { hourly: 0, daily: 0 } })).toEqual(['01-01T04:00']);
});

it('leaves what came before a restore or an upgrade, and is not misled by dates to come', () => {
  const others = [at(START - MINUTE), at(START + MINUTE, 'upgrade'), at(START + 900 * DAY), at(START + 901 * DAY)];
  const left = leftAfter(every(HOUR, 48), { ...USUAL, keep: { hourly: 2, daily: 0 } }, others);
  expect(left).toEqual([...leftAfter([], USUAL, others), '01-02T22:00', '01-02T23:00']);
});

it('for any history, keeps the newest, stays within its bounds, and has nothing to do a second time', () => {
  const count = fc.nat(30);
  const times = fc.uniqueArray(fc.nat(40 * 24 * 60), { minLength: 1, maxLength: 200 });
  fc.assert(
    fc.property(times, count, count, (minutes, hourly, daily) => {
      const [orders, now] = [{ keep: { hourly, daily }, since: START }, START + Math.max(...minutes) * MINUTE];
      const all = minutes.map((minute) => at(START + minute * MINUTE));
      const gone = expired(all, orders, now);
      const left = all.filter((backup) => !gone.includes(backup));
      const hours = new Set(minutes.map((minute) => Math.floor(minute / 60))).size;
      expect(left).toContainEqual(at(now));
      expect(left.length).toBeGreaterThanOrEqual(Math.min(hourly, hours));
      expect(left.length).toBeLessThanOrEqual(Math.max(1, hourly + daily));
      expect(expired(left, orders, now)).toEqual([]);
    }),
  );
});
