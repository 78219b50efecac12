// The record, the lease and the secrets, in Secret Manager. Their names keep them apart. The record is held in the
// annotations of secrets that have no version, so reading it needs no access to any payload.
import * as z from 'zod';
import { allFinished } from '../../base/runtime.ts';
import { CloudError, faultOf, unless } from '../../engine/faults.ts';
import { Patience, poll } from '../../engine/patience.ts';
import type { Store, Tags } from '../../engine/store.ts';
import { type Gcp, paged, type Request } from './api/client.ts';
import { nameIn } from './api/resources.ts';

export const CONSISTENCY_MS = 2000;
const ROOTS = { records: 'keelson-record', secrets: 'keelson-secret' } as const;
/** Annotations hold 16 KiB, and a payload 64 KiB. */
const MAX_BYTES = { records: 16_000, secrets: 64_000 };

const strings = z.record(z.string(), z.string()).default({});
const secretSchema = z.object({ name: z.string(), labels: strings, annotations: strings });
const pageSchema = paged.extend({ secrets: z.array(secretSchema).optional() });
const accessSchema = z.object({ payload: z.object({ data: z.string() }) });
type Secret = z.output<typeof secretSchema>;

/** Secrets belong to a project and clusters to a region. No part of a name has an underscore. */
const prefixOf = (gcp: Gcp, root: keyof typeof ROOTS): string => `${ROOTS[root]}_${gcp.block.region}_`;

/** By the rest of their names. */
async function secretsUnder(gcp: Gcp, prefix: string): Promise<[string, Secret][]> {
  const request: Request = {
    service: 'secretmanager',
    action: 'secrets.list',
    path: `${gcp.projectPath}/secrets`,
    query: { filter: `name:${prefix}`, pageSize: 1000 },
  };
  const found = await gcp.list(request, pageSchema, ({ secrets }) => secrets);
  return found
    .filter(({ name }) => nameIn(name).startsWith(prefix))
    .map((secret) => [nameIn(secret.name).slice(prefix.length), secret]);
}

export async function recordEntries(gcp: Gcp): Promise<{ cluster: string; entry: string }[]> {
  return (await secretsUnder(gcp, prefixOf(gcp, 'records'))).flatMap(([rest]) => {
    const [cluster, entry, deeper] = rest.split('_');
    return cluster && entry && !deeper ? [{ cluster, entry }] : [];
  });
}

abstract class SecretManagerStore implements Store {
  readonly maxBytes: number;
  protected readonly gcp: Gcp;
  readonly #prefix: string;
  /** What this run made, and may be too new to be known everywhere. */
  readonly #made = new Set<string>();

  constructor(gcp: Gcp, root: keyof typeof ROOTS, clusterName: string) {
    this.gcp = gcp;
    this.maxBytes = MAX_BYTES[root];
    this.#prefix = `${prefixOf(gcp, root)}${clusterName}_`;
  }

  abstract create(name: string, value: string, tags: Tags): Promise<void>;
  abstract overwrite(name: string, value: string): Promise<void>;
  protected abstract valueIn(name: string, secret: Secret): Promise<string> | string;

  async list(): Promise<Map<string, string>> {
    const secrets = await secretsUnder(this.gcp, this.#prefix);
    return new Map(
      await allFinished(secrets.map(async ([name, secret]) => [name, await this.valueIn(name, secret)] as const)),
    );
  }

  async delete(names: readonly string[]): Promise<void> {
    await allFinished(
      names.map((name) =>
        poll(this.gcp.runtime, this.#made.delete(name) ? CONSISTENCY_MS * 5 : 0, () =>
          unless(
            'missing',
            this.gcp.call(
              { ...this.request('secrets.delete', name), method: 'DELETE', write: 'repeatable' },
              z.unknown(),
            ),
          ),
        ),
      ),
    );
  }

  async retag(names: readonly string[], tags: Tags, removed: readonly string[]): Promise<void> {
    const secrets = (await secretsUnder(this.gcp, this.#prefix)).filter(([name]) => names.includes(name));
    await allFinished(
      secrets.map(([name, { labels }]) => {
        const kept = Object.entries(labels).filter(([key]) => !removed.includes(key));
        return this.patch(name, 'labels', { ...Object.fromEntries(kept), ...tags });
      }),
    );
  }

  protected request(action: string, name: string, tail = ''): Request {
    return { service: 'secretmanager', action, path: `${this.gcp.projectPath}/secrets/${this.#prefix}${name}${tail}` };
  }

  /** False if the name is taken. */
  protected async add(name: string, fields: object): Promise<boolean> {
    const { projectPath, block } = this.gcp;
    const body = { ...fields, replication: { userManaged: { replicas: [{ location: block.region }] } } };
    const query = { secretId: this.#prefix + name };
    const request: Request = {
      service: 'secretmanager',
      action: 'secrets.create',
      method: 'POST',
      path: `${projectPath}/secrets`,
      query,
      body,
      write: 'repeatable',
    };
    this.#made.add(name);
    return !!(await unless('exists', this.gcp.call(request, secretSchema)));
  }

  protected patch(name: string, field: 'labels' | 'annotations', values: Tags): Promise<void> {
    return this.change({
      ...this.request('secrets.patch', name),
      method: 'PATCH',
      query: { updateMask: field },
      body: { [field]: values },
    });
  }

  protected async change(request: Request): Promise<void> {
    const patience = new Patience(this.gcp.runtime, request.path);
    for (;;) {
      try {
        return await this.gcp.send({ ...request, write: 'repeatable' });
      } catch (error) {
        await patience.endure(error, ['missing']);
      }
    }
  }
}

export class RecordStore extends SecretManagerStore {
  constructor(gcp: Gcp, clusterName: string) {
    super(gcp, 'records', clusterName);
  }

  async create(name: string, value: string, labels: Tags): Promise<void> {
    await this.add(name, { labels, annotations: { value } });
  }

  overwrite(name: string, value: string): Promise<void> {
    return this.patch(name, 'annotations', { value });
  }

  protected valueIn(_name: string, { annotations }: Secret): string {
    return annotations.value ?? '';
  }
}

export class PayloadStore extends SecretManagerStore {
  constructor(gcp: Gcp, clusterName: string) {
    super(gcp, 'secrets', clusterName);
  }

  /** Two writes. A secret that got only the first is listed as empty, so that it can be cleared away. */
  async create(name: string, value: string, labels: Tags): Promise<void> {
    if ((await this.add(name, { labels })) || (await this.valueIn(name)) === '') await this.overwrite(name, value);
  }

  overwrite(name: string, value: string): Promise<void> {
    const body = { payload: { data: Buffer.from(value).toString('base64') } };
    return this.change({ ...this.request('secrets.addVersion', name, ':addVersion'), method: 'POST', body });
  }

  protected async valueIn(name: string): Promise<string> {
    try {
      const { payload } = await this.gcp.call(
        this.request('versions.access', name, '/versions/latest:access'),
        accessSchema,
      );
      return Buffer.from(payload.data, 'base64').toString();
    } catch (error) {
      const disabled = error instanceof CloudError && error.cloudCode === 'FAILED_PRECONDITION';
      if (disabled || faultOf(error) === 'missing') return '';
      throw error;
    }
  }
}
