// Everything that the simulated projects hold, indexed so that no call grows with other clusters' resources.
import type { Conditions, World } from '../cloud.ts';
import { notFound } from './errors.ts';

export type Json = Record<string, unknown>;

export interface Entry<Body = Json, Hidden = unknown> {
  /** `projects/<project>/…` */
  path: string;
  kind: string;
  body: Body;
  /** What the API does not show as it is. */
  hidden: Hidden;
  serial: number;
  madeAt: number;
  readyAt: number;
  deleting?: boolean;
  /** The paths that cannot be deleted, and the addresses that cannot be given out, while it exists. */
  holds: string[];
  /** What it takes of each quota. */
  costs?: Record<string, number>;
  /** Long values that many entries share. Each is saved once. */
  texts?: Record<string, string>;
}

type AnyEntry = Entry<unknown>;
export type Draft<Body, Hidden> = Pick<Entry<Body, Hidden>, 'path' | 'kind' | 'body' | 'hidden'> &
  Partial<Entry<Body, Hidden>>;

interface Removal {
  at: number;
  path: string;
  serial: number;
}

interface Saved {
  serial: number;
  agenda: Removal[];
  texts: string[];
  entries: (Omit<AnyEntry, 'texts'> & { texts?: Record<string, number> })[];
}

const NONE: ReadonlySet<AnyEntry> = new Set();

export const projectOf = (path: string): string => path.split('/')[1] ?? '';
export const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);
export const wordsIn = (text: string): string[] => text.toLowerCase().match(/[a-z0-9]+/g) ?? [];

function mapValues<From, To>(values: Record<string, From>, map: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, map(value)]));
}

function indexKeys({ path, kind, body, holds }: AnyEntry): string[] {
  const { name = '', description = '', labels = {} } = body as { name?: string; description?: string; labels?: Json };
  const all = `${projectOf(path)} ${kind}`;
  const words = new Set(wordsIn([name, description, ...Object.values(labels)].join(' ')));
  return [all, ...[...words].map((word) => `${all} ${word}`), ...holds];
}

export class Ledger {
  readonly #world: World;
  readonly #entries = new Map<string, AnyEntry>();
  readonly #index = new Map<string, Set<AnyEntry>>();
  readonly #indexedAs = new Map<AnyEntry, string[]>();
  readonly #usage = new Map<string, number>();
  /** The latest first. */
  #agenda: Removal[] = [];
  #serial = 0;
  /** The time of the request, or of the removal that is being caught up with. */
  now = 0;

  constructor(world: World, saved?: unknown) {
    this.#world = world;
    if (saved === undefined) return;
    const { serial, agenda, texts, entries } = saved as Saved;
    this.#serial = serial;
    this.#agenda = agenda;
    for (const entry of entries)
      this.#enter({ ...entry, texts: entry.texts && mapValues(entry.texts, (at) => texts[at] ?? '') });
  }

  save(): Saved {
    const texts = new Map<string, number>();
    const pooled = (text: string): number => texts.get(text) ?? texts.set(text, texts.size).size - 1;
    const entries = this.everything().map((entry) => ({
      ...entry,
      texts: entry.texts && mapValues(entry.texts, pooled),
    }));
    return { serial: this.#serial, agenda: this.#agenda, texts: [...texts.keys()], entries };
  }

  get conditions(): Conditions {
    return this.#world.conditions;
  }

  get timestamp(): string {
    return new Date(this.now).toISOString();
  }

  /** When an action that starts now will be done. */
  doneAt(action: string): number {
    return this.now + (this.conditions.operationMs?.[action] ?? this.conditions.slowMs ?? 0);
  }

  nextSerial(): number {
    return ++this.#serial;
  }

  everything(): AnyEntry[] {
    return [...this.#entries.values()];
  }

  /** Also what is too new to be seen. */
  peek<Body = Json, Hidden = unknown>(path: string): Entry<Body, Hidden> | undefined {
    return this.#entries.get(path) as Entry<Body, Hidden> | undefined;
  }

  shows({ madeAt }: AnyEntry): boolean {
    return !this.conditions.staleMs || this.now - madeAt >= this.conditions.staleMs;
  }

  get<Body = Json, Hidden = unknown>(path: string): Entry<Body, Hidden> {
    const entry = this.peek<Body, Hidden>(path);
    if (!entry || !this.shows(entry)) throw notFound(path);
    return entry;
  }

  /** A project's entries of a kind. With `words`, it may leave out those whose name, description and labels lack one. */
  list<Body = Json, Hidden = unknown>(
    project: string,
    kind: string,
    words: readonly string[] = [],
  ): Entry<Body, Hidden>[] {
    const all = `${project} ${kind}`;
    const sets = [all, ...words.map((word) => `${all} ${word}`)].map((key) => this.#index.get(key) ?? NONE);
    const smallest = sets.reduce((one, other) => (other.size < one.size ? other : one));
    return [...smallest].filter((entry) => this.shows(entry)) as Entry<Body, Hidden>[];
  }

  holders<Body = Json, Hidden = unknown>(held: string): Entry<Body, Hidden>[] {
    return [...(this.#index.get(held) ?? NONE)] as Entry<Body, Hidden>[];
  }

  usage(quota: string): number {
    return this.#usage.get(quota) ?? 0;
  }

  add<Body, Hidden>(draft: Draft<Body, Hidden>): Entry<Body, Hidden> {
    const entry = { serial: this.nextSerial(), madeAt: this.now, readyAt: this.now, holds: [], ...draft };
    this.#enter(entry);
    return entry;
  }

  /** The way to change a name, a description, labels or what is held. */
  change<Body, Hidden>(entry: Entry<Body, Hidden>, changes: Partial<Entry<Body, Hidden>>): void {
    this.remove(entry);
    this.#enter(Object.assign(entry, changes));
  }

  remove(entry: AnyEntry): void {
    if (!this.#indexedAs.has(entry)) return;
    this.#entries.delete(entry.path);
    for (const key of this.#indexedAs.get(entry) ?? []) {
      const set = this.#index.get(key);
      if (set?.delete(entry) && set.size === 0) this.#index.delete(key);
    }
    this.#indexedAs.delete(entry);
    this.#charge(entry, -1);
  }

  removeAt(at: number, { path, serial }: AnyEntry): void {
    this.#agenda.splice(this.#agenda.findLastIndex((removal) => removal.at > at) + 1, 0, { at, path, serial });
  }

  /** Makes the removals that have fallen due, each at its own time, and moves on to the present. */
  catchUp(onRemoved: (entry: AnyEntry) => void): void {
    const present = this.#world.now();
    for (let next = this.#agenda.at(-1); next && next.at <= present; next = this.#agenda.at(-1)) {
      this.#agenda.pop();
      const entry = this.#entries.get(next.path);
      if (entry?.serial !== next.serial) continue;
      this.now = next.at;
      this.remove(entry);
      onRemoved(entry);
    }
    this.now = present;
  }

  #enter(entry: AnyEntry): void {
    const keys = indexKeys(entry);
    this.#entries.set(entry.path, entry);
    this.#indexedAs.set(entry, keys);
    for (const key of keys) this.#index.set(key, (this.#index.get(key) ?? new Set()).add(entry));
    this.#charge(entry, 1);
  }

  #charge({ costs = {} }: AnyEntry, sign: number): void {
    for (const [quota, amount] of Object.entries(costs)) this.#usage.set(quota, this.usage(quota) + sign * amount);
  }
}
