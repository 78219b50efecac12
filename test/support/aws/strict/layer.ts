import type { Faults } from '../../../contract/account.ts';
import { type Doc, docs } from '../document.ts';
import { type AwsError, failure, type Handler, type Reply, resultOf, succeeded } from '../reply.ts';
import { type Params, type QueryService, query, type Request } from '../request.ts';

export type Layer = (request: Request, next: Handler) => Promise<Reply>;

/** What a layer may know of the account. */
export interface View {
  faults(): Faults;
  /** What is at `path` in a listing, in its present state and never stale. Nothing if it is not found. */
  list(service: QueryService, action: string, path: string, params?: Params): Promise<Doc[]>;
}

export function viewOf(read: Handler, faults: () => Faults): View {
  return {
    faults,
    async list(service, action, path, params) {
      const request = query(service, action, params);
      const reply = await read(request);
      if (reply.status >= 500) throw new Error(`${request.name} failed in moto: ${reply.body}`);
      return succeeded(reply) ? docs(resultOf(request, reply), path) : [];
    },
  };
}

export const stack = (layers: Layer[], last: Handler): Handler =>
  layers.reduceRight<Handler>((next, layer) => (request) => layer(request, next), last);

/** A layer that only ever refuses. */
export const guard =
  (check: (request: Request) => Promise<AwsError | undefined> | AwsError | undefined): Layer =>
  async (request, next) => {
    const error = await check(request);
    return error ? failure(request, error) : next(request);
  };

/** Entries that last as long as a fault says. It is asked each time, so lifting the fault ends them all. */
export class Passing<T> {
  readonly #entries = new Map<string, { since: number; value: T }>();
  readonly #duration: () => number | undefined;

  constructor(duration: () => number | undefined) {
    this.#duration = duration;
  }

  get values(): T[] {
    return [...this.#entries.values()].map((entry) => entry.value);
  }

  has(key: string): boolean {
    return this.#entries.has(key);
  }

  add(key: string, value: T): void {
    if (this.#duration() && !this.has(key)) this.#entries.set(key, { since: performance.now(), value });
  }

  /** Removes and returns what has lasted its time. */
  expire(): T[] {
    const limit = performance.now() - (this.#duration() ?? 0);
    const over = [...this.#entries].filter(([, entry]) => entry.since <= limit);
    for (const [key] of over) this.#entries.delete(key);
    return over.map(([, entry]) => entry.value);
  }
}
