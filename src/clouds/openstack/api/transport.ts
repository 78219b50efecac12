// HTTP to the services: one attempt of one request, under the engine's limits and retries.
import { type Dispatcher, EnvHttpProxyAgent, request } from 'undici';
import { messageOf } from '../../../base/errors.ts';
import type { Runtime } from '../../../base/runtime.ts';
import type { Calls } from '../../../engine/calls.ts';
import { CloudError } from '../../../engine/faults.ts';
import { CloudClock } from '../../provider.ts';
import type { Service } from './catalog.ts';
import type { Tls } from './config.ts';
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

export class Transport {
  readonly clock: CloudClock;
  readonly #calls: Calls;
  readonly #dispatcher: Dispatcher;

  constructor(runtime: Runtime, calls: Calls, { verify, ...files }: Tls) {
    const variable = (name: string): string => runtime.env[name] ?? runtime.env[name.toUpperCase()] ?? '';
    const tls = { ...files, rejectUnauthorized: verify };
    this.clock = new CloudClock(runtime);
    this.#calls = calls;
    this.#dispatcher = new EnvHttpProxyAgent({
      httpProxy: variable('http_proxy'),
      httpsProxy: variable('https_proxy'),
      noProxy: variable('no_proxy'),
      connect: tls,
      requestTls: tls,
      headersTimeout: REPLY_WITHIN_MS,
      bodyTimeout: REPLY_WITHIN_MS,
    });
  }

  send(exchange: Exchange): Promise<Reply> {
    return this.#calls.send(exchange, async (trace) => {
      const { status, ...reply } = await this.#perform(exchange).catch((error: unknown) => {
        throw unanswered(exchange, error);
      });
      this.clock.saw(reply.header('date'));
      const requestId = reply.header('x-openstack-request-id');
      trace.requestId = requestId;
      if (status < 300) return reply;
      const failure = { status, requestId, text: reply.text, retryAfter: reply.header('retry-after') };
      throw errorOf(exchange.service, exchange.action, failure);
    });
  }

  async #perform({ url, method, headers, body }: Exchange): Promise<Reply & { status: number }> {
    const reply = await request(url, {
      method,
      dispatcher: this.#dispatcher,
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
    void this.#dispatcher.destroy();
  }
}
