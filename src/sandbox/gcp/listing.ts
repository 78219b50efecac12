// Filters, pages and partial replies.
import { invalid, invalidField } from './errors.ts';
import { type Json, wordsIn } from './ledger.ts';
import { type Call, valueAt } from './request.ts';

export interface Filter {
  passes(item: unknown): boolean;
  /** Whole words that whatever passes has in its name, description or labels. */
  words: string[];
}

const INDEXED = /^(name|description|labels\..+)$/;
const REGEX_TERM = /^\s*([\w.-]+) (eq|ne) (?:'(.*)'|"(.*)"|(.*?))\s*$/;
const PLAIN_TERM = /^\(?\s*([\w.-]+)\s*(=|!=|:)\s*(?:"([^"]*)"|([^\s()"]+))\s*\)?\s*(?:AND\s+)?/;

const badFilter = (filter: string): Error => invalidField('filter', filter, 'Invalid list filter expression.');
const valuesAt = (item: unknown, field: string): string[] => [valueAt(item, field.split('.')) ?? []].flat().map(String);
/** A word at the edge of a fragment may be part of a longer one. */
const innerWords = (fragment: string): string[] => wordsIn(fragment.replace(/^[a-z0-9]+|[a-z0-9]+$/gi, ''));

const allOf = (filters: Filter[]): Filter => ({
  passes: (item) => filters.every((filter) => filter.passes(item)),
  words: filters.flatMap(({ words }) => words),
});

function regexTerm(term: string): Filter {
  const [, field = '', operator, ...forms] = REGEX_TERM.exec(term) ?? [];
  const source = forms.find((form) => form !== undefined);
  let pattern: RegExp;
  try {
    pattern = new RegExp(`^(?:${source ?? '('})$`);
  } catch {
    throw badFilter(term);
  }
  const literal = operator === 'eq' && INDEXED.test(field) && /^(?:\.\*)?([\w =-]+)(?:\.\*)?$/.exec(source ?? '')?.[1];
  return {
    passes: (item) => valuesAt(item, field).some((value) => pattern.test(value)) === (operator === 'eq'),
    words: literal ? innerWords(literal) : [],
  };
}

function plainTerm(field: string, operator: string, wanted: string): Filter {
  const indexed = INDEXED.test(field);
  if (operator === ':') {
    const has = (value: string): boolean => wanted === '*' || value.toLowerCase().includes(wanted.toLowerCase());
    return { passes: (item) => valuesAt(item, field).some(has), words: indexed ? innerWords(wanted) : [] };
  }
  const equal = operator === '=';
  return {
    passes: (item) => valuesAt(item, field).includes(wanted) === equal,
    words: indexed && equal ? wordsIn(wanted) : [],
  };
}

/** OR binds more tightly than AND. */
function plainFilter(filter: string): Filter {
  const groups: Filter[][] = [];
  for (let rest = filter; rest !== ''; ) {
    const or = /^OR\s+/.exec(rest)?.[0] ?? '';
    const [term, field = '', operator = '', quoted, bare = ''] = PLAIN_TERM.exec(rest.slice(or.length)) ?? [];
    if (term === undefined) throw badFilter(filter);
    groups.push([...((or && groups.pop()) || []), plainTerm(field, operator, quoted ?? bare)]);
    rest = rest.slice(or.length + term.length);
  }
  const anyOf = (terms: Filter[]): Filter => ({
    passes: (item) => terms.some((term) => term.passes(item)),
    words: terms.length === 1 ? allOf(terms).words : [],
  });
  return allOf(groups.map(anyOf));
}

export function filterOf({ query }: Call): Filter {
  const filter = query.get('filter')?.trim() ?? '';
  if (!/^\(?[\w.-]+ (eq|ne) /.test(filter)) return plainFilter(filter);
  return allOf(
    (filter.startsWith('(') ? filter.slice(1, -1).split(/\)\s*\((?=[\w.-]+ (?:eq|ne) )/) : [filter]).map(regexTerm),
  );
}

export interface PageSize {
  parameter: string;
  usual: number;
  most: number;
}

/** A token names the last item given, so that a change between pages loses nothing. */
export function pageOf<Item extends { path: string }>(
  { query, ledger }: Call,
  all: readonly Item[],
  size: PageSize,
): { page: Item[]; nextPageToken?: string } {
  const asked = Number(query.get(size.parameter)) || size.usual;
  if (!Number.isInteger(asked) || asked < 0) throw invalidField(size.parameter, asked, 'Must not be negative.');
  const after = Buffer.from(query.get('pageToken') ?? '', 'base64url').toString();
  if (query.get('pageToken') && !after.startsWith('projects/')) throw invalid('The page token is not valid.');
  const rest = all.filter(({ path }) => path > after).sort((a, b) => (a.path < b.path ? -1 : 1));
  const page = rest.slice(0, Math.min(asked, size.most, ledger.conditions.pageSize ?? Infinity));
  const last = rest.length > page.length ? page.at(-1) : undefined;
  return { page, nextPageToken: last && Buffer.from(last.path).toString('base64url') };
}

/** Google leaves empty lists out. */
export const unlessEmpty = <Item>(items: Item[]): Item[] | undefined => (items.length > 0 ? items : undefined);

/** No entries means all of it. */
type Selection = Map<string, Selection>;

function selectionOf(fields: string): Selection {
  const root: Selection = new Map();
  const open = [root];
  let at = root;
  for (const token of fields.match(/[^\s,/()]+|[,()]/g) ?? []) {
    if (token === '(') open.push(at);
    else if (token === ')') open.pop();
    else if (token === ',') at = open.at(-1) ?? root;
    else at = at.get(token) ?? at.set(token, new Map()).get(token) ?? root;
  }
  if (open.length !== 1) throw invalid(`Invalid field selection ${fields}`);
  return root;
}

function select(value: unknown, selection: Selection): unknown {
  if (selection.size === 0 || typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => select(item, selection));
  const part: Json = {};
  for (const [key, inner] of Object.entries(value)) {
    const chosen = selection.get(key) ?? selection.get('*');
    if (chosen) part[key] = select(inner, chosen);
  }
  return part;
}

/** The part of a reply that the `fields` parameter names. */
export const partOf = (reply: unknown, fields: string | null): unknown => select(reply, selectionOf(fields ?? ''));

/** Replies leave out empty lists and maps. The newer APIs leave out false and empty texts too. */
export function omitting(service: string): (this: unknown, key: string, value: unknown) => unknown {
  const keepsDefaults = ['compute', 'dns', 'storage'].includes(service);
  const maps = new WeakSet<object>();
  return function (key, value) {
    if (Array.isArray(value)) return unlessEmpty(value);
    if (typeof value === 'object' && value !== null) {
      if (key !== 'labels' && key !== 'annotations') return value;
      maps.add(value);
      return Object.keys(value).length > 0 ? value : undefined;
    }
    return keepsDefaults || Array.isArray(this) || maps.has(this as object) || value ? value : undefined;
  };
}
