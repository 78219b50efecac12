// What OSS's operations share: their request, XML, and pages.
import { XMLBuilder, XMLParser } from 'fast-xml-parser';
import type * as z from 'zod';
import type { Reply, Request } from '../../cloud.ts';
import type { Moment } from '../context.ts';
import { refuse } from '../inputs.ts';
import type { Doc, Row } from '../ledger.ts';

export interface Call extends Moment {
  request: Request;
  query: URLSearchParams;
  /** The one that the request was signed for. */
  region: string;
  bucket: string;
  key: string;
}

export type Operation = (call: Call) => Reply;

const LISTS = ['Rule', 'Tag', 'Part'];
const parser = new XMLParser({
  parseTagValue: false,
  ignoreDeclaration: true,
  isArray: (name) => LISTS.includes(name),
});

export const DONE: Reply = { status: 200, body: '' };
export const GONE: Reply = { status: 204, body: '' };

export const xml = (document: Doc, status = 200): Reply => ({
  status,
  headers: { 'content-type': 'application/xml' },
  body: `<?xml version="1.0" encoding="UTF-8"?>\n${new XMLBuilder().build(document)}`,
});

export function documentIn<T>({ request }: Call, root: string, schema: z.ZodType<T>): T {
  const { data } = schema.safeParse(parser.parse(request.body)[root]);
  return data ?? refuse('MalformedXML', 'The XML you provided did not validate against our published schema.');
}

export const bucketId = (name: string): string => `bucket/${name}`;

export const bucketOf = ({ ledger, bucket }: Call): Row =>
  ledger.get(bucketId(bucket)) ?? refuse('NoSuchBucket', 'The specified bucket does not exist.', 404);

/** `id` gets the row's serial number, in a form that sorts. All but a bucket are parts of one. */
export function addRow(call: Call, kind: string, make: (id: string) => Pick<Row, 'doc' | 'inner'>): Row {
  const { ledger, region, now, bucket, key } = call;
  const serial = ledger.nextSerial();
  const own = String(serial).padStart(12, '0');
  const [id, partOf] = kind === 'bucket' ? [bucketId(bucket), []] : [`${bucket}/${key}#${own}`, [bucketId(bucket)]];
  const row = { kind, id, region, serial, bornAt: now, tags: {}, uses: [], partOf, terms: [], ...make(own) };
  ledger.add(row);
  return row;
}

/** The bucket's rows of a kind under the query's prefix, by key and then the newest first. */
export function listed(call: Call, kind: string): Row[] {
  const prefix = call.query.get('prefix') ?? '';
  const rows = call.ledger.partsOf(bucketOf(call).id, kind).filter(({ doc }) => String(doc.Key).startsWith(prefix));
  return rows.sort((a, b) =>
    a.doc.Key === b.doc.Key ? b.serial - a.serial : String(a.doc.Key) < String(b.doc.Key) ? -1 : 1,
  );
}

/** `markers` name the last item of the page before. `last` is this page's, if there are more. */
export function pageOf(
  { query, conditions }: Call,
  rows: readonly Row[],
  { size, usual, markers: [key, id] }: { size: string; usual: number; markers: [key: string, id?: string] },
): { page: Row[]; last: Doc | undefined } {
  const asked = Number(query.get(size) ?? usual);
  if (!(asked >= 1 && asked <= 1000)) refuse('InvalidArgument', `${size} must be from 1 to 1000.`);
  const [afterKey, afterId] = [query.get(key) ?? '', Number(query.get(id ?? '') ?? 0)];
  const rest = rows.filter(
    ({ doc, serial }) => String(doc.Key) > afterKey || (doc.Key === afterKey && serial < afterId),
  );
  const page = rest.slice(0, Math.min(asked, conditions.pageSize ?? Infinity));
  return { page, last: rest.length > page.length ? page.at(-1)?.doc : undefined };
}
