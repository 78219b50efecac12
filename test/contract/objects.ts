// The contract of an `ObjectStore`, against any store.
import { createHash, randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import type { Runtime } from '../../src/base/runtime.ts';
import { PART_BYTES } from '../../src/clouds/kit/buckets/streams.ts';
import { Calls } from '../../src/engine/calls.ts';
import type { ObjectStore } from '../../src/engine/objects.ts';
import { hastyClock } from './runs.ts';

export const FOLDER = 'team=a/shop-abcdefghij/';

/** A bucket, and a client for it that is not Keelson's. */
export interface Shelf {
  /** At `FOLDER`. */
  store: ObjectStore;
  /** At `FOLDER` in a bucket that does not exist. */
  absent: ObjectStore;
  put(key: string, text: string): Promise<unknown>;
  get(key: string): Promise<Buffer>;
  /** The keys of all versions, delete markers and unfinished uploads. */
  keys(): Promise<string[]>;
}

/** What a client needs in order to write, with no lease. */
export function connectionWith(env: Record<string, string> = {}): { runtime: Runtime; calls: Calls } {
  const runtime = { env, signal: new AbortController().signal, clock: hastyClock(200), random: Math.random, emit() {} };
  return { runtime, calls: Object.assign(new Calls(runtime), { writeGuard() {} }) };
}

export const digestOf = (bytes: Uint8Array): string => createHash('sha256').update(bytes).digest('hex');
export const contentOf = (store: ObjectStore, name: string): Promise<Buffer> => buffer(store.read(name));

/** In pieces that do not divide a part, through one buffer that is used again. */
export async function* inPieces(content: Uint8Array | string): AsyncIterable<Uint8Array> {
  const [all, piece] = [Buffer.from(content), Buffer.alloc(100_003)];
  for (let at = 0; at < all.length; at += piece.length) yield piece.subarray(0, all.copy(piece, 0, at));
}

export function testObjectStore(open: () => Promise<Shelf>): void {
  test('objects are written, listed, read and removed, and nothing outside the prefix is', async () => {
    const { store, put, get } = await open();
    const strangers = ['other', `${FOLDER.slice(0, -1)}-2/other`, `${FOLDER}deeper/other`];
    for (const key of strangers) await put(key, 'theirs');
    const contents = { '2026-01-01T00:00:00Z.age': 'first', 'a b+c&d=%e(ü).age': 'second', empty: '' };
    for (const [name, text] of Object.entries(contents)) await store.write(name, inPieces(text));

    const listed = (await store.list()).sort((one, other) => (one.name < other.name ? -1 : 1));
    expect(listed).toEqual(Object.entries(contents).map(([name, { length }]) => ({ name, bytes: length })));
    for (const [name, text] of Object.entries(contents)) {
      expect([String(await contentOf(store, name)), String(await get(FOLDER + name))]).toEqual([text, text]);
      await store.remove(name);
      await store.remove(name);
    }
    await expect(contentOf(store, 'empty')).rejects.toMatchObject({ fault: 'missing' });
    expect(await store.list()).toEqual([]);
    for (const name of ['', '..', '../../other', 'deeper/other'])
      await expect(store.remove(name)).rejects.toMatchObject({ code: 'usage' });
    for (const key of strangers) expect(String(await get(key))).toBe('theirs');
  });

  test('a bucket that does not exist is empty', async () => {
    const { absent } = await open();
    expect(await absent.list()).toEqual([]);
    await expect(contentOf(absent, 'one')).rejects.toMatchObject({ fault: 'missing' });
  });

  test.each([PART_BYTES, 2 * PART_BYTES + 1])('%i bytes arrive whole', async (size) => {
    const { store, get } = await open();
    const content = randomBytes(size);
    await store.write('large', inPieces(content));
    expect(await store.list()).toEqual([{ name: 'large', bytes: size }]);
    expect(digestOf(await get(`${FOLDER}large`))).toBe(digestOf(content));
    expect(digestOf(await contentOf(store, 'large'))).toBe(digestOf(content));
  });

  test.each([5, PART_BYTES + 5])('data that fails after %i bytes leaves nothing', async (size) => {
    const { store, keys } = await open();
    async function* failing(): AsyncIterable<Uint8Array> {
      yield randomBytes(size);
      throw new Error('The snapshot is damaged');
    }
    await expect(store.write('broken', failing())).rejects.toThrow('The snapshot is damaged');
    expect(await keys()).toEqual([]);
  });
}
