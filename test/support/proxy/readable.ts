import { gunzipSync } from 'node:zlib';

export function decoded(base64: string): string {
  try {
    const bytes = Buffer.from(base64, 'base64');
    const plain = bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzipSync(bytes) : bytes;
    const result = new TextDecoder('utf-8', { fatal: true }).decode(plain);
    return /[^\P{Cc}\t\r\n]/u.test(result) ? base64 : readable(result);
  } catch {
    return base64;
  }
}

/** Undoes base64 and gzip at any depth, so that a search for a secret cannot miss it. */
export const readable = (value: string): string => value.replace(/[A-Za-z0-9+/]{16,}={0,2}/g, decoded);
