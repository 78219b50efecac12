// etcd's snapshot, as its JSON gateway streams it: one message a line, of which the last is the SHA-256 of the rest.
import { createHash } from 'node:crypto';
import * as z from 'zod';
import { parseJson } from '../../base/json.ts';
import { unreachable } from '../wait.ts';

const HASH_BYTES = 32;

const messageSchema = z.object({
  result: z.object({ blob: z.string().default(''), remaining_bytes: z.coerce.number().int().default(0) }),
});

/** A piece of a snapshot file, and the size of the whole file. */
export interface SnapshotPart {
  data: Uint8Array;
  size: number;
}

/** A snapshot file ends with the hash of all that comes before. */
export class ClosingHash {
  readonly #hash = createHash('sha256');
  #tail: Uint8Array = Buffer.alloc(0);

  add(data: Uint8Array): void {
    const isShort = data.length < HASH_BYTES;
    if (!isShort) this.#hash.update(this.#tail);
    const bytes = isShort ? Buffer.concat([this.#tail, data]) : data;
    this.#hash.update(bytes.subarray(0, -HASH_BYTES));
    this.#tail = bytes.subarray(-HASH_BYTES);
  }

  matches(): boolean {
    return this.#hash.digest().equals(this.#tail);
  }
}

export async function* linesOf(body: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let rest = '';
  for await (const chunk of body) {
    const lines = chunk.toString('latin1').split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    yield* lines;
  }
  if (rest) yield rest;
}

/** A snapshot file, hash included, as etcdutl expects it. Throws if it is not all there. */
export async function* decodeSnapshot(lines: AsyncIterable<string>): AsyncGenerator<SnapshotPart> {
  const hash = new ClosingHash();
  let size: number | undefined;
  for await (const line of lines) {
    const message = messageSchema.safeParse(parseJson(line)).data?.result;
    // A line that is cut short holds the cluster's data, so only etcd's own complaints are quoted.
    if (!message) throw unreachable(`etcd's snapshot broke off${line.startsWith('{"error"') ? `: ${line}` : ''}`);
    const data = Buffer.from(message.blob, 'base64');
    size ??= data.length + message.remaining_bytes + HASH_BYTES;
    hash.add(data);
    yield { data, size };
  }
  if (size === undefined) throw unreachable('etcd gave no snapshot');
  if (!hash.matches()) throw unreachable("etcd's snapshot does not match its checksum");
}
