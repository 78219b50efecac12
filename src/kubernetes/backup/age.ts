// age, for streams. The library loads on first use.
import { ReadableStream } from 'node:stream/web';

export type Bytes = AsyncIterable<Uint8Array>;

/** `random` says that the passphrase is a key, which needs no stretching. */
export type Lock = { recipient: string } | { passphrase: string; random?: boolean };
export type Key = { identities: readonly string[] } | { passphrase: string };

export const AGE_MAGIC = 'age-encryption.org/v1\n';
/** scrypt's N is 2 to this power. At 17 it takes 128 MB. */
const COST = { chosen: 17, random: 10 };

const library = (): Promise<typeof import('age-encryption')> => import('age-encryption');

export const newIdentity = async (): Promise<string> => (await library()).generateX25519Identity();

/** Throws if it is no identity. */
export const recipientOf = async (identity: string): Promise<string> => (await library()).identityToRecipient(identity);

export async function* encrypted(plain: Bytes | Iterable<Uint8Array>, lock: Lock): AsyncGenerator<Uint8Array> {
  const encrypter = new (await library()).Encrypter();
  if ('recipient' in lock) encrypter.addRecipient(lock.recipient);
  else {
    encrypter.setPassphrase(lock.passphrase.normalize('NFC'));
    encrypter.setScryptWorkFactor(lock.random ? COST.random : COST.chosen);
  }
  yield* await encrypter.encrypt(ReadableStream.from(plain));
}

/** The key of the file that begins with `start`. Undefined if `key` does not fit; a damaged header throws. */
export async function fileKeyOf(start: Uint8Array, key: Key): Promise<Uint8Array | undefined> {
  const decrypter = new (await library()).Decrypter();
  if ('passphrase' in key) decrypter.addPassphrase(key.passphrase.normalize('NFC'));
  else for (const identity of key.identities) decrypter.addIdentity(identity);
  // Identities are asked in order, so the last is reached only if none fits.
  let fits = true;
  decrypter.addIdentity({
    unwrapFileKey() {
      fits = false;
      return null;
    },
  });
  return decrypter.decryptHeader(start).catch((error: unknown) => (fits ? Promise.reject(error) : undefined));
}

export async function* decrypted(file: Bytes | Iterable<Uint8Array>, fileKey: Uint8Array): AsyncGenerator<Uint8Array> {
  const decrypter = new (await library()).Decrypter();
  decrypter.addIdentity({ unwrapFileKey: () => fileKey });
  yield* await decrypter.decrypt(ReadableStream.from(file));
}
