// Leader election on a Lease. Only this process's own clock is trusted: a lease has expired once it stood still for long.
import * as z from 'zod';
import { messageOf } from '../../base/errors.ts';
import type { Log } from '../log.ts';
import { jittered, pause } from '../timing.ts';
import { hasStatus, type KubeClient, unlessAbsent } from './client.ts';
import type { Named } from './objects.ts';

const leaseSchema = z.object({
  metadata: z.looseObject({ resourceVersion: z.string() }),
  spec: z
    .object({
      holderIdentity: z.string().optional(),
      leaseDurationSeconds: z.number().optional(),
      acquireTime: z.string().optional(),
      leaseTransitions: z.number().optional(),
    })
    .default({}),
});
type Lease = z.output<typeof leaseSchema>;

export interface Candidacy extends Named {
  identity: string;
  durationMs: number;
}

const microTime = (): string => new Date().toISOString().replace('Z', '000Z');

export class Election {
  readonly #kube: KubeClient;
  readonly #candidacy: Candidacy;
  readonly #log: Log;
  readonly #collection: string;
  readonly #path: string;
  #seen = { version: '', at: 0 };
  #renewedAt = 0;
  /** Whether the last attempt got an answer, whoever leads. */
  inTouch = false;

  constructor(kube: KubeClient, candidacy: Candidacy, log: Log) {
    this.#kube = kube;
    this.#candidacy = candidacy;
    this.#log = log;
    this.#collection = `/apis/coordination.k8s.io/v1/namespaces/${candidacy.namespace}/leases`;
    this.#path = `${this.#collection}/${candidacy.name}`;
  }

  /** False if it was stopped first. */
  async win(signal: AbortSignal): Promise<boolean> {
    while (!signal.aborted) {
      if ((await this.#attempt(this.#termMs)) === 'ours') return true;
      await this.#rest(signal);
    }
    return false;
  }

  /** Returns when stopped, or when the lease is lost: in good time before anyone else can take it. */
  async keep(signal: AbortSignal): Promise<void> {
    for (;;) {
      await this.#rest(signal);
      const leftMs = this.#renewedAt + this.#termMs - performance.now();
      if (signal.aborted || leftMs <= 0 || (await this.#attempt(leftMs)) === 'theirs') return;
    }
  }

  /** Lets a standby start at once. */
  async resign(): Promise<void> {
    try {
      const lease = await this.#kube.get(this.#path, leaseSchema);
      if (lease.spec.holderIdentity !== this.#candidacy.identity) return;
      const body = { ...lease, spec: { ...lease.spec, holderIdentity: undefined } };
      await this.#kube.send({ method: 'PUT', path: this.#path, body });
    } catch (error) {
      this.#log('warn', 'The leader lease was not freed, and ends by itself', { error: messageOf(error) });
    }
  }

  get #termMs(): number {
    return (this.#candidacy.durationMs * 2) / 3;
  }

  #rest(signal: AbortSignal): Promise<void> {
    return pause(jittered(this.#candidacy.durationMs / 8), signal);
  }

  #heldByAnother({ metadata, spec }: Lease): boolean {
    const now = performance.now();
    if (metadata.resourceVersion !== this.#seen.version) this.#seen = { version: metadata.resourceVersion, at: now };
    if (!spec.holderIdentity || spec.holderIdentity === this.#candidacy.identity) return false;
    return now - this.#seen.at < (spec.leaseDurationSeconds ?? 0) * 1000;
  }

  async #attempt(withinMs: number): Promise<'ours' | 'theirs' | 'unknown'> {
    const signal = AbortSignal.timeout(Math.ceil(withinMs));
    const startedAt = performance.now();
    try {
      const lease = await unlessAbsent(this.#kube.get(this.#path, leaseSchema, signal));
      const theirs = lease && this.#heldByAnother(lease);
      if (!theirs) await this.#write(lease, signal);
      this.inTouch = true;
      if (theirs) return 'theirs';
      this.#renewedAt = startedAt;
      return 'ours';
    } catch (error) {
      this.inTouch = hasStatus(error, 409);
      if (!this.inTouch) this.#log('warn', 'Cannot use the leader lease', { error: messageOf(error) });
      return 'unknown';
    }
  }

  async #write(lease: Lease | undefined, signal: AbortSignal): Promise<void> {
    const { name, identity, durationMs } = this.#candidacy;
    const taken = { acquireTime: microTime(), leaseTransitions: (lease?.spec.leaseTransitions ?? -1) + 1 };
    const spec = {
      ...(lease?.spec.holderIdentity === identity ? lease.spec : taken),
      holderIdentity: identity,
      leaseDurationSeconds: Math.ceil(durationMs / 1000),
      renewTime: microTime(),
    };
    const body = { metadata: lease?.metadata ?? { name }, spec };
    await this.#kube.send({
      method: lease ? 'PUT' : 'POST',
      path: lease ? this.#path : this.#collection,
      body,
      signal,
    });
  }
}
