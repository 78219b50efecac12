// What protects each frame of a backup: a checksum, or with a passphrase AES-256-GCM.
import { createCipheriv, createDecipheriv, createHash, randomBytes, scrypt } from 'node:crypto';
import * as z from 'zod';

export const TAG_BYTES = 16;
const KEY_BYTES = 32;
const CIPHER = 'aes-256-gcm';
const SCHEME = 'scrypt-aes-256-gcm';
/** scrypt's N is 2 to this power; with r = 8 it takes 128 MB. */
const COST = 17;

export const encryptionSchema = z.object({
  scheme: z.literal(SCHEME),
  cost: z.int().min(10).max(20),
  salt: z.base64(),
  /** Derived with the key, to tell a wrong passphrase from a damaged file. */
  check: z.base64(),
});
export type Encryption = z.output<typeof encryptionSchema>;

/** `context` is covered but not stored. With `index`, it ties a frame to its file and its place there. */
export interface Seal {
  close(index: number, context: Buffer, data: Buffer): Buffer;
  /** Undefined if the frame is not what was written. */
  open(index: number, context: Buffer, sealed: Buffer): Buffer | undefined;
}

/** Never used twice with one key, since each file has a salt of its own. */
function nonceOf(index: number): Buffer {
  const nonce = Buffer.alloc(12);
  nonce.writeUIntBE(index, 6, 6);
  return nonce;
}

const checksumOf = (index: number, context: Buffer, data: Buffer): Buffer =>
  createHash('sha256').update(nonceOf(index)).update(context).update(data).digest().subarray(0, TAG_BYTES);

export const CHECKSUM: Seal = {
  close: (index, context, data) => Buffer.concat([data, checksumOf(index, context, data)]),
  open(index, context, sealed) {
    const data = sealed.subarray(0, -TAG_BYTES);
    return checksumOf(index, context, data).equals(sealed.subarray(-TAG_BYTES)) ? data : undefined;
  },
};

function cipherSeal(key: Buffer): Seal {
  return {
    close(index, context, data) {
      const cipher = createCipheriv(CIPHER, key, nonceOf(index)).setAAD(context);
      return Buffer.concat([cipher.update(data), cipher.final(), cipher.getAuthTag()]);
    },
    open(index, context, sealed) {
      const decipher = createDecipheriv(CIPHER, key, nonceOf(index), { authTagLength: TAG_BYTES });
      decipher.setAAD(context).setAuthTag(sealed.subarray(-TAG_BYTES));
      try {
        return Buffer.concat([decipher.update(sealed.subarray(0, -TAG_BYTES)), decipher.final()]);
      } catch {
        return undefined;
      }
    },
  };
}

async function derive(passphrase: string, salt: string, cost: number): Promise<{ seal: Seal; check: string }> {
  const options = { N: 2 ** cost, r: 8, p: 1, maxmem: 2 ** (cost + 11) };
  const bytes = await new Promise<Buffer>((resolve, reject) =>
    scrypt(passphrase.normalize('NFC'), Buffer.from(salt, 'base64'), KEY_BYTES + TAG_BYTES, options, (error, key) =>
      error ? reject(error) : resolve(key),
    ),
  );
  return { seal: cipherSeal(bytes.subarray(0, KEY_BYTES)), check: bytes.subarray(KEY_BYTES).toString('base64') };
}

export async function newEncryption(passphrase: string): Promise<{ seal: Seal; encryption: Encryption }> {
  const salt = randomBytes(16).toString('base64');
  const { seal, check } = await derive(passphrase, salt, COST);
  return { seal, encryption: { scheme: SCHEME, cost: COST, salt, check } };
}

/** Undefined for a wrong passphrase. */
export async function unlock(encryption: Encryption, passphrase: string): Promise<Seal | undefined> {
  const { seal, check } = await derive(passphrase, encryption.salt, encryption.cost);
  return check === encryption.check ? seal : undefined;
}
