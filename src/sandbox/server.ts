import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { KeelsonError, messageOf } from '../base/errors.ts';
import type { Reply, Request } from './cloud.ts';
import type { Outcome } from './faults.ts';

const HOST = '127.0.0.1';
const MAX_BODY_BYTES = 16 * 2 ** 20;
/** Some clouds take user data in the query. */
const MAX_HEADER_BYTES = 2 ** 17;

export interface Endpoint {
  url: string;
  close(): Promise<void>;
}

export interface Service {
  handle(request: Request): Promise<Outcome> | Outcome;
  now(): number;
  /** A fault of the sandbox itself. */
  onError(error: unknown): void;
}

export function problem(status: number, message: string): Reply {
  return { status, body: JSON.stringify({ error: { code: status, message } }) };
}

/** Undefined if it is too large. */
function bodyOf(incoming: IncomingMessage): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  incoming.on('data', (chunk: Buffer) => {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  });
  return new Promise((resolve) =>
    incoming.on('end', () => resolve(size <= MAX_BODY_BYTES ? Buffer.concat(chunks) : undefined)),
  );
}

async function answer(service: Service, incoming: IncomingMessage): Promise<Outcome> {
  const { method = 'GET', url: target = '/', headers, socket } = incoming;
  const body = await bodyOf(incoming);
  if (!body) return problem(413, `The sandbox takes requests of up to ${MAX_BODY_BYTES} bytes.`);
  const origin = `http://${HOST}:${socket.localPort}`;
  if (!URL.canParse(target, origin)) return problem(400, 'The request has no valid path.');
  try {
    return await service.handle({ method, url: new URL(target, origin), headers, body });
  } catch (error) {
    service.onError(error);
    // Not a status that clients try again: waiting does not repair it.
    return problem(400, `The sandbox failed: ${messageOf(error)}`);
  }
}

/** Serves on loopback only. Port 0 takes a free one. */
export async function listen(service: Service, port = 0): Promise<Endpoint> {
  const server = createServer({ maxHeaderSize: MAX_HEADER_BYTES }, async (incoming, response) => {
    const reply = await answer(service, incoming);
    if (!reply) return void response.destroy();
    const date = new Date(service.now()).toUTCString();
    response.writeHead(reply.status, { 'content-type': 'application/json; charset=UTF-8', date, ...reply.headers });
    response.end(Buffer.from(reply.body, reply.encoding));
  });
  // Closing an idle connection would race with the client's next call: a fault that nobody asked for.
  server.keepAliveTimeout = 0;
  await once(server.listen({ port, host: HOST, backlog: 4096 }), 'listening').catch((error: unknown) => {
    const message = `The sandbox cannot listen on port ${port}: ${messageOf(error)}`;
    throw new KeelsonError('usage', message, 'Choose another with { port }, or leave it out for a free one.');
  });
  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
