// A project in a region, signed in. Every reply is checked against a schema before it is used.
import * as z from 'zod';
import { KeelsonError } from '../../../base/errors.ts';
import { parseJson } from '../../../base/json.ts';
import { type Runtime, sleep } from '../../../base/runtime.ts';
import type { Calls } from '../../../engine/calls.ts';
import { CloudError, faultOf } from '../../../engine/faults.ts';
import type { OpenStackSpec } from '../../../spec/clouds/openstack.ts';
import { type Agents, agentsFor } from '../../kit/http.ts';
import { refusal } from '../../kit/refusals.ts';
import { loadSettings, type Settings, type Tls, tlsOf } from './config.ts';
import { type Endpoints, endpointsOf, type Service, SERVICES } from './endpoints.ts';
import { authUrlOf, issueToken, type Token, Tokens } from './token.ts';
import { type Exchange, Transport } from './transport.ts';

/** Rocky's: server tags at creation, flavors with their extra specs, and a server group's single policy. */
const NOVA_HEADERS = { 'openstack-api-version': 'compute 2.64' };
/** How long a write whose reply was lost may still be at work in the service. */
export const CONSISTENCY_MS = 1000;

export type Query = Record<string, string | readonly string[] | undefined>;

/** A kind of object, and where its service keeps it. */
export interface Collection<T> {
  service: Service;
  path: string;
  /** The keys around a listing and around one object. Glance and Designate put none around one. */
  many: string;
  one?: string;
  /** Nova and Cinder list only names at `path` itself. */
  detail?: boolean;
  /** There are as many as machines, and the listing takes a `limit`. */
  numerous?: boolean;
  schema: z.ZodType<T>;
}

const pageSchema = z.record(z.string(), z.unknown());
const relations = z.array(z.object({ rel: z.string(), href: z.string() }));
const consoleSchema = z.object({ output: z.string().nullish() });
const links = z.object({ next: z.string().nullish() });

function nextLink(page: Record<string, unknown>, many: string): string | undefined {
  const related = relations.safeParse(page[`${many}_links`]).data?.find(({ rel }) => rel === 'next');
  return related?.href ?? links.safeParse(page).data?.next ?? links.safeParse(page.links).data?.next ?? undefined;
}

function searchOf(query: Query): URLSearchParams {
  const pairs = Object.entries(query).flatMap(([name, values = []]) =>
    [values].flat().map((value): [string, string] => [name, value]),
  );
  return new URLSearchParams(pairs);
}

const actionOf = (method: string, path: string): string =>
  `${method} ${path.replace(/\?.*/, '').replace(/\/[0-9a-f-]{32,}/g, '/{id}')}`;

function checked<T>(schema: z.ZodType<T>, value: unknown, { service, path }: { service: Service; path: string }): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const where = parsed.error.issues[0]?.path.join('.') || 'its top';
  throw new CloudError('unclear', `${service} answered about ${path} in a form that Keelson cannot read, at ${where}`);
}

function unwrapped<T>(collection: Collection<T>, text: string): T {
  const document = checked(pageSchema, parseJson(text), collection);
  return checked(collection.schema, collection.one ? document[collection.one] : document, collection);
}

export interface Login {
  settings: Settings;
  tls: Tls;
  region?: string;
  /** Another project is refused. */
  projectId?: string;
  /** For `numerous` objects. Default: as many as the service gives. */
  pageSize?: number;
}

export class OpenStack {
  readonly runtime: Runtime;
  readonly settings: Settings;
  readonly transport: Transport;
  readonly calls: Calls;
  /** For the store of backups, which is no part of the cloud. */
  readonly agents: Agents | undefined;
  /** The first token, for who and where the run is. */
  readonly identity: Token;
  readonly endpoints: Endpoints;
  readonly #tokens: Tokens;
  readonly #pageSize: number | undefined;
  readonly #remembered = new Map<string, Promise<unknown>>();

  constructor(runtime: Runtime, transport: Transport, signedIn: Omit<Login, 'tls'> & { token: Token }) {
    const { settings, token, region, pageSize } = signedIn;
    this.#pageSize = pageSize;
    this.runtime = runtime;
    this.settings = settings;
    this.transport = transport;
    this.calls = transport.calls;
    this.agents = agentsFor(runtime);
    this.identity = token;
    this.endpoints = endpointsOf(token.catalog, settings, { region, projectId: token.project.id });
    this.endpoints.urls.keystone = authUrlOf(settings);
    this.#tokens = new Tokens(transport, settings, token);
  }

  /** An administrator's listings span all projects unless they are held to one. */
  get inProject(): Query {
    return { project_id: this.identity.project.id };
  }

  has(service: Service): boolean {
    return this.endpoints.urls[service] !== undefined;
  }

  /** For what does not change during a run. A failure is not remembered. */
  remember<T>(name: string, read: () => Promise<T>): Promise<T> {
    const result = (this.#remembered.get(name) as Promise<T> | undefined) ?? read();
    this.#remembered.set(name, result);
    result.catch(() => this.#remembered.delete(name));
    return result;
  }

  /** All pages or an error. Only the position is taken from a link: behind a proxy its host is often wrong. */
  async list<T>(collection: Collection<T>, query: Query = {}): Promise<T[]> {
    const { service, path, many, detail, numerous, schema } = collection;
    const search = searchOf({ limit: numerous ? this.#pageSize?.toString() : undefined, ...query });
    const asked = new Set<string>();
    const items: T[] = [];
    while (!asked.has(search.toString())) {
      asked.add(search.toString());
      const address = `${path}${detail ? '/detail' : ''}${search.size > 0 ? `?${search}` : ''}`;
      const text = await this.text(service, address).catch((error: unknown) => {
        if (asked.size === 1 || !(error instanceof CloudError) || !/marker|HTTP 404/i.test(error.message)) throw error;
        return undefined;
      });
      // The last item of the page before was deleted meanwhile, and the position with it.
      if (text === undefined) return sleep(this.runtime, 100).then(() => this.list(collection, query));
      const page = checked(pageSchema, parseJson(text), collection);
      const found = checked(z.array(schema), page[many], collection);
      items.push(...found);
      const next = found.length > 0 && nextLink(page, many);
      if (!next) return items;
      for (const [name, value] of new URL(next, 'http://link').searchParams) {
        if (['marker', 'offset', 'limit'].includes(name)) search.set(name, value);
      }
    }
    throw new CloudError('unclear', `${service} gives the same page of ${path} again and again`);
  }

  async get<T>(collection: Collection<T>, id: string): Promise<T> {
    return unwrapped(collection, await this.text(collection.service, `${collection.path}/${id}`));
  }

  text(service: Service, path: string, headers?: Record<string, string>): Promise<string> {
    return this.#send(service, path, { method: 'GET', write: false, headers });
  }

  async create<T>(collection: Collection<T>, fields: object, options: { repeatable?: boolean } = {}): Promise<T> {
    const { service, path, one } = collection;
    return unwrapped(collection, await this.post(service, path, one ? { [one]: fields } : fields, options));
  }

  async update<T>(collection: Collection<T>, id: string, fields: object): Promise<T> {
    const { service, path, one } = collection;
    return unwrapped(collection, await this.put(service, `${path}/${id}`, one ? { [one]: fields } : fields));
  }

  async delete({ service, path }: { service: Service; path: string }, id: string): Promise<void> {
    await this.#send(service, `${path}/${id}`, { method: 'DELETE', write: true, repeatable: true });
  }

  /** Nothing stops a duplicate here, so an unclear write gets time to show before the caller looks for it. */
  async post(service: Service, path: string, body: object, options: { repeatable?: boolean } = {}): Promise<string> {
    try {
      return await this.#send(service, path, { method: 'POST', write: true, body, ...options });
    } catch (error) {
      if (faultOf(error) === 'unclear') await sleep(this.runtime, CONSISTENCY_MS);
      throw error;
    }
  }

  /** Nova takes this read as a POST. */
  async consoleOutput(serverId: string): Promise<string> {
    const request = { method: 'POST', write: false, body: { 'os-getConsoleOutput': {} } } as const;
    const reply = parseJson(await this.#send('nova', `servers/${serverId}/action`, request));
    return checked(consoleSchema, reply, { service: 'nova', path: 'a console' }).output ?? '';
  }

  put(service: Service, path: string, body?: object, { repeatable = true } = {}): Promise<string> {
    return this.#send(service, path, { method: 'PUT', write: true, body, repeatable });
  }

  async #send(service: Service, path: string, request: Omit<Exchange, 'service' | 'action' | 'url'>): Promise<string> {
    const base = this.endpoints.urls[service];
    if (!base) {
      const { region, interface: side } = this.endpoints;
      const message = `The catalogue of ${region} has no ${side} endpoint for ${service} (${SERVICES[service].types[0]})`;
      throw new KeelsonError(
        'unavailable',
        message,
        "Check the region and the interface, or ask the cloud's operator.",
      );
    }
    const exchange = { ...request, service, action: actionOf(request.method, path), url: `${base}/${path}` };
    const attempt = async ({ id }: Token): Promise<string> => {
      const headers = { ...(service === 'nova' && NOVA_HEADERS), ...request.headers, 'x-auth-token': id };
      return (await this.transport.send({ ...exchange, headers })).text;
    };
    const token = await this.#tokens.current();
    return attempt(token).catch(async (error: unknown) => {
      if (faultOf(error) !== 'unauthenticated') throw error;
      return attempt(await this.#tokens.after(token));
    });
  }
}

export async function signInWith({ tls, ...login }: Login, runtime: Runtime, calls: Calls): Promise<OpenStack> {
  const { settings, projectId } = login;
  const transport = new Transport(runtime, calls, tls);
  try {
    const token = await issueToken(transport, settings);
    const { id, name } = token.project;
    if (projectId !== undefined && projectId !== id) {
      const message = `The credentials are for project ${id} (${name}), but spec.cloud.openstack.projectId is ${projectId}`;
      throw refusal(message, 'Sign in to that project, or correct the field.');
    }
    return new OpenStack(runtime, transport, { ...login, token });
  } catch (error) {
    transport.close();
    throw error;
  }
}

export async function signIn(block: OpenStackSpec, runtime: Runtime, calls: Calls): Promise<OpenStack> {
  const settings = loadSettings(block.cloud, runtime.env);
  const { region, projectId } = block;
  return signInWith({ settings, tls: tlsOf(settings), region, projectId }, runtime, calls);
}
