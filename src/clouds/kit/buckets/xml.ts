// The XML of S3 and OSS.
import { XMLBuilder, XMLParser } from 'fast-xml-parser';
import * as z from 'zod';
import type { Tags } from '../../../engine/store.ts';

const parser = new XMLParser({ parseTagValue: false, ignoreDeclaration: true, htmlEntities: true });
const builder = new XMLBuilder({ ignoreAttributes: false });

export const xmlOf = (document: object): Buffer => Buffer.from(builder.build(document));

/** Undefined unless the text is one whole element. */
export function parseXml(text: string): { root: string; content: unknown } | undefined {
  try {
    // S3 sends spaces while it works.
    const [[root, content] = []] = Object.entries(parser.parse(text.trim(), true));
    return root === undefined ? undefined : { root, content: content === '' ? {} : content };
  } catch {
    return undefined;
  }
}

/** XML does not tell one item from a list of one. */
export const many = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z.preprocess((value) => [value ?? []].flat(), z.array(item)).default([]);

/** An element with no children is read as an empty text, or left out. */
export const element = <T>(fields: z.ZodType<T>): z.ZodType<T> =>
  z.preprocess((value) => value || {}, fields).prefault('');

export const taggingSchema: z.ZodType<Tags> = z
  .object({ TagSet: element(z.object({ Tag: many(z.object({ Key: z.string(), Value: z.string().default('') })) })) })
  .transform(({ TagSet }) => Object.fromEntries(TagSet.Tag.map(({ Key, Value }) => [Key, Value])));

export const taggingOf = (tags: Tags): object => ({
  TagSet: { Tag: Object.entries(tags).map(([Key, Value]) => ({ Key, Value })) },
});

/** Whether the parsed `actual` has all that `wanted` does. */
export function includes(actual: unknown, wanted: unknown): boolean {
  if (typeof wanted !== 'object' || wanted === null) return (actual ?? '') === String(wanted);
  return Object.entries(wanted).every(([key, value]) => includes(Reflect.get(Object(actual), key), value));
}
