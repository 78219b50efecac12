// From a YAML document to plain values, read as the schema expects them, remembering where each was written.
import {
  type Alias,
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type Node,
  type Scalar,
  visit,
  type YAMLMap,
} from 'yaml';
import * as z from 'zod';
import { type Finding, type Path, type Position, quoted } from './problems.ts';
import { bare, childOf, type Schema } from './shape.ts';
import { MAX_DEPTH, TOO_DEEP } from './syntax.ts';
import type { SourceText } from './text.ts';

/** What aliases may add, in characters, to the text that was written. */
const MAX_EXPANSION = 2 * 1024 * 1024;
/** Makes many small values count too. */
const COST_OF_A_VALUE = 8;

const offsetOf = (node: Node): number => node.range?.[0] ?? 0;

interface Entry {
  key: Scalar;
  value: Node | undefined;
}

/** Quotes make no difference: `"3"` is a count, and `1.30` or `0123` is text, digit for digit. */
function scalarAs(schema: Schema | undefined, { value, source = '' }: Scalar): unknown {
  if (schema instanceof z.ZodString) return value === null || typeof value === 'string' ? value : source;
  if (typeof value === 'number' && !Number.isFinite(value)) return source;
  if (typeof value !== 'string') return value;
  if (schema instanceof z.ZodNumber && /^-?\d+$/.test(value)) return Number(value);
  if (schema instanceof z.ZodBoolean && /^(true|yes|on|false|no|off)$/i.test(value)) return /^(t|y|on)/i.test(value);
  return value;
}

/** A key with nothing after it is an empty text, list or mapping. Anywhere else it is an error, not a default. */
function blankAs(parent: Schema | undefined, schema: Schema | undefined): unknown {
  const inner = bare(schema);
  if (inner instanceof z.ZodArray) return [];
  if (inner instanceof z.ZodObject || inner instanceof z.ZodRecord) return {};
  return bare(parent) instanceof z.ZodRecord && inner instanceof z.ZodString ? '' : null;
}

export class Tree {
  /** Faults that leave the rest readable. */
  readonly findings: Finding[] = [];
  readonly #source: SourceText;
  readonly #targets = new Map<Alias, Node | undefined>();
  readonly #offsets = new Map<string, { key: number; value: number }>();
  #budget: number;

  constructor(source: SourceText, document: Document.Parsed) {
    this.#source = source;
    this.#budget = MAX_EXPANSION + source.text.length * COST_OF_A_VALUE;
    const anchors = new Map<string, Node>();
    visit(document, {
      Node: (_key, node) => {
        if (isAlias(node)) this.#targets.set(node, anchors.get(node.source));
        else if (node.anchor) anchors.set(node.anchor, node);
      },
    });
  }

  read(written: Node, schema: Schema | undefined, path: Path = []): unknown {
    const node = this.#resolve(written, path.length);
    if (path.length === 0) this.#remember(path, node, node);
    if (isScalar(node)) return scalarAs(bare(schema), node);
    if (isMap(node)) return this.#mapping(node, schema, path);
    return (isSeq(node) ? (node.items as Node[]) : []).map((item, index) => {
      this.#remember([...path, index], item, item);
      return this.read(item, childOf(schema, index), [...path, index]);
    });
  }

  /** What is not in the file is shown at the nearest key that is. */
  locate({ path, atKey, otherwiseAt }: Pick<Finding, 'path' | 'atKey' | 'otherwiseAt'>): Position {
    const written = (place: Path): { key: number; value: number } | undefined =>
      this.#offsets.get(JSON.stringify(place));
    const exact = written(path) ?? (otherwiseAt && written(otherwiseAt));
    if (exact) return this.#source.positionAt(atKey ? exact.key : exact.value);
    return path.length ? this.locate({ path: path.slice(0, -1), atKey: true }) : this.#source.positionAt(0);
  }

  #remember(path: Path, key: Node, value: Node | undefined): void {
    const onItsLine = isScalar(value) && value.source !== '';
    this.#offsets.set(JSON.stringify(path), { key: offsetOf(key), value: offsetOf(onItsLine ? value : key) });
  }

  #resolve(written: Node, depth: number): Node {
    const offset = offsetOf(written);
    const node = isAlias(written) ? this.#targets.get(written) : written;
    if (!node) {
      const suggestion = 'Define the anchor above this line, or put quotes around a value that starts with "*".';
      throw this.#source.errorAt({ offset, message: 'this alias has no anchor', suggestion });
    }
    if (depth > MAX_DEPTH) throw this.#source.errorAt({ offset, ...TOO_DEEP });
    this.#budget -= COST_OF_A_VALUE + (isScalar(node) ? (node.source?.length ?? 0) : 0);
    if (this.#budget >= 0) return node;
    throw this.#source.errorAt({
      offset,
      message: 'aliases expand to too much',
      suggestion: 'Use fewer nested aliases.',
    });
  }

  #mapping(node: YAMLMap, schema: Schema | undefined, path: Path): Record<string, unknown> {
    const fields = [...this.#entries(node, path, path.length)].map(([name, { key, value }]) => {
      this.#remember([...path, name], key, value);
      const read = value && this.read(value, childOf(schema, name), [...path, name]);
      return [name, read ?? blankAs(schema, childOf(schema, name))];
    });
    return Object.fromEntries(fields);
  }

  /** A mapping's own keys win over merged ones, and earlier merges over later ones. */
  #entries(node: YAMLMap, path: Path, depth: number): Map<string, Entry> {
    const own = new Map<string, Entry>();
    const merged: [string, Entry][] = [];
    for (const pair of node.items) {
      const entry = { key: this.#key(pair.key as Node, depth), value: (pair.value ?? undefined) as Node | undefined };
      const name = entry.key.source ?? '';
      if (name === '<<' && entry.key.type === 'PLAIN') {
        for (const base of this.#bases(entry, depth))
          for (const item of this.#entries(base, path, depth + 1)) merged.push(item);
        continue;
      }
      const first = own.get(name);
      if (first) this.findings.push(this.#duplicate([...path, name], first));
      own.set(name, entry);
    }
    for (const [name, entry] of merged) if (!own.has(name)) own.set(name, entry);
    return own;
  }

  #key(written: Node, depth: number): Scalar {
    const key = this.#resolve(written, depth);
    if (isScalar(key) && key.source !== '__proto__') return key;
    const message = isScalar(key) ? '"__proto__" cannot be a key' : 'a list or a mapping cannot be a key';
    const suggestion = 'Write a plain key. If this is a {{ template }}, render it first.';
    throw this.#source.errorAt({ offset: offsetOf(written), message, suggestion });
  }

  #bases({ key, value = key }: Entry, depth: number): YAMLMap[] {
    const node = this.#resolve(value, depth);
    const bases = isSeq(node) ? (node.items as Node[]).map((item) => this.#resolve(item, depth)) : [node];
    if (bases.every((base) => isMap(base))) return bases;
    const suggestion = 'Write "<<: *name", where &name is on a mapping.';
    throw this.#source.errorAt({ offset: offsetOf(key), message: 'only mappings can be merged', suggestion });
  }

  #duplicate(path: Path, first: Entry): Finding {
    const { line } = this.#source.positionAt(offsetOf(first.key));
    const message = `duplicate key ${quoted(first.key.source ?? '')}, which is already on line ${line}`;
    return { path, atKey: true, message, suggestion: 'Keep one of the two.' };
  }
}
