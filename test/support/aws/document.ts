import { XMLBuilder, XMLParser } from 'fast-xml-parser';

/** A parsed XML or JSON body. Paths into it are keys joined by dots. */
export type Doc = Record<string, unknown>;

const parser = new XMLParser({ parseTagValue: false, trimValues: false, ignoreDeclaration: true, htmlEntities: true });
const builder = new XMLBuilder();

export const parseXml = (xml: string): Doc => parser.parse(xml);
export const buildXml = (doc: Doc): string => builder.build(doc);
export const isDoc = (value: unknown): value is Doc => typeof value === 'object' && value !== null;

/** Everything at a path, through any lists on the way: XML does not tell one item from a list of one. */
export function items(doc: Doc, path: string): unknown[] {
  let found: unknown[] = [doc];
  for (const key of path.split('.')) found = found.flatMap((value) => (isDoc(value) ? (value[key] ?? []) : []));
  return found;
}

export const docs = (doc: Doc, path: string): Doc[] => items(doc, path).filter(isDoc);
export const texts = (doc: Doc, path: string): string[] => items(doc, path).map(String);
export const text = (doc: Doc, path: string): string => texts(doc, path)[0] ?? '';

export function put(doc: Doc, path: string, value: unknown): void {
  const [key = '', ...rest] = path.split('.');
  if (rest.length === 0) {
    doc[key] = value;
    return;
  }
  const child = isDoc(doc[key]) ? doc[key] : {};
  doc[key] = child;
  put(child, rest.join('.'), value);
}
