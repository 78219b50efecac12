// Makes a cluster's keys, and keeps them out of logs.
import { generateKeyPair, randomBytes, randomInt } from 'node:crypto';
import { promisify } from 'node:util';
import { type ClusterIdentity, controllerName } from '../../base/identity.ts';
import { hidePasswords } from '../../base/passwords.ts';
import type { KeyPair, Secrets } from '../../model/secrets.ts';

const newSeed = (): string => randomBytes(32).toString('base64');
const tokenPart = (length: number): string => Array.from({ length }, () => randomInt(36).toString(36)).join('');
export const newJoinToken = (): string => `${tokenPart(6)}.${tokenPart(16)}`;

/** RSA, because that is all that several clouds' identity federation accepts. */
async function newServiceAccountKey(): Promise<string> {
  const { privateKey } = await promisify(generateKeyPair)('rsa', { modulusLength: 2048 });
  return privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
}

/** `suffix` sets the names of a rotation's keys apart from those before. */
export async function generateSecrets(cluster: ClusterIdentity, now: Date, suffix = ''): Promise<Secrets> {
  const [serviceAccountKey, { createAuthority }] = await Promise.all([newServiceAccountKey(), import('./x509.ts')]);
  const authority = async (name: string): Promise<[KeyPair]> => [
    await createAuthority({ name: name + suffix, organisations: [controllerName(cluster)] }, now),
  ];
  return {
    version: 1,
    authorities: {
      cluster: await authority('kubernetes'),
      etcd: await authority('etcd-ca'),
      frontProxy: await authority('front-proxy-ca'),
    },
    serviceAccountKeys: [serviceAccountKey],
    encryptionKeys: [{ name: `key${suffix || '-1'}`, secret: newSeed() }],
    bootstrapTokens: [newJoinToken()],
    sshClientSeeds: [newSeed()],
    hostKeySeeds: [newSeed()],
  };
}

/** Makes a machine's log fit to show, even one that starts in the middle of a key. */
export function redact(text: string, secrets?: Secrets): string {
  const words = [
    ...(secrets?.bootstrapTokens ?? []).map((token) => token.slice(token.indexOf('.') + 1)),
    ...(secrets?.backupKeys ?? []),
    ...(secrets?.encryptionKeys ?? []).map((key) => key.secret),
  ];
  return words
    .reduce((rest, word) => rest.replaceAll(word, '[redacted]'), hidePasswords(text))
    .replace(/(?<![\w.-])([a-z0-9]{6}\.)[a-z0-9]{16}(?![\w-]|\.\w)/g, '$1[redacted]')
    .replace(/-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(-----END [A-Z ]*PRIVATE KEY-----|$)/g, '[redacted]')
    .replace(/^.*\n.*-----END [A-Z ]*PRIVATE KEY-----/gm, '[redacted]')
    .replace(/[A-Za-z0-9+/]{60,}={0,2}/g, (run) => (/^[0-9a-f]+$/.test(run) ? run : '[redacted]'));
}
