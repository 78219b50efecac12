// Everything in the account, indexed so that a request costs what it touches and not what the account holds.
export type Doc = Record<string, unknown>;
export type Tags = Record<string, string>;

/** What happens to a row when its passing state ends. */
export interface Transition {
  at: number;
  /** Absent means that the row goes. */
  set?: Doc;
}

export interface Row {
  kind: string;
  id: string;
  /** Empty for a global service. */
  region: string;
  serial: number;
  bornAt: number;
  /** The cloud's own JSON, but for tags and whatever is worked out from other rows. */
  doc: Doc;
  /** What no reply shows. */
  inner: Doc;
  tags: Tags;
  /** Ids that cannot be deleted while this row exists. */
  uses: string[];
  /** Ids with which this row goes. */
  partOf: string[];
  /** Further terms by which it is found. */
  terms: string[];
  next?: Transition;
  releaseAt?: number;
}

export interface Saved {
  serial: number;
  rows: Row[];
}

export const tagTerm = (kind: string, key: string, value?: string): string =>
  JSON.stringify([kind, key, value ?? null]);

const termsOf = (row: Row): string[] => [
  row.kind,
  ...row.terms,
  ...row.uses.map((id) => `uses ${id}`),
  ...row.partOf.map((id) => `partOf ${id}`),
  ...Object.entries(row.tags).flatMap(([key, value]) => [tagTerm(row.kind, key), tagTerm(row.kind, key, value)]),
];

const dueAt = ({ next, releaseAt = Infinity }: Row): number => Math.min(next?.at ?? Infinity, releaseAt);

export class Ledger {
  readonly #rows = new Map<string, Row>();
  readonly #index = new Map<string, Set<Row>>();
  readonly #waiting = new Set<Row>();
  #earliest = Infinity;
  #serial: number;

  constructor(saved: Saved = { serial: 0, rows: [] }) {
    this.#serial = saved.serial;
    for (const row of saved.rows) this.add(row);
  }

  save(): Saved {
    return { serial: this.#serial, rows: [...this.#rows.values()] };
  }

  nextSerial(): number {
    return ++this.#serial;
  }

  get(id: string): Row | undefined {
    return this.#rows.get(id);
  }

  /** Oldest first. A kind's name is a term too. */
  under(term: string, kind?: string): Row[] {
    const rows = [...(this.#index.get(term) ?? [])];
    return rows.filter((row) => !kind || row.kind === kind).sort((a, b) => a.serial - b.serial);
  }

  usersOf(id: string, kind?: string): Row[] {
    return this.under(`uses ${id}`, kind);
  }

  partsOf(id: string, kind?: string): Row[] {
    return this.under(`partOf ${id}`, kind);
  }

  add(row: Row): void {
    this.#rows.set(row.id, row);
    for (const term of termsOf(row)) this.#index.set(term, (this.#index.get(term) ?? new Set<Row>()).add(row));
    this.#schedule(row);
  }

  /** For every field but `doc` and `inner`, which may be changed in place. */
  change(row: Row, changes: Partial<Row>): void {
    this.#forget(row);
    this.add(Object.assign(row, changes));
  }

  remove(row: Row): void {
    this.#forget(row);
    this.#rows.delete(row.id);
    for (const part of this.partsOf(row.id)) this.remove(part);
  }

  /** Ends the passing states that are over, and gives the rows that went. */
  advanceTo(now: number): Row[] {
    if (now < this.#earliest) return [];
    const gone: Row[] = [];
    const waiting = [...this.#waiting];
    this.#earliest = Infinity;
    for (const row of waiting) {
      const { next } = row;
      if (next?.set && next.at <= now) {
        Object.assign(row.doc, next.set);
        row.next = undefined;
      }
      if (dueAt(row) <= now) gone.push(row);
      else this.#schedule(row);
    }
    for (const row of gone) this.remove(row);
    return gone;
  }

  #schedule(row: Row): void {
    if (dueAt(row) === Infinity) return void this.#waiting.delete(row);
    this.#waiting.add(row);
    this.#earliest = Math.min(this.#earliest, dueAt(row));
  }

  #forget(row: Row): void {
    this.#waiting.delete(row);
    for (const term of termsOf(row)) {
      const rows = this.#index.get(term);
      if (rows?.delete(row) && rows.size === 0) this.#index.delete(term);
    }
  }
}
