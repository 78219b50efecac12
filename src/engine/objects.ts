// The contract of a cloud's object store, as backups use it.

export interface StoredObject {
  /** Without the store's prefix. */
  name: string;
  bytes: number;
}

/** The objects under one prefix of one bucket. Nothing outside the prefix is ever read or changed. */
export interface ObjectStore {
  /** Such as `s3://bucket/prefix/`. An object's URL is this and its name. */
  readonly url: string;
  /** Empty if the bucket does not exist. It throws rather than return a part. */
  list(): Promise<StoredObject[]>;
  /** Streams it. A `missing` fault if it does not exist; a body that is cut short throws. */
  read(name: string): AsyncIterable<Uint8Array>;
  /** Streams it in constant memory. The object shows only once it is whole, so not if `data` throws. */
  write(name: string, data: AsyncIterable<Uint8Array>): Promise<void>;
  /** Absent is fine. The bucket's versioning may keep it for some days. */
  remove(name: string): Promise<void>;
}
