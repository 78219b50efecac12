// Ways to walk a schema beside a document.
import * as z from 'zod';
import type { Path } from './problems.ts';

export type Schema = z.core.$ZodType;

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function valueAt(root: unknown, path: Path): unknown {
  const child = (value: unknown, key: string | number): unknown =>
    typeof value === 'object' && value !== null ? Reflect.get(value, key) : undefined;
  return path.reduce(child, root);
}

/** The schema without its optional and default wrappers. */
export function bare(schema: Schema | undefined): Schema | undefined {
  const wrapped = schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault;
  return wrapped ? bare(schema.unwrap()) : schema;
}

/** The named fields of an object; none for any other schema. */
export function fieldsOf(schema: Schema | undefined): Record<string, Schema> {
  const inner = bare(schema);
  return inner instanceof z.ZodObject ? inner.shape : {};
}

export function childOf(schema: Schema | undefined, key: string | number): Schema | undefined {
  const inner = bare(schema);
  if (inner instanceof z.ZodArray) return typeof key === 'number' ? inner.element : undefined;
  if (inner instanceof z.ZodRecord) return inner.valueType;
  return Object.hasOwn(fieldsOf(inner), key) ? fieldsOf(inner)[key] : undefined;
}

export const schemaAt = (root: Schema, path: Path): Schema | undefined => path.reduce(childOf, root);

/** Every named field under a schema, parents first. A list's items appear as index 0. */
export function* allFields(schema: Schema | undefined, path: Path = []): Generator<{ path: Path; schema: Schema }> {
  const item = bare(schema) instanceof z.ZodArray && childOf(schema, 0);
  if (item) yield* allFields(item, [...path, 0]);
  for (const [key, field] of Object.entries(fieldsOf(schema))) {
    yield { path: [...path, key], schema: field };
    yield* allFields(field, [...path, key]);
  }
}
