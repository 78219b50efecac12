// HTTP for object stores, whose bodies are too large for the clouds' SDKs and their time limits.
import { type IncomingMessage, request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { messageOf } from '../../../base/errors.ts';
import { CloudError } from '../../../engine/faults.ts';
import { agentOf, type Agents } from '../http.ts';

/** Under the half minute between a lease's last write and its expiry. */
const SILENCE_MS = 25_000;
/** The slowest upload that is waited for, in bytes a millisecond. */
const SLOWEST = 32;
/** No listing or error is longer. */
const LONGEST_TEXT = 16 * 2 ** 20;

export interface Exchange {
  /** For messages. */
  action: string;
  method: string;
  origin: URL;
  /** With its query, and encoded. It is sent as it is. */
  path: string;
  headers: Record<string, string>;
  body?: Uint8Array;
  /** For a call that the store may work on for long. */
  silenceMs?: number;
}

const reasonOf = (error: unknown): string => (error as { code?: string }).code ?? messageOf(error);

/** Gives the reply once its head has come. */
export function exchange(sent: Exchange, agents: Agents | undefined): Promise<IncomingMessage> {
  const { action, method, origin, path, body, silenceMs = SILENCE_MS } = sent;
  const headers = { ...sent.headers, ...(method !== 'GET' && { 'content-length': body?.length ?? 0 }) };
  const options = { ...urlToHttpOptions(origin), method, path, headers, agent: agents && agentOf(agents, origin.href) };
  return new Promise((resolve, reject) => {
    const request = (origin.protocol === 'https:' ? secureRequest : plainRequest)(options, (reply) => {
      clearTimeout(timer);
      // A refusal may come before the body is sent, whose buffer is about to be used again.
      reply.once('close', () => request.writableFinished || request.destroy());
      resolve(reply);
    });
    const fail = (error: unknown): void => {
      clearTimeout(timer);
      request.destroy();
      reject(new CloudError('unclear', `${action} failed: no reply from ${origin.host} (${reasonOf(error)})`));
    };
    const timer = setTimeout(fail, silenceMs + (body?.length ?? 0) / SLOWEST, new Error('timed out'));
    request.on('error', fail).end(body);
  });
}

/** Only the time spent waiting for the store counts as silence, however slow the reader is. */
export async function* chunksOf(reply: IncomingMessage, action: string, silenceMs = SILENCE_MS): AsyncIterable<Buffer> {
  const watch = (): NodeJS.Timeout => setTimeout(() => reply.destroy(new Error('timed out')), silenceMs);
  let timer = watch();
  try {
    for await (const chunk of reply) {
      clearTimeout(timer);
      yield chunk;
      timer = watch();
    }
  } catch (error) {
    throw new CloudError('unclear', `${action} failed: its reply stopped half way (${reasonOf(error)})`);
  } finally {
    clearTimeout(timer);
  }
}

export async function textOf(reply: IncomingMessage, action: string, silenceMs?: number): Promise<string> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of chunksOf(reply, action, silenceMs)) {
    length += chunk.length;
    if (length > LONGEST_TEXT) throw new CloudError('unclear', `${action} failed: its reply does not end`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

export function headerOf({ headers }: IncomingMessage, name: string): string | undefined {
  const value = headers[name];
  return typeof value === 'string' ? value : undefined;
}

/** As RFC 3986 has it, which signatures need. */
export const encoded = (text: string): string =>
  encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
