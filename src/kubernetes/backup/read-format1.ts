// Reads the backups of release 0.1.0. Two lines of text (the format's version, then how it is encrypted), then frames,
// each a 32-bit length and that many sealed bytes. The first holds the manifest, the next the gzipped snapshot, the
// last nothing. A checksum or AES-256-GCM ties each frame to those lines and to its place.
import { createDecipheriv, createHash, scrypt } from 'node:crypto';
import * as z from 'zod';
import { KeelsonError } from '../../base/errors.ts';
import { parseJson } from '../../base/json.ts';
import { secretsSchema } from '../../model/secrets.ts';
import type { Backup, BackupKeys } from './contents.ts';
import { damaged, identitySchema, lacksPassphrase, manifestSchema, notABackup } from './format.ts';
import { type OpenBackup, readAt } from './source.ts';

export const FORMAT_1_MAGIC = 'keelson-backup 1\n';
const LENGTH_BYTES = 4;
const MAX_FRAME_BYTES = 2 ** 20;
const TAG_BYTES = 16;
const KEY_BYTES = 32;

const encryptionSchema = z.object({
  scheme: z.literal('scrypt-aes-256-gcm'),
  cost: z.int().min(10).max(20),
  salt: z.base64(),
  /** Derived with the key, to tell a wrong passphrase from a damaged file. */
  check: z.base64(),
});

const headerSchema = z.object({
  encryption: encryptionSchema.nullable(),
  /** The cluster whose record holds the key that stands for the passphrase. */
  keyOf: identitySchema.optional(),
});

const firstFrameSchema = manifestSchema.extend({
  addons: z.record(z.string(), z.string()).default({}),
  secrets: secretsSchema,
});

/** Gives a frame's data, or undefined if it is not what was written. */
type Opener = (nonce: Buffer, header: Buffer, data: Buffer, tag: Buffer) => Buffer | undefined;

const byChecksum: Opener = (nonce, header, data, tag) =>
  createHash('sha256').update(nonce).update(header).update(data).digest().subarray(0, TAG_BYTES).equals(tag)
    ? data
    : undefined;

/** Undefined for a wrong passphrase. */
async function unlock(
  { cost, salt, check }: z.output<typeof encryptionSchema>,
  passphrase: string | undefined,
): Promise<Opener | undefined> {
  if (!passphrase) return undefined;
  const options = { N: 2 ** cost, r: 8, p: 1, maxmem: 2 ** (cost + 11) };
  const bytes = await new Promise<Buffer>((resolve, reject) =>
    scrypt(passphrase.normalize('NFC'), Buffer.from(salt, 'base64'), KEY_BYTES + TAG_BYTES, options, (error, key) =>
      error ? reject(error) : resolve(key),
    ),
  );
  if (bytes.subarray(KEY_BYTES).toString('base64') !== check) return undefined;
  return (nonce, header, data, tag) => {
    const decipher = createDecipheriv('aes-256-gcm', bytes.subarray(0, KEY_BYTES), nonce, { authTagLength: TAG_BYTES });
    decipher.setAAD(header).setAuthTag(tag);
    try {
      return Buffer.concat([decipher.update(data), decipher.final()]);
    } catch {
      return undefined;
    }
  };
}

async function openerOf(
  label: string,
  { encryption, keyOf }: z.output<typeof headerSchema>,
  { passphrase, findKey }: BackupKeys,
): Promise<Opener> {
  if (!encryption) return byChecksum;
  const opener = await unlock(encryption, keyOf ? await findKey?.(keyOf) : passphrase);
  if (opener) return opener;
  if (!keyOf) throw lacksPassphrase(label, passphrase);
  const message = `The key of the backup ${label} is not in the record of cluster ${keyOf.name}`;
  throw new KeelsonError('corrupt', message, 'Put back the record as it was after this backup, or use another backup.');
}

async function* framesOf({ label, file }: OpenBackup, header: Buffer, opener: Opener): AsyncGenerator<Buffer> {
  let position = header.length;
  const take = async (length: number): Promise<Buffer> => {
    const bytes = await readAt(file, position, length);
    position += bytes.length;
    if (bytes.length < length) throw damaged(label, `it is cut short, at byte ${position}`);
    return bytes;
  };
  for (let index = 0; ; index++) {
    const [start, nonce] = [position, Buffer.alloc(12)];
    nonce.writeUIntBE(index, 6, 6);
    const length = (await take(LENGTH_BYTES)).readUInt32BE();
    const data = length <= MAX_FRAME_BYTES && opener(nonce, header, await take(length), await take(TAG_BYTES));
    if (!data) throw damaged(label, `the part at byte ${start} fails its check`);
    if (data.length === 0) break;
    yield data;
  }
  const goesOn = (await readAt(file, position, 1)).length > 0;
  if (goesOn) throw damaged(label, `it goes on past its end, at byte ${position}`);
}

/** `start` is how the file begins. */
export async function readFormat1(opened: OpenBackup, start: Buffer, keys: BackupKeys): Promise<Backup> {
  const { label } = opened;
  const [lines, json] = new RegExp(`^${FORMAT_1_MAGIC}(?:([^\\n]*)\\n)?`).exec(start.toString('latin1')) ?? [];
  if (!lines) throw notABackup(label);
  const fields = headerSchema.safeParse(parseJson(json)).data;
  if (!fields) throw damaged(label, 'its header cannot be read');
  const [header, opener] = [start.subarray(0, lines.length), await openerOf(label, fields, keys)];
  let first: Buffer | undefined;
  for await (const frame of framesOf(opened, header, opener)) first ??= frame;
  const parsed = firstFrameSchema.safeParse(parseJson(first?.toString())).data;
  if (!parsed) throw damaged(label, 'its manifest cannot be read');
  const { secrets, ...manifest } = parsed;
  return {
    manifest,
    secrets,
    async *snapshot(): AsyncGenerator<Buffer> {
      const frames = framesOf(opened, header, opener);
      await frames.next();
      yield* frames;
    },
  };
}
