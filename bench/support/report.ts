import { loadavg } from 'node:os';
import { expect } from 'vitest';

export const RUNS = Number(process.env.RUNS ?? 3);

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

/** The median of each of these fields. */
export const medians = (rows: object[], ...fields: string[]): Record<string, number> =>
  Object.fromEntries(fields.map((field) => [field, Number(median(rows.map((row) => row[field])).toFixed(2))]));

/** Of the runs with the seeds 1 to RUNS, the one in the middle by its ratio. */
export async function middleRun<Run extends { ratio: number }>(run: (seed: number) => Promise<Run>): Promise<Run> {
  const runs: Run[] = [];
  for (let seed = 1; seed <= RUNS; seed++) runs.push(await run(seed));
  return runs.sort((a, b) => a.ratio - b.ratio)[Math.floor(RUNS / 2)];
}

export function table(title: string, rows: Record<string, object>): void {
  console.log(`\n${title} (load ${loadavg()[0].toFixed(1)})`);
  console.table(rows);
}

/** Prints a ratio beside its target. A miss fails the benchmark, once all is printed. */
export function target(what: string, ratio: number, atMost: number): void {
  console.log(`${ratio <= atMost ? 'ok  ' : 'MISS'} ${what}: ${ratio.toFixed(3)}, at most ${atMost.toFixed(3)}`);
  expect.soft(ratio, what).toBeLessThanOrEqual(atMost);
}
