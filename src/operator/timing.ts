import { setTimeout as delay } from 'node:timers/promises';

/** Ends early, without an error, when the signal aborts. */
export const pause = (ms: number, signal: AbortSignal): Promise<void> =>
  delay(ms, undefined, { signal }).catch(() => undefined);

/** Within a fifth either way, so that what started together drifts apart. */
export const jittered = (ms: number): number => ms * (0.8 + 0.4 * Math.random());

export const backoff = (failures: number, longestMs: number): number =>
  jittered(Math.min(1000 * 2 ** (failures - 1), longestMs));
