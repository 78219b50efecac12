// HTTP to the services: one attempt of one request, under the engine's limits and retries.
import { Agent, type Dispatcher, ProxyAgent, request } from 'undici';
import { messageOf } from '../../../base/errors.ts';
import { trustedCertificates } from '../../../base/extra-cas.ts';
import { proxyFor } from '../../../base/http-proxy.ts';
import { parseJson } from '../../../base/json.ts';
import type { Runtime } from '../../../base/runtime.ts';
import type { Calls } from '../../../engine/calls.ts';
import { CloudError } from '../../../engine/faults.ts';
import { isMapping } from '../../../spec/shape.ts';
import { foreignReply } from '../../kit/foreign-reply.ts';
import { CloudClock } from '../../provider.ts';
import type { Tls } from './config.ts';
import type { Service } from './endpoints.ts';
import { errorOf } from './errors.ts';

const REPLY_WITHIN_MS = 120_000;
const UNTRUSTED = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY/;

export interface Exchange {
  service: Service;
  /** Such as `POST ports`: the method and the path, without ids. */
  action: string;
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  url: string;
  write: boolean;
  repeatable?: boolean;
  headers?: Record<string, string>;
  body?: object;
}

export interface Reply {
  text: string;
  header(name: string): string | undefined;
}

function unanswered({ service, action, url }: Exchange, error: unknown): CloudError {
  const message = `${service} ${action}: ${new URL(url).host} did not answer: ${messageOf(error)}`;
  const code = error instanceof Error && 'code' in error ? String(error.code) : '';
  if (!UNTRUSTED.test(code)) return new CloudError('unclear', message);
  const hint = "If the cloud has a private CA, name its bundle in clouds.yaml's cacert or in OS_CACERT.";
  return new CloudError('unauthenticated', message, { hint });
}

/** Some services word their errors as web pages, but then with a request id. A gateway may strip that header. */
function isOwn({ write, headers }: Exchange, status: number, { text, header }: Reply): boolean {
  const signed = header('x-openstack-request-id') !== undefined;
  if (status >= 300) return signed || isMapping(parseJson(text));
  if (text === '') return write && (signed || status !== 200);
  if (headers?.accept === 'text/plain') return header('content-type')?.startsWith('text/plain') ?? false;
  // A deletion may be answered in plain words, such as "202 Accepted".
  return isMapping(parseJson(text)) || (write && signed && status !== 200 && status !== 201);
}

export class Transport {
  readonly clock: CloudClock;
  readonly calls: Calls;
  readonly #runtime: Runtime;
  readonly #tls: Tls;
  /** By the proxy's URL; the direct one by none. */
  readonly #dispatchers = new Map<string | undefined, Dispatcher>();

  constructor(runtime: Runtime, calls: Calls, tls: Tls) {
    this.clock = new CloudClock(runtime);
    this.calls = calls;
    this.#runtime = runtime;
    this.#tls = tls;
  }

  #dispatcherFor(url: string): Dispatcher {
    const uri = proxyFor(this.#runtime.env, new URL(url))?.href;
    const known = this.#dispatchers.get(uri);
    if (known) return known;
    const { verify, ...files } = this.#tls;
    const ca = trustedCertificates(this.#runtime);
    const tls = { ...files, ca: files.ca ?? ca, rejectUnauthorized: verify };
    // Plain requests go to the proxy whole, since most proxies tunnel only to port 443.
    const dispatcher = uri
      ? new ProxyAgent({ uri, proxyTunnel: false, requestTls: tls, proxyTls: { ca } })
      : new Agent({ connect: tls });
    this.#dispatchers.set(uri, dispatcher);
    return dispatcher;
  }

  send(exchange: Exchange): Promise<Reply> {
    return this.calls.send(exchange, async (trace) => {
      const { status, ...reply } = await this.#perform(exchange).catch((error: unknown) => {
        throw unanswered(exchange, error);
      });
      this.clock.saw(reply.header('date'));
      const requestId = reply.header('x-openstack-request-id');
      trace.requestId = requestId;
      if (!isOwn(exchange, status, reply))
        throw foreignReply(`${exchange.service} ${exchange.action}`, status, 'OpenStack');
      if (status < 300) return reply;
      const failure = { status, requestId, text: reply.text, retryAfter: reply.header('retry-after') };
      throw errorOf(exchange.service, exchange.action, failure);
    });
  }

  async #perform({ url, method, headers, body }: Exchange): Promise<Reply & { status: number }> {
    const reply = await request(url, {
      method,
      signal: AbortSignal.timeout(REPLY_WITHIN_MS),
      dispatcher: this.#dispatcherFor(url),
      body: body && JSON.stringify(body),
      headers: {
        accept: 'application/json',
        'user-agent': 'keelson',
        ...(body && { 'content-type': 'application/json' }),
        ...headers,
      },
    });
    return {
      status: reply.statusCode,
      text: await reply.body.text(),
      header: (name) => [reply.headers[name]].flat()[0],
    };
  }

  close(): void {
    for (const dispatcher of this.#dispatchers.values()) void dispatcher.destroy();
  }
}
