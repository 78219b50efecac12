// The last runs and specs of a cluster, beside its record. Every command lists that store, so they take few entries.
import { brotliCompressSync, brotliDecompressSync, constants, gunzipSync, gzipSync } from 'node:zlib';
import * as z from 'zod';
import { randomId } from '../../base/identity.ts';
import type { Runtime } from '../../base/runtime.ts';
import { type Entries, readChunks, type Tags, valueNames, writeChunks } from '../../engine/store.ts';
import type { Annex } from './record.ts';
import { fitting } from './stored-spec.ts';

export const MOST_RUNS = 50;
export const MOST_REVISIONS = 10;

const runSchema = z.object({
  /** As in the lease. */
  id: z.string(),
  who: z.string(),
  host: z.string(),
  command: z.string(),
  digest: z.string().optional(),
  /** By the cloud's clock. */
  startedAt: z.number(),
  /** The rest is absent while it runs, and stays so if it is killed. */
  endedAt: z.number().optional(),
  /** The code of its error. */
  error: z.string().optional(),
  revision: z.int().optional(),
});
export type StoredRun = z.output<typeof runSchema>;

/** `run` is the id of the one that first applied it, if that is known. */
const revisionSchema = z.object({
  number: z.int(),
  run: z.string().optional(),
  document: z.unknown(),
  specVersion: z.int(),
});
export type Revision = z.output<typeof revisionSchema>;

interface Page {
  number: number;
  runs: StoredRun[];
}

const PAGE = /^runs-([a-z0-9]{10})-(\d+)$/;
const SPECS = /^specs-([a-z0-9]{10})-(\d+)-/;

/** Those of this cluster, with the lowest number first. */
function numbered(names: Iterable<string>, pattern: RegExp, id: string): [string, number][] {
  return [...names]
    .flatMap((name): [string, number][] => {
      const [, owner, number] = pattern.exec(name) ?? [];
      return owner === id ? [[name, Number(number)]] : [];
    })
    .sort((a, b) => a[1] - b[1]);
}

/** A damaged history must not keep anyone from the cluster, so what cannot be read counts as absent. */
function listIn<T>(schema: z.ZodType<T>, unpack: () => Buffer): T[] {
  try {
    return fitting(z.array(schema), JSON.parse(unpack().toString())) ?? [];
  } catch {
    return [];
  }
}

const pageText = (runs: readonly StoredRun[]): string => gzipSync(JSON.stringify(runs)).toString('base64');

export class History {
  readonly #id: string;
  #pages: Page[];
  /** Sets of specs that a newer one has replaced, and that a killed run did not get to delete. */
  readonly #superseded: string[];
  /** The oldest first. */
  revisions: Revision[];

  constructor(entries: Entries, clusterId: string) {
    this.#id = clusterId;
    this.#pages = numbered(entries.keys(), PAGE, clusterId).map(([name, number]) => ({
      number,
      runs: listIn(runSchema, () => gunzipSync(Buffer.from(entries.get(name) ?? '', 'base64'))),
    }));
    // A killed run may have left a part of a newer set.
    const names = numbered(valueNames([...entries.keys()]), SPECS, clusterId).map(([name]) => name);
    const sets = names.map((name) =>
      listIn(revisionSchema, () => brotliDecompressSync(Buffer.from(String(readChunks(entries, name)), 'base64'))),
    );
    const newest = sets.findLastIndex((set) => set.length > 0);
    this.revisions = sets[newest] ?? [];
    this.#superseded = names.filter((_, index) => index < newest);
  }

  /** The oldest first. */
  get runs(): StoredRun[] {
    return this.#pages.flatMap(({ runs }) => runs).slice(-MOST_RUNS);
  }

  /** The id of the last run, if it only repeated the failure before it and `run` tries the same once more. */
  retryBefore(run: StoredRun): string | undefined {
    const [failed, retry] = this.runs.slice(-2);
    if (!failed?.error || retry?.error !== failed.error || retry.revision !== failed.revision) return undefined;
    const isAlike = ({ who, host, command }: StoredRun): boolean =>
      who === run.who && host === run.host && command === run.command;
    return isAlike(failed) && isAlike(retry) ? retry.id : undefined;
  }

  /** Adds a run, or writes it over the last. That is one write, unless a page has become too old. */
  async put(run: StoredRun, store: Annex, tags: Tags, over: string = run.id): Promise<void> {
    const last = this.#pages.at(-1);
    const others = last?.runs.filter(({ id }) => id !== over) ?? [];
    const isKnown = others.length !== last?.runs.length;
    // A run's end must fit on the page of its start.
    if (last && (isKnown || pageText([...others, run]).length < store.maxBytes - 200)) {
      await store.overwrite(this.#nameOf(last), pageText([...others, run]));
      last.runs = [...others, run];
    } else {
      const page = { number: (last?.number ?? 0) + 1, runs: [run] };
      await store.create(this.#nameOf(page), pageText(page.runs), tags);
      this.#pages.push(page);
    }
    const shown = new Set(this.runs);
    this.#pages = this.#pages.filter(({ runs }) => runs.some((each) => shown.has(each)));
    const wanted = this.#pages.map((page) => this.#nameOf(page));
    const isOld = (name: string): boolean =>
      PAGE.test(name) ? !wanted.includes(name) : this.#superseded.some((set) => name.startsWith(`${set}-`));
    await store.delete(store.names().filter(isOld));
  }

  /** Brotli finds what the specs share, however long they are. */
  async add(revision: Omit<Revision, 'number'>, store: Annex, tags: Tags, { random }: Runtime): Promise<void> {
    const number = (this.revisions.at(-1)?.number ?? 0) + 1;
    const revisions = [...this.revisions, { ...revision, number }].slice(-MOST_REVISIONS);
    const params = { [constants.BROTLI_PARAM_QUALITY]: 5, [constants.BROTLI_PARAM_LGWIN]: 24 };
    const packed = brotliCompressSync(JSON.stringify(revisions), { params }).toString('base64');
    const wanted = await writeChunks(store, `specs-${this.#id}-${number}-${randomId(random)}`, packed, tags);
    this.revisions = revisions;
    await store.delete(store.names().filter((name) => SPECS.test(name) && !wanted.includes(name)));
  }

  #nameOf({ number }: Page): string {
    return `runs-${this.#id}-${number}`;
  }
}
