// How fast runs may call a cloud account, and when a run needs no worker.
import PQueue from 'p-queue';
import type { Pacer } from '../base/runtime.ts';
import type { Worker } from './queue.ts';

const WINDOW_MS = 1000;

export class RateLimits {
  readonly #perSecond: number;
  readonly #accounts = new Map<string, { turns: PQueue; idle: NodeJS.Timeout }>();

  constructor(perSecond: number) {
    this.#perSecond = perSecond;
  }

  /** Writes go first, so that no amount of polling costs a run its lease. */
  async admit(account: string, write: boolean): Promise<void> {
    const limit = this.#accounts.get(account) ?? this.#open(account);
    await limit.turns.add(() => limit.idle.refresh(), { priority: write ? 1 : 0 });
  }

  #open(account: string): { turns: PQueue; idle: NodeJS.Timeout } {
    const turns = new PQueue({ interval: WINDOW_MS, intervalCap: this.#perSecond });
    const idle = setTimeout(() => turns.size === 0 && this.#accounts.delete(account), 60 * WINDOW_MS).unref();
    this.#accounts.set(account, { turns, idle });
    return { turns, idle };
  }
}

/** A run gives its worker back when it sleeps with no call under way, and takes it again with its next call. */
export function pacerFor(worker: Worker, admit: (write: boolean) => Promise<void>): Pacer {
  let [calls, sleeps] = [0, 0];
  const rest = (): void => {
    if (calls === 0 && sleeps > 0) worker.hold(false);
  };
  return {
    async call(write, perform) {
      calls++;
      worker.hold(true);
      try {
        await admit(write);
        return await perform();
      } finally {
        calls--;
        // The next call of a busy run follows at once.
        if (sleeps > 0) setImmediate(rest);
      }
    },
    async wait(sleeping) {
      sleeps++;
      rest();
      await sleeping.finally(() => sleeps--);
    },
  };
}
