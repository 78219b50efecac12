// Follows a collection: one listing, then watches, and a new listing whenever the thread is lost.
import * as z from 'zod';
import { messageOf } from '../../base/errors.ts';
import type { Log } from '../log.ts';
import { backoff, jittered, pause } from '../timing.ts';
import { ApiError, type KubeClient } from './client.ts';
import { keyOf, type Metadata } from './objects.ts';

const WATCH_SECONDS = 300;
const LONGEST_RETRY_MS = 10_000;
const PAGE = '250';

const pageSchema = z.object({
  metadata: z.object({ resourceVersion: z.string(), continue: z.string().optional() }),
  items: z.array(z.unknown()),
});
const eventSchema = z.object({ type: z.string(), object: z.unknown() });
const versioned = z.object({ metadata: z.object({ resourceVersion: z.string() }) });
const failureSchema = z.object({ code: z.number(), message: z.string() });

export interface Collection<T> {
  path: string;
  selector?: string;
  schema: z.ZodType<T>;
  onChange(before: T | undefined, after: T | undefined): void;
}

export class Informer<T extends { metadata: Metadata }> {
  /** By `namespace/name`. */
  readonly objects = new Map<string, T>();
  /** Whether `objects` follows the server at this moment. */
  current = false;
  readonly #kube: KubeClient;
  readonly #collection: Collection<T>;
  readonly #log: Log;

  constructor(kube: KubeClient, collection: Collection<T>, log: Log) {
    this.#kube = kube;
    this.#collection = collection;
    this.#log = log;
  }

  /** Never rejects. */
  async follow(signal: AbortSignal): Promise<void> {
    for (let failures = 1; !signal.aborted; failures++) {
      try {
        let version = await this.#list();
        this.current = true;
        while (!signal.aborted) {
          version = await this.#watch(version, signal);
          failures = 1;
          await pause(jittered(250), signal);
        }
      } catch (error) {
        this.current = false;
        if (signal.aborted) return;
        this.#log('warn', 'Listing again', { path: this.#collection.path, error: messageOf(error) });
        await pause(backoff(failures, LONGEST_RETRY_MS), signal);
      }
    }
  }

  #url(query: Record<string, string>): string {
    const { path, selector } = this.#collection;
    return `${path}?${new URLSearchParams({ ...query, ...(selector && { labelSelector: selector }) })}`;
  }

  async #list(): Promise<string> {
    const gone = new Set(this.objects.keys());
    for (let next = ''; ; ) {
      const { metadata, items } = await this.#kube.get(this.#url({ limit: PAGE, continue: next }), pageSchema);
      for (const item of items) gone.delete(this.#take(item, true));
      next = metadata.continue ?? '';
      if (next) continue;
      for (const key of gone) this.#set(key, undefined);
      return metadata.resourceVersion;
    }
  }

  /** Gives the version to go on from. */
  async #watch(from: string, stop: AbortSignal): Promise<string> {
    const query = {
      watch: '1',
      resourceVersion: from,
      allowWatchBookmarks: 'true',
      timeoutSeconds: `${WATCH_SECONDS}`,
    };
    // A connection can die without a word.
    const silent = new AbortController();
    const timer = setTimeout(() => silent.abort(), (WATCH_SECONDS + 15) * 1000);
    let version = from;
    try {
      for await (const line of this.#kube.watch(this.#url(query), AbortSignal.any([stop, silent.signal]))) {
        const { type, object } = eventSchema.parse(line);
        if (type === 'ERROR') {
          const { code, message } = failureSchema.parse(object);
          throw new ApiError(code, message);
        }
        version = versioned.parse(object).metadata.resourceVersion;
        if (type !== 'BOOKMARK') this.#take(object, type !== 'DELETED');
      }
    } finally {
      clearTimeout(timer);
    }
    return version;
  }

  #take(item: unknown, exists: boolean): string {
    const object = this.#collection.schema.parse(item);
    const key = keyOf(object.metadata);
    this.#set(key, exists ? object : undefined);
    return key;
  }

  #set(key: string, after: T | undefined): void {
    const before = this.objects.get(key);
    if (after) this.objects.set(key, after);
    else this.objects.delete(key);
    this.#collection.onChange(before, after);
  }
}
