// An HTTP proxy that wants a password, and leads only to loopback.
import { once } from 'node:events';
import { createServer, type IncomingMessage, request } from 'node:http';
import { type AddressInfo, connect, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

export const PROXY_PASSWORD = 'pr0xy/word';

/** Open until the current test ends. */
export async function forwardProxy() {
  /** The targets of plain requests, and the tunnels' own ends. */
  const [requests, tunnels]: [string[], Socket[]] = [[], []];
  const admits = ({ headers }: IncomingMessage, target: string) =>
    headers['proxy-authorization'] === `Basic ${btoa(`ann:${PROXY_PASSWORD}`)}` &&
    /^(http:\/\/)?127\.0\.0\.1:/.test(target);

  const server = createServer({ maxHeaderSize: 2 ** 17, keepAliveTimeout: 0 }, (incoming, response) => {
    const { url = '', method, headers } = incoming;
    if (!admits(incoming, url)) return response.writeHead(407).end();
    requests.push(url);
    const onward = request(url, { method, headers, agent: false }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
    );
    incoming.pipe(onward.on('error', () => response.destroy()));
  });
  server.on('connect', (incoming, client) => {
    client.on('error', () => {});
    if (!admits(incoming, incoming.url!)) return client.end('HTTP/1.1 407 Who is it\r\n\r\n');
    const onward = connect(Number(incoming.url!.split(':')[1]), '127.0.0.1', () => {
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      client.pipe(onward).pipe(client);
    });
    tunnels.push(onward.on('error', () => client.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
    for (const socket of tunnels) socket.destroy();
  });
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { host, url: `http://ann:${encodeURIComponent(PROXY_PASSWORD)}@${host}`, requests, tunnels };
}
