// The cluster record: a small head that points at immutable chunks, which are written first.
import { KeelsonError } from '../../base/errors.ts';
import { same } from '../../base/hash.ts';
import { CLUSTER_ID, type ClusterIdentity, ownerTags, randomId } from '../../base/identity.ts';
import { parseJson } from '../../base/json.ts';
import type { Runtime } from '../../base/runtime.ts';
import { isLeaseEntry } from '../../engine/lease.ts';
import { poll } from '../../engine/patience.ts';
import { type Entries, readChunks, type Store, type Tags, writeChunks } from '../../engine/store.ts';
import { OwnedElsewhere } from '../context/operator-hooks.ts';
import type { RunContext } from '../context/run-context.ts';
import {
  type Body,
  bodyOf,
  type Head,
  type HeadFields,
  headOf,
  RECORD_VERSION,
  type Recorded,
  storedBody,
} from './record-format.ts';

const HEAD = 'head-';
const BODY = 'body-';
/** Anything else that someone put beside the record is not ours. */
const ENTRY = /^(head-[a-z0-9]{10}|runs-[a-z0-9]{10}-\d+|(body|specs-[a-z0-9]{10}-\d+)-[a-z0-9]{10}-\d+of\d+)$/;
const CHUNKS_VISIBLE_WITHIN_MS = 5000;

export const adoptionHint = (id: string): string =>
  `Rebuild the record from the cluster's spec with \`keelson apply --adopt ${id}\`, which replaces no machine.`;

export function corrupt(name: string, what: string): KeelsonError {
  const hint = `\`keelson list\` shows its id. ${adoptionHint('ID')}`;
  return new KeelsonError('corrupt', `The record of cluster ${name} is damaged: ${what}`, hint);
}

export function idsInHeads(entryNames: readonly string[]): string[] {
  const ids = entryNames.filter((entry) => entry.startsWith(HEAD)).map((entry) => entry.slice(HEAD.length));
  return ids.filter((id) => CLUSTER_ID.test(id));
}

/** Of several heads, only a caller that names one gets any. */
function chosenId(name: string, ids: readonly string[], wanted: string | undefined): string | undefined {
  if (ids.length <= 1) return ids[0];
  if (wanted !== undefined && ids.includes(wanted)) return wanted;
  const message = `The record of cluster ${name} is damaged: it has several heads, with the ids ${ids.join(', ')}`;
  throw new KeelsonError('corrupt', message, 'Remove the cluster that you do not want with `keelson destroy --id ID`.');
}

/** Null if the chunks are there but damaged. */
function parseBody(name: string, entries: Entries, chunks: string): Body | null | undefined {
  let value: unknown;
  try {
    value = readChunks(entries, chunks);
  } catch {
    return null;
  }
  return value === undefined ? undefined : bodyOf(name, value);
}

export interface Annex extends Pick<Store, 'maxBytes' | 'create' | 'overwrite' | 'delete'> {
  names(): string[];
}

/** One cluster name's entries in the cloud's store, as last read or written. */
export class ClusterRecord {
  readonly name: string;
  /** Absent if there is no such cluster, or its record is lost. */
  head: Head | undefined;
  /** Absent with the head, or if its chunks are lost. */
  body: Body | undefined;
  entries: Entries = new Map();
  /** Called after each `save` that was no draft. */
  onSaved: (() => Promise<void>) | undefined;
  readonly #store: Store;
  readonly #runtime: Runtime;
  readonly #owner: string | undefined;
  readonly #wantedId: string | undefined;
  #names = new Set<string>();
  /** While `head` and `body` are only a draft: what the store holds. */
  #stored: Partial<Recorded> | undefined;

  /** With an `owner`, another owner's record cannot even be read. `wantedId` chooses among several heads. */
  constructor(
    name: string,
    store: Store,
    runtime: Runtime,
    { owner, wantedId }: { owner?: string; wantedId?: string } = {},
  ) {
    this.#owner = owner;
    this.#wantedId = wantedId;
    this.name = name;
    this.#store = store;
    this.#runtime = runtime;
  }

  /** A listing can fall between another run's writes, so a head with no body is read again for a while. */
  async read(known?: Entries): Promise<this> {
    this.#stored = undefined;
    let first = known;
    let ids: string[] = [];
    let id: string | undefined;
    await poll(this.#runtime, CHUNKS_VISIBLE_WITHIN_MS, async () => {
      this.entries = first ?? (await this.#store.list());
      first = undefined;
      ids = idsInHeads([...this.entries.keys()]);
      id = chosenId(this.name, ids, this.#wantedId);
      this.head = id === undefined ? undefined : headOf(this.name, parseJson(this.entries.get(HEAD + id)));
      const body = this.head && parseBody(this.name, this.entries, this.head.body);
      this.body = body ?? undefined;
      return this.head && body === undefined ? undefined : true;
    });
    const owner = this.head?.owner;
    if (owner && this.#owner && owner !== this.#owner) throw new OwnedElsewhere(this.name, owner);
    // Beside another head, a chunk that ours does not name may be that one's.
    const isOurs = (entry: string): boolean =>
      ids.length <= 1 || entry.split('-')[1] === id || entry.startsWith(`${this.head?.body}-`);
    this.#names = new Set([...this.entries.keys()].filter((entry) => ENTRY.test(entry) && isOurs(entry)));
    return this;
  }

  /** The ids in the names of heads, readable or not. */
  get namedIds(): string[] {
    return idsInHeads([...this.#names]);
  }

  /** Whether anything of ours is in the store, if only a lease. */
  get leavesTrace(): boolean {
    return this.#names.size > 0 || [...this.entries.keys()].some(isLeaseEntry);
  }

  /** With no head to say which body counts, any that can be read does. */
  get isProtected(): boolean {
    if (this.head) return this.head.protected;
    const bodies = new Set(this.leftovers.map((entry) => entry.slice(0, entry.lastIndexOf('-'))));
    return [...bodies].some((chunks) => parseBody(this.name, this.entries, chunks)?.document.spec.deletionProtection);
  }

  /** For commands that cannot work on a damaged record. */
  whole(): Recorded | undefined {
    if (!this.head && this.namedIds.length > 0) throw corrupt(this.name, 'its head cannot be read');
    if (!this.head) return undefined;
    if (!this.body) throw corrupt(this.name, 'part of it is missing');
    return { head: this.head, body: this.body };
  }

  /** Chunks that a killed run left behind. */
  get leftovers(): string[] {
    return [...this.#names].filter((entry) => entry.startsWith(BODY) && !entry.startsWith(`${this.head?.body}-`));
  }

  /** Stands in for a record that is to be made anew, so that a run can plan and look with it. Nothing is written until `commit`. */
  draft(fields: HeadFields, body: Body): void {
    this.#stored ??= { head: this.head, body: this.body };
    this.head = { ...fields, version: RECORD_VERSION, body: '' };
    this.body = body;
  }

  dropDraft(): void {
    if (this.#stored) ({ head: this.head, body: this.body } = this.#stored);
    this.#stored = undefined;
  }

  async commit(): Promise<void> {
    const { head, body } = this;
    this.dropDraft();
    if (head) await this.save(head, body);
  }

  /** Writes only what differs. */
  async save(fields: HeadFields, body: Body | undefined = this.body): Promise<void> {
    if (this.#stored && body) return this.draft(fields, body);
    const tags = entryTags({ name: this.name, id: fields.id }, 'record', body?.document.spec.tags);
    let chunks = this.head?.body ?? '';
    if (body && !same(body, this.body)) {
      chunks = BODY + randomId(this.#runtime.random);
      for (const entry of await writeChunks(this.#store, chunks, storedBody(body), tags)) this.#names.add(entry);
    }
    const head: Head = { ...fields, version: RECORD_VERSION, body: chunks };
    // The id is in the name, because some stores do not let a deleted name be used again at once.
    const entry = HEAD + head.id;
    if (!this.#names.has(entry)) await this.#store.create(entry, JSON.stringify(head), tags);
    else if (!same(head, this.head)) await this.#store.overwrite(entry, JSON.stringify(head));
    this.#names.add(entry);
    this.head = head;
    this.body = body;
    await this.#delete(this.leftovers);
    await this.onSaved?.();
  }

  /** Whether the store has the head, which a draft's is not. */
  get isStored(): boolean {
    return this.head !== undefined && !this.#stored;
  }

  /** The store, for entries that are tagged and erased with the record. */
  get annex(): Annex {
    return {
      maxBytes: this.#store.maxBytes,
      names: () => [...this.#names],
      create: async (name, value, tags) => {
        // A reply may be lost, and then the entry must still be erased.
        this.#names.add(name);
        await this.#store.create(name, value, tags);
      },
      overwrite: (name, value) => this.#store.overwrite(name, value),
      delete: (names) => this.#delete(names),
    };
  }

  async update(fields: Partial<HeadFields>, body?: Partial<Body>): Promise<void> {
    if (!this.head) throw corrupt(this.name, 'it has no head');
    await this.save({ ...this.head, ...fields }, this.body && { ...this.body, ...body });
  }

  async retag(tags: Tags, removed: readonly string[]): Promise<void> {
    await this.#store.retag?.([...this.#names], tags, removed);
  }

  /** The head goes first: chunks without one are only leftovers. */
  async erase(): Promise<void> {
    await this.#delete([...this.#names].filter((entry) => entry.startsWith(HEAD)));
    this.head = undefined;
    this.body = undefined;
    await this.#delete([...this.#names]);
  }

  async #delete(names: readonly string[]): Promise<void> {
    await this.#store.delete(names);
    for (const entry of names) this.#names.delete(entry);
  }
}

/** The record without its writes. */
export type RecordView = Readonly<Omit<ClusterRecord, 'save' | 'update' | 'commit' | 'retag' | 'erase' | 'annex'>>;

export function entryTags(cluster: ClusterIdentity, key: string, userTags: Tags = {}): Tags {
  return { ...userTags, ...ownerTags(cluster, key) };
}

export function readRecord(
  { cloud, runtime, operator }: RunContext,
  name: string,
  { wantedId, known }: { wantedId?: string; known?: Entries } = {},
): Promise<ClusterRecord> {
  return new ClusterRecord(name, cloud.records(name), runtime, { owner: operator?.owner, wantedId }).read(known);
}
