// What each cloud's object storage gives, and the `ObjectStore` that is made of it.
import { KeelsonError } from '../../../base/errors.ts';
import { unless } from '../../../engine/faults.ts';
import type { ObjectStore, StoredObject } from '../../../engine/objects.ts';
import { type BucketPlace, type BucketScheme, bucketPlace, bucketUrl, notABucket } from '../../../spec/buckets.ts';

/** A version of an object, a delete marker or an unfinished upload. */
export interface Remnant {
  key: string;
  /** Set for the last two, from which nothing can be recovered. */
  isVoid?: boolean;
  purge(): Promise<unknown>;
}

/** Keys are whole. Every call gives a `missing` fault if the bucket does not exist. */
export interface Bucket {
  /** The present objects directly under the prefix. */
  list(prefix: string): Promise<StoredObject[]>;
  /** One small read, which shows whether the prefix can be listed. */
  probe(prefix: string): Promise<void>;
  read(key: string): AsyncIterable<Uint8Array>;
  write(key: string, data: AsyncIterable<Uint8Array>): Promise<void>;
  remove(key: string): Promise<void>;
  /** All that is under the prefix, at any depth. */
  remnants(prefix: string): Promise<Remnant[]>;
  /** An `in-use` fault unless it is empty. */
  delete(): Promise<void>;
}

/** One cloud's buckets, with one identity's credentials. */
export interface Buckets<B extends Bucket = Bucket> {
  readonly scheme: BucketScheme;
  /** Makes no call. With `isOwn`, a bucket of that name in another account is refused, where the cloud can. */
  open(place: BucketPlace, isOwn?: boolean): B;
}

export function placeIn(text: string, scheme: BucketScheme): BucketPlace {
  const place = bucketPlace(text, scheme);
  if (place) return place;
  const { message, suggestion } = notABucket(scheme);
  throw new KeelsonError('usage', `Cannot open the bucket: ${message}`, suggestion);
}

/** `url` ends in a slash. */
export function storeAt(buckets: Buckets, url: string, isOwn?: boolean): ObjectStore {
  const place = placeIn(url, buckets.scheme);
  const { prefix } = place;
  const bucket = buckets.open(place, isOwn);
  function keyOf(name: string): string {
    if (!/^\.*$|[/\\\p{Cc}]/u.test(name)) return prefix + name;
    throw new KeelsonError('usage', `${JSON.stringify(name)} is not an object's name`, 'Give one with no slash in it.');
  }
  return {
    url: bucketUrl(place),
    async list() {
      const objects = (await unless('missing', bucket.list(prefix))) ?? [];
      // Consoles show a folder by an empty object of its name.
      return objects
        .filter(({ name }) => name.startsWith(prefix) && name !== prefix)
        .map(({ name, bytes }) => ({ name: name.slice(prefix.length), bytes }));
    },
    async *read(name) {
      yield* bucket.read(keyOf(name));
    },
    write: async (name, data) => bucket.write(keyOf(name), data),
    remove: async (name) => unless('missing', bucket.remove(keyOf(name))),
  };
}
