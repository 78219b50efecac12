// The one way to open a cluster. A handle only reads; `locked` gives what can write.
import { KeelsonError, required } from '../../base/errors.ts';
import { stableJson } from '../../base/hash.ts';
import type { ClusterIdentity } from '../../base/identity.ts';
import { placeText } from '../../base/text.ts';
import type { Site } from '../../clouds/provider.ts';
import { type Lease, lockedError } from '../../engine/lease.ts';
import { type Observation, observe } from '../../engine/observation.ts';
import { poll } from '../../engine/patience.ts';
import type { Tags } from '../../engine/store.ts';
import { keySetOf } from '../../model/issuer.ts';
import { ENTRY, type Write } from '../../model/journal.ts';
import type { ClusterView } from '../../model/machines.ts';
import { backupKeyId, type Secrets, trustedAuthorities } from '../../model/secrets.ts';
import { signsInPods } from '../../spec/pod-identities.ts';
import { NO_TUNNEL_ADVICE } from '../../spec/ways.ts';
import type { OperatorOptions } from '../context/operator-hooks.ts';
import type { LockOptions, WayIn } from '../context/options.ts';
import { placeOf } from '../context/place.ts';
import type { Place } from '../context/results.ts';
import { type RunContext, withContext } from '../context/run-context.ts';
import type { ResolvedTarget } from '../context/target.ts';
import { withLease } from './lease.ts';
import { adoptionHint, type ClusterRecord, entryTags, readRecord, type RecordView } from './record.ts';
import type { Body, HeadFields, Recorded } from './record-format.ts';
import { readRemains } from './remains.ts';
import { ClusterSecrets, secretsPlace, type SecretsView } from './secret-store.ts';
import { openSite } from './site.ts';

export interface ObservedCluster {
  site: Site;
  observation: Observation;
  view: ClusterView;
}

/** A cluster whose lease this run holds. */
export interface LockedCluster {
  cluster: ClusterHandle;
  lease: Lease;
  record: ClusterRecord;
  secretStore(identity?: ClusterIdentity): ClusterSecrets;
}

export class ClusterHandle {
  readonly context: RunContext;
  readonly target: ResolvedTarget;
  readonly name: string;
  readonly #record: ClusterRecord;
  readonly #secretStores = new Map<string, ClusterSecrets>();
  #required: { id: string; deleting: boolean } | undefined;
  #givenSecrets: Secrets | undefined;

  constructor(context: RunContext, target: ResolvedTarget, record: ClusterRecord) {
    this.context = context;
    this.target = target;
    this.name = target.name;
    this.#record = record;
  }

  get record(): RecordView {
    return this.#record;
  }

  get place(): Place {
    return placeOf(this.context, this.record.head?.id);
  }

  /** Set while another run holds the lease. */
  get lockError(): KeelsonError | undefined {
    return lockedError(this.record.entries, this.context.cloud.now());
  }

  notFound(): KeelsonError {
    const message = `There is no cluster ${this.name} in ${placeText(this.place)}`;
    return new KeelsonError(
      'not-found',
      message,
      '`keelson list --all-regions` shows the clusters that exist, and `keelson apply` creates one.',
    );
  }

  /** The ids in resources' tags for which there is no record. A record that was only slow to show is read again. */
  async lostIds(): Promise<string[]> {
    const { cloud, runtime } = this.context;
    if (this.record.head) return [];
    const ids = (await cloud.taggedClusters(this.name)).map(({ id }) => id);
    if (ids.length === 0) return [];
    const found = await poll(runtime, cloud.consistencyMs, async () => (await this.record.read()).head);
    return found ? [] : ids;
  }

  /** Throws unless the cluster has a whole record. With `deleting`, one that is being deleted will do. */
  async require({ deleting = false } = {}): Promise<Recorded> {
    const ids = await this.lostIds();
    const whole = this.record.whole();
    if (!whole && ids.length > 0) {
      const hint = adoptionHint(ids.join(' or '));
      throw new KeelsonError('corrupt', `The record of cluster ${this.name} (id ${ids.join(', ')}) is lost`, hint);
    }
    if (whole) this.#required = { id: this.#required?.id ?? whole.head.id, deleting };
    return this.recorded;
  }

  /** Goes by this record from now on, although the store does not have it yet. */
  presume(head: HeadFields, body: Body): void {
    this.record.draft(head, body);
    this.#required = { id: head.id, deleting: false };
  }

  /** After `require`, which it checks again: while this run waited for the lease, another cluster may have taken the name. */
  get recorded(): Recorded {
    const whole = this.record.whole();
    if (!whole || whole.head.id !== this.#required?.id) throw this.notFound();
    if (whole.head.phase !== 'deleting' || this.#required.deleting) return whole;
    throw new KeelsonError('refused', `Cluster ${this.name} is being deleted`, 'Finish with `keelson destroy`.');
  }

  get identity(): ClusterIdentity {
    return { name: this.name, id: required(this.record.head, `a record of ${this.name}`).id };
  }

  /** `identity` is for a cluster that has no record yet, or no longer. */
  secretStore(identity?: ClusterIdentity): SecretsView {
    return this.#secretStore(identity);
  }

  #secretStore(identity: ClusterIdentity = this.identity): ClusterSecrets {
    const { head, body, entries } = this.record;
    const kept = identity.id === head?.id ? undefined : readRemains(entries, identity.id);
    const place = secretsPlace(kept?.document ?? body?.document, this.target.document);
    const key = stableJson([identity, place]);
    const store = this.#secretStores.get(key) ?? new ClusterSecrets(this.context, identity, place);
    this.#secretStores.set(key, store);
    return store;
  }

  readonly secrets = async (): Promise<Secrets> =>
    this.#givenSecrets ?? this.secretStore().read(this.record.head?.secrets);

  /** For a run that cannot reach the store, and has the secrets from elsewhere. */
  useSecrets(secrets: Secrets): void {
    this.#givenSecrets = secrets;
  }

  /** `view` lists only what shows the machines and the API's addresses. */
  async observe(depth: 'view' | 'all', identity: ClusterIdentity = this.identity): Promise<ObservedCluster> {
    const site = openSite(this.context.cloud, identity, this.record.body);
    const observation = await observe(depth === 'view' ? site.viewKinds : site.kinds);
    return { site, observation, view: site.view(observation) };
  }

  /** Refuses at once a run that would not wait for the lease. */
  refuseIfLocked({ lockTimeoutMs }: LockOptions): void {
    const locked = !lockTimeoutMs && this.lockError;
    if (locked) throw locked;
  }

  /** Runs `work` under the lease, with the record read again. `tags` are the lease's, by default the recorded spec's. */
  async locked<T>(
    operation: string,
    options: LockOptions & { tags?: Tags },
    work: (locked: LockedCluster) => Promise<T>,
  ): Promise<T> {
    const record = this.#record;
    const tags = options.tags ?? entryTags(this.identity, 'lease', record.body?.document.spec.tags);
    return withLease(this.context, { ...options, operation, record, tags }, (lease) =>
      work({ cluster: this, lease, record, secretStore: (identity) => this.#secretStore(identity) }),
    );
  }
}

/** Signs in and reads the record, whatever state that is in. `wantedId` chooses among several heads. */
export async function withCluster<T>(
  target: ResolvedTarget,
  options: OperatorOptions & WayIn,
  work: (cluster: ClusterHandle) => Promise<T>,
  wantedId?: string,
): Promise<T> {
  if (options.via === 'tunnel' && !target.cloud.gcp) {
    throw new KeelsonError('usage', "{ via: 'tunnel' } works only on GCP", NO_TUNNEL_ADVICE);
  }
  const open = async (context: RunContext): Promise<T> => {
    const record = await readRecord(context, target.name, { wantedId, known: context.cloud.entriesAtSignIn });
    return work(new ClusterHandle(context, target, record));
  };
  return withContext(target.cloud, options, open, target.name);
}

/** The new secrets count from one write, which also makes the journal's `writes`. */
export async function replaceSecrets(
  { cluster, record, secretStore }: LockedCluster,
  secrets: Secrets,
  writes: Write[] = [],
): Promise<void> {
  const { document, journal } = required(record.whole(), `a record of ${cluster.name}`).body;
  const chunks = await secretStore().write(secrets, document.spec.tags);
  const { kubernetes } = document.spec;
  const copies = [
    ...(kubernetes.oidc || journal.has(ENTRY.caCertificates)
      ? [ENTRY.caCertificates.to(trustedAuthorities(secrets))]
      : []),
    ...(signsInPods(document.spec) || journal.has(ENTRY.tokenKeys) ? [ENTRY.tokenKeys.to(keySetOf(secrets))] : []),
  ];
  await record.update(
    { secrets: chunks },
    { journal: journal.with([ENTRY.backupKey.to(backupKeyId(secrets)), ...copies, ...writes]) },
  );
  await secretStore().prune(chunks);
}
