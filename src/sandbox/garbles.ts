// Replies that are not the cloud's own, as a proxy, a gateway or a failing network gives them.
import type { Reply } from './cloud.ts';

const page = (status: number): Reply => ({
  status,
  headers: { 'content-type': 'text/html' },
  body: '<!DOCTYPE html><html><body><h1>Blocked</h1></body></html>',
});

/** These come in the cloud's place, which never sees the call. */
const INTERCEPTED = {
  page: page(200),
  'refusing-page': page(403),
  'missing-page': page(404),
  'bare-404': { status: 404, body: '' },
};

const half = ({ body }: Reply): string => body.slice(0, body.length / 2);
const promising = (reply: Reply, connection: string): Reply => ({
  status: reply.status === 204 ? 200 : reply.status,
  headers: {
    ...reply.headers,
    connection,
    'content-length': String(Buffer.byteLength(reply.body, reply.encoding) + 1),
  },
  body: half(reply),
  encoding: reply.encoding,
});

/** These spoil the cloud's own reply, after it has performed the call. */
const SPOILT = {
  empty: (): Reply => ({ status: 200, body: '' }),
  /** Passed on as if it were whole. */
  cut: (reply: Reply): Reply => ({ status: reply.status, body: half(reply) }),
  broken: (reply: Reply): Reply => promising(reply, 'close'),
  stalled: (reply: Reply): Reply => promising(reply, 'keep-alive'),
};

export type Garble = keyof typeof INTERCEPTED | keyof typeof SPOILT;

/** All but `stalled`, which takes a client's whole time limit. */
export const QUICK_GARBLES: readonly Garble[] = [
  'page',
  'refusing-page',
  'missing-page',
  'bare-404',
  'empty',
  'cut',
  'broken',
];

const isIntercepted = (garble: Garble): garble is keyof typeof INTERCEPTED => garble in INTERCEPTED;

export async function garbled(garble: Garble, perform: () => Promise<Reply> | Reply): Promise<Reply> {
  return isIntercepted(garble) ? INTERCEPTED[garble] : SPOILT[garble](await perform());
}
