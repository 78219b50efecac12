import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type OutgoingHttpHeaders, type RequestListener } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

export interface Wire {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: string;
  /** The same body, for one that is no text. */
  bytes?: Buffer;
}

export interface Reply {
  status: number;
  headers: OutgoingHttpHeaders;
  body: string;
  /** For a body that is no text: each character is a byte. */
  encoding?: 'latin1';
}

export type Outcome = Reply | 'hang-up';

export interface Endpoint {
  url: string;
  close(): Promise<void>;
}

/** Serves requests on a free loopback port. A fault of the lab itself goes to `onError`. */
export async function listen(
  handle: (request: Wire) => Promise<Outcome>,
  onError: (error: unknown) => void,
  tls?: { key: string; cert: string },
): Promise<Endpoint> {
  const serve: RequestListener = async (incoming, response) => {
    const bytes = await buffer(incoming).catch(() => undefined);
    if (bytes === undefined) return;
    try {
      const { method = 'GET', url = '/', headers } = incoming;
      const outcome = await handle({ method, url, headers, body: bytes.toString(), bytes });
      if (outcome === 'hang-up') response.destroy();
      else response.writeHead(outcome.status, outcome.headers).end(Buffer.from(outcome.body, outcome.encoding));
    } catch (error) {
      onError(error);
      response.writeHead(500).end(String(error));
    }
  };
  const server = tls ? createSecureServer(tls, serve) : createServer(serve);
  // Closing an idle connection would race with the client's next call: a fault that nobody asked for.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
