// Checks OSS4-HMAC-SHA256 signatures.
import { createHash, createHmac } from 'node:crypto';
import type { Request } from '../../cloud.ts';
import { refuse } from '../inputs.ts';
import { encode, holderOf } from '../signature.ts';

export const ALGORITHM = 'OSS4-HMAC-SHA256';
const AUTHORIZATION = /^\S+ Credential=([^/]+)\/\d{8}\/([^/]+)\/oss\/aliyun_v4_request,Signature=(\w+)$/;
const SIGNED = /^(content-type|content-md5|x-oss-.*)$/;

const hmac = (key: string | Buffer, data: string): Buffer => createHmac('sha256', key).update(data).digest();

/** The bucket is in the URL's path. */
export function signatureOf({ method, url, headers }: Omit<Request, 'body'>, region: string, secret: string): string {
  const query = [...url.searchParams].map(([name, value]) => [encode(name), encode(value)] as const);
  const lines = Object.keys(headers)
    .filter((name) => SIGNED.test(name))
    .sort();
  const canonical = [
    method,
    decodeURIComponent(url.pathname).split('/').map(encode).join('/'),
    query
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, value]) => name + (value && `=${value}`))
      .join('&'),
    lines.map((name) => `${name}:${String(headers[name]).trim()}\n`).join(''),
    '',
    'UNSIGNED-PAYLOAD',
  ].join('\n');
  const time = String(headers['x-oss-date']);
  const day = time.slice(0, 8);
  const key = hmac(hmac(hmac(hmac(`aliyun_v4${secret}`, day), region), 'oss'), 'aliyun_v4_request');
  const digest = createHash('sha256').update(canonical).digest('hex');
  return hmac(key, `${ALGORITHM}\n${time}\n${day}/${region}/oss/aliyun_v4_request\n${digest}`).toString('hex');
}

/** Gives the region that the request was signed for. */
export function authenticate(request: Request, now: number): string {
  const { headers, body } = request;
  const [, keyId = '', region = '', signature] =
    AUTHORIZATION.exec(headers.authorization ?? '') ??
    refuse('InvalidArgument', 'The Authorization header is not valid.');
  if (headers['x-oss-content-sha256'] !== 'UNSIGNED-PAYLOAD')
    refuse('InvalidArgument', 'The payload must be unsigned.');
  const { secret } = holderOf(keyId, headers['x-oss-security-token'], now);
  if (signature !== signatureOf(request, region, secret))
    refuse('SignatureDoesNotMatch', 'The signature differs.', 403);
  const time = String(headers['x-oss-date']).replace(/^(....)(..)(..T..)(..)/, '$1-$2-$3:$4:');
  if (!(Math.abs(Date.parse(time) - now) <= 15 * 60_000))
    refuse('RequestTimeTooSkewed', 'The request time is too far from the current time.', 403);
  const digest = headers['content-md5'];
  if (digest && digest !== createHash('md5').update(body).digest('base64'))
    refuse('InvalidDigest', 'The Content-MD5 you specified was invalid.');
  return region;
}
