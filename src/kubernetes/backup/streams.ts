import { pipeline, type Transform } from 'node:stream';
import { createGunzip, createGzip } from 'node:zlib';
import type { Bytes } from './age.ts';

/** zlib works on another thread, and each chunk is one trip there. */
export const CHUNK_BYTES = 2 ** 18;

/** A failure on either side ends both, and reaches whoever reads. */
async function* through(source: Bytes, transform: () => Transform): AsyncGenerator<Buffer> {
  yield* pipeline(source, transform(), () => {});
}

export const gzipped = (source: Bytes, level: number): AsyncGenerator<Buffer> =>
  through(source, () => createGzip({ level, chunkSize: CHUNK_BYTES }));

export const gunzipped = (source: Bytes): AsyncGenerator<Buffer> =>
  through(source, () => createGunzip({ chunkSize: CHUNK_BYTES }));
