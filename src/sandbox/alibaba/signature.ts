// Checks ACS3-HMAC-SHA256 signatures. The keys are made up, and open nothing but the sandbox.
import { createHash, createHmac } from 'node:crypto';
import type { Request } from '../cloud.ts';
import { ACCOUNT_ID } from './context.ts';
import { refuse } from './inputs.ts';
import type { Doc } from './ledger.ts';

export const KEYS = { id: 'sandbox-access-key', secret: 'keelson-sandbox-made-up-secret' };
const ALGORITHM = 'ACS3-HMAC-SHA256';
const AUTHORIZATION = new RegExp(`^${ALGORITHM} Credential=([^,]+),SignedHeaders=([^,]+),Signature=(\\w+)$`);
const MUST_BE_SIGNED = /^(host|content-type|x-acs-.*)$/;
const MUST_BE_SENT = ['x-acs-date', 'x-acs-signature-nonce'];

const sha256 = (data: string | Buffer): string => createHash('sha256').update(data).digest('hex');
const hmac = (key: string, data: string): string => createHmac('sha256', key).update(data).digest('hex');
export const encode = (value: string): string =>
  encodeURIComponent(value).replace(
    /[!'()*]/g,
    (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`,
  );

/** A session's id says whose it is and when it ends, and its secrets follow from that, so nothing is stored. */
export function sessionKeys(arn: string, endsAt: number): Doc {
  const AccessKeyId = `STS.${endsAt}.${Buffer.from(arn).toString('base64url')}`;
  return {
    AccessKeyId,
    AccessKeySecret: hmac(KEYS.secret, AccessKeyId),
    SecurityToken: hmac(KEYS.secret, `token ${AccessKeyId}`),
    Expiration: new Date(endsAt).toISOString().replace(/\.\d+Z$/, 'Z'),
  };
}

export function holderOf(keyId: string, token: unknown, now: number): { arn: string; secret: string } {
  if (keyId === KEYS.id) return { arn: `acs:ram::${ACCOUNT_ID}:user/sandbox`, secret: KEYS.secret };
  const [, endsAt, holder = ''] =
    /^STS\.(\d+)\.([\w-]+)$/.exec(keyId) ?? refuse('InvalidAccessKeyId.NotFound', 'The access key is not found.', 404);
  if (token !== hmac(KEYS.secret, `token ${keyId}`))
    refuse('InvalidSecurityToken.Malformed', 'The security token is not valid.');
  if (Number(endsAt) <= now) refuse('InvalidSecurityToken.Expired', 'The security token has expired.');
  return { arn: Buffer.from(holder, 'base64url').toString(), secret: hmac(KEYS.secret, keyId) };
}

/** Gives the ARN of whoever signed. */
export function authenticate({ method, url, headers, body }: Request, now: number): string {
  const [, keyId = '', names = '', signature] =
    AUTHORIZATION.exec(headers.authorization ?? '') ?? refuse('IncompleteSignature', 'The request is not signed.');
  const signed = names.split(';');
  const unsigned = [...MUST_BE_SENT, ...Object.keys(headers)].find(
    (name) => MUST_BE_SIGNED.test(name) && !signed.includes(name),
  );
  if (unsigned) refuse('IncompleteSignature', `The header ${unsigned} is not signed.`);
  const { arn, secret } = holderOf(keyId, headers['x-acs-security-token'], now);
  const query = [...url.searchParams]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, value]) => `${encode(name)}=${encode(value)}`);
  const lines = signed.map((name) => `${name}:${String(headers[name] ?? '').trim()}\n`);
  const canonical = [method, url.pathname, query.join('&'), lines.join(''), names, sha256(body)].join('\n');
  if (signature === hmac(secret, `${ALGORITHM}\n${sha256(canonical)}`)) return arn;
  // The real cloud quotes the request too.
  return refuse('SignatureDoesNotMatch', `The signature does not match. The canonical request is: ${canonical}`);
}
