import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { Reply } from './reply.ts';
import { parseRequest, type Request } from './request.ts';

export type Outcome = Reply | 'hang-up';

export interface Endpoint {
  url: string;
  close(): Promise<void>;
}

/** Serves AWS requests on a free loopback port. A fault of the lab itself goes to `onError`. */
export async function listen(
  handle: (request: Request) => Promise<Outcome>,
  onError: (error: unknown) => void,
): Promise<Endpoint> {
  const server = createServer(async (incoming, response) => {
    const body = await text(incoming).catch(() => undefined);
    if (body === undefined) return;
    try {
      const { method = 'GET', url = '/', headers } = incoming;
      const outcome = await handle(parseRequest({ method, url, headers, body }));
      if (outcome === 'hang-up') response.destroy();
      else response.writeHead(outcome.status, outcome.headers).end(outcome.body);
    } catch (error) {
      onError(error);
      response.writeHead(500).end(String(error));
    }
  });
  // Closing an idle connection would race with the client's next call: a fault that nobody asked for.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
