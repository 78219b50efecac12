// An object's bytes as a reply, with HTTP's ranges.
import type { Reply, Request } from './cloud.ts';

/** It takes only ranges that run to the end. */
export function contentReply({ headers: { range } }: Request, base64: string, own: Record<string, string>): Reply {
  const all = Buffer.from(base64, 'base64');
  const from = /^bytes=(\d+)-$/.exec(range ?? '')?.[1];
  if (Number(from) >= all.length) return { status: 416, body: '' };
  const headers = {
    ...own,
    'content-type': 'application/octet-stream',
    ...(from && { 'content-range': `bytes ${from}-${all.length - 1}/${all.length}` }),
  };
  return { status: from ? 206 : 200, headers, body: all.toString('latin1', Number(from ?? 0)), encoding: 'latin1' };
}
