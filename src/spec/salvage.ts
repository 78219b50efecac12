// Lets cross-field rules run on a document whose shape is partly wrong, so that all errors come at once.
import * as z from 'zod';
import type { Finding } from './problems.ts';
import { bare, childOf, fieldsOf, isMapping, type Schema } from './shape.ts';

/** Each rule is judged alone, so it should read no more of the spec than it needs. */
export type Rule = () => Iterable<Finding>;

class BrokenField extends Error {}

function keysOf(schema: Schema | undefined, value: unknown): (string | number)[] | undefined {
  if (schema instanceof z.ZodArray) return Array.isArray(value) ? [...value.keys()] : undefined;
  if (!isMapping(value)) return undefined;
  if (schema instanceof z.ZodRecord) return Object.keys(value);
  return schema instanceof z.ZodObject ? Object.keys({ ...fieldsOf(schema), ...value }) : undefined;
}

/** The parsed value, in which reading a field that did not parse ends the rule that reads it. */
export function salvage<T extends Schema>(schema: T, value: unknown): z.output<T> {
  const parsed = z.safeParse(schema, value, { jitless: true });
  if (parsed.success) return parsed.data;
  const keys = keysOf(bare(schema), value);
  if (!keys) throw new BrokenField();
  const parts = Array.isArray(value) ? [] : {};
  for (const key of keys) {
    let part: unknown;
    const get = (): unknown => (part ??= salvage(childOf(schema, key) ?? z.never(), Reflect.get(Object(value), key)));
    Object.defineProperty(parts, key, { get, enumerable: true });
  }
  return parts as z.output<T>;
}

/** What `produce` gives before it meets a broken field, which is reported already. */
export function untilBroken<T>(produce: () => Iterable<T>): T[] {
  const items: T[] = [];
  try {
    for (const item of produce()) items.push(item);
  } catch (error) {
    if (!(error instanceof BrokenField)) throw error;
  }
  return items;
}
