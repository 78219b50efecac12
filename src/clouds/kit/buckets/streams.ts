// Objects of any size, in constant memory.
import type { IncomingMessage } from 'node:http';
import type { Runtime } from '../../../base/runtime.ts';
import { Patience } from '../../../engine/patience.ts';
import { chunksOf } from './transport.ts';

/** Above S3's least, a multiple of what Cloud Storage asks for, and 78 GiB in the 10,000 parts that S3 allows. */
export const PART_BYTES: number = 8 * 2 ** 20;

export interface Part {
  /** Overwritten once `send` has ended. */
  bytes: Buffer;
  /** From 0. */
  index: number;
  isLast: boolean;
}

/** Sends one part while it fills the next. No part is the last if `data` throws. */
export async function inParts(data: AsyncIterable<Uint8Array>, send: (part: Part) => Promise<void>): Promise<void> {
  // The system gives memory only to the pages that are written.
  let [filling, spare] = [Buffer.allocUnsafeSlow(PART_BYTES), Buffer.allocUnsafeSlow(PART_BYTES)];
  let [filled, index] = [0, 0];
  let sending: Promise<void> = Promise.resolve();
  try {
    for await (const chunk of data) {
      for (let taken = 0; taken < chunk.length; ) {
        if (filled === PART_BYTES) {
          await sending;
          sending = send({ bytes: filling, index: index++, isLast: false });
          sending.catch(() => {});
          [filling, spare, filled] = [spare, filling, 0];
        }
        const piece = chunk.subarray(taken, taken + PART_BYTES - filled);
        filling.set(piece, filled);
        filled += piece.length;
        taken += piece.length;
      }
    }
  } catch (error) {
    // Nothing may still be on its way when the caller abandons the upload.
    await sending.catch(() => {});
    throw error;
  }
  await sending;
  await send({ bytes: filling.subarray(0, filled), index, isLast: true });
}

/** Goes on from where a connection broke. `open` must give the same version of the object each time. */
export async function* download(
  runtime: Runtime,
  action: string,
  open: (from: number) => Promise<IncomingMessage>,
): AsyncIterable<Uint8Array> {
  let patience = new Patience(runtime, action);
  for (let [received, forgivenAt] = [0, 0]; ; ) {
    const reply = await open(received);
    try {
      for await (const chunk of chunksOf(reply, action)) {
        received += chunk.length;
        yield chunk;
      }
      return;
    } catch (error) {
      if (received - forgivenAt >= PART_BYTES) [patience, forgivenAt] = [new Patience(runtime, action), received];
      await patience.endure(error, ['unclear']);
    }
  }
}

/** Whether a reply to a read from this offset has the rest of the object, and only that. */
export const continuesAt = ({ statusCode, headers }: IncomingMessage, from: number): boolean =>
  from === 0 ? statusCode === 200 : statusCode === 206 && !!headers['content-range']?.startsWith(`bytes ${from}-`);
