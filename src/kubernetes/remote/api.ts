// The few calls that Keelson makes to the Kubernetes API.
import type { Duplex } from 'node:stream';
import * as z from 'zod';
import { KeelsonError } from '../../base/errors.ts';
import type { Manifest } from '../addons/objects.ts';
import { API_NAME } from '../names.ts';
import type { KubernetesReader } from '../run.ts';
import { redact } from '../secrets.ts';
import { unreachable } from '../wait.ts';
import { type Call, jsonOf, type Reply, send } from './https.ts';

export type ObjectName = Pick<Manifest, 'apiVersion' | 'kind' | 'metadata'>;

/** Keelson holds the CA anyway, and must still get in when every binding is gone. */
const CLIENT = { name: 'keelson', organisations: ['system:masters'] };
const NOT_FOUND = 404;
const statusSchema = z.object({ message: z.string() });

/** Every built-in kind that Keelson writes has a regular plural. */
export function pathOf({ apiVersion, kind, metadata }: ObjectName): string {
  const root = apiVersion.includes('/') ? '/apis' : '/api';
  const scope = metadata.namespace ? `/namespaces/${metadata.namespace}` : '';
  return `${root}/${apiVersion}${scope}/${kind.toLowerCase()}s/${encodeURIComponent(metadata.name)}`;
}

/** Each method is one attempt. A server that is down, busy or starting throws `unreachable`. */
export class KubernetesApi {
  readonly #reader: KubernetesReader;
  readonly #dial: () => Promise<Duplex>;

  constructor(reader: KubernetesReader, dial: () => Promise<Duplex>) {
    this.#reader = reader;
    this.#dial = dial;
  }

  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    const parsed = schema.safeParse(jsonOf(await this.#call({ method: 'GET', path })));
    if (parsed.success) return parsed.data;
    throw new KeelsonError('kubernetes', `The API's answer to GET ${path} has an unknown form`, 'Run apply again.');
  }

  /** Server-side apply, which takes back the fields that others have changed. */
  async apply(manifest: Manifest): Promise<void> {
    const path = `${pathOf(manifest)}?fieldManager=keelson&force=true`;
    await this.#call({ method: 'PATCH', path, body: manifest, contentType: 'application/apply-patch+yaml' });
  }

  async remove(object: ObjectName): Promise<void> {
    await this.#call({ method: 'DELETE', path: pathOf(object) });
  }

  async #call(call: Call): Promise<Reply> {
    const secrets = await this.#reader.secrets();
    const authorities = secrets.authorities.cluster;
    const server = { peer: 'the Kubernetes API', name: API_NAME, authorities, client: CLIENT, dial: this.#dial };
    const reply = await send(this.#reader.runtime, server, call);
    const { status } = reply;
    if (status < 300 || (status === NOT_FOUND && call.method === 'DELETE')) return reply;
    const reason = redact(statusSchema.safeParse(jsonOf(reply)).data?.message ?? reply.text.slice(0, 200), secrets);
    const message = `the Kubernetes API answered ${call.method} ${call.path.split('?')[0]} with ${status}: ${reason}`;
    if (status >= 500 || status === 429 || status === 409) throw unreachable(message);
    throw new KeelsonError('kubernetes', message, "Correct what it names, and check this computer's clock.");
  }
}
