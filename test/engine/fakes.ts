import type { Runtime } from '../../src/base/runtime.ts';
import type { Store } from '../../src/engine/store.ts';

/** A runtime on the timers and the date that vitest fakes. */
export function fakeRuntime(signal = new AbortController().signal): Runtime {
  let seed = 7919 * ++fakeRuntime.made;
  const sleep = (ms: number, stop: AbortSignal) =>
    new Promise<void>((resolve, reject) => {
      if (stop.aborted) return reject(stop.reason);
      const abort = () => reject(stop.reason);
      stop.addEventListener('abort', abort);
      setTimeout(() => resolve(stop.removeEventListener('abort', abort)), ms);
    });
  const random = () => (seed = (Math.imul(seed, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32;
  return { signal, env: {}, emit: () => {}, random, clock: { now: () => Date.now(), sleep } };
}
fakeRuntime.made = 0;

/** `before` runs ahead of every write, as a cloud's client would run the lease's guard. */
export function memoryStore(entries: Map<string, string>, before: () => void | Promise<void> = () => {}): Store {
  return {
    maxBytes: 1000,
    list: async () => new Map(entries),
    async create(name, value) {
      await before();
      if (!entries.has(name)) entries.set(name, value);
    },
    async overwrite(name, value) {
      await before();
      entries.set(name, value);
    },
    async delete(names) {
      if (names.length > 0) await before();
      for (const name of names) entries.delete(name);
    },
  };
}
