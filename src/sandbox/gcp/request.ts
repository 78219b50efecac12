// What the services share: routes, and strict reading of bodies.
import * as z from 'zod';
import type { Reply, Request } from '../cloud.ts';
import { invalid, invalidField } from './errors.ts';
import type { Json, Ledger } from './ledger.ts';

export interface Call {
  ledger: Ledger;
  query: URLSearchParams;
  body: Json;
  /** For an object's bytes, and the headers that go with them. */
  request: Request;
  /** Whose token it carries. */
  caller: string;
}

/** What a route gives for a reply that is no JSON. */
export class Raw {
  readonly reply: Reply;

  constructor(reply: Reply) {
    this.reply = reply;
  }
}

export interface Route {
  service: string;
  action: string;
  write: boolean;
  run(call: Call): unknown;
}

/** `run` gets the pattern's groups. */
export type RouteRow = [
  method: string,
  pattern: RegExp,
  action: string,
  access: 'read' | 'write',
  run: (call: Call, ...groups: string[]) => unknown,
];

export function routeAmong(
  service: string,
  rows: readonly RouteRow[],
  method: string,
  path: string,
): Route | undefined {
  for (const [rowMethod, pattern, action, access, run] of rows) {
    const match = rowMethod === method && pattern.exec(path);
    if (match) return { service, action, write: access === 'write', run: (call) => run(call, ...match.slice(1)) };
  }
  return undefined;
}

export type Shaped<Fields extends z.ZodRawShape> = z.ZodObject<Fields, z.core.$strict>;

/** An object with these fields. `kept` names those that the API also has, and the sandbox stores with no effect. */
export function shape<Fields extends z.ZodRawShape>(fields: Fields, kept = ''): Shaped<Fields> {
  const others = (kept.match(/\w+/g) ?? []).map((name) => [name, z.unknown().optional()]);
  return z.strictObject({ ...Object.fromEntries(others), ...fields }) as Shaped<Fields>;
}

export const text = z.string().optional();
export const flag = z.boolean().optional();
export const texts = z.array(z.string()).optional();
/** JSON carries 64-bit numbers as text, and takes either form for any. */
export const whole = z
  .union([
    z.int(),
    z
      .string()
      .regex(/^-?\d+$/)
      .transform(Number),
  ])
  .optional();

const LABEL_CHARACTER = '[\\p{Ll}\\p{Lo}\\p{N}_-]';
export const labels = z
  .record(
    z.string().regex(new RegExp(`^[\\p{Ll}\\p{Lo}]${LABEL_CHARACTER}{0,62}$`, 'u')),
    z.string().regex(new RegExp(`^${LABEL_CHARACTER}{0,63}$`, 'u')),
  )
  .refine((all) => Object.keys(all).length <= 64, 'No more than 64 labels')
  .optional();

export function valueAt(value: unknown, path: readonly PropertyKey[]): unknown {
  return path.reduce((inner, key) => (inner as Record<PropertyKey, unknown> | undefined)?.[key], value);
}

export function parse<Schema extends z.ZodType>(schema: Schema, body: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(body);
  const issue = error?.issues[0];
  if (!issue) return data as z.output<Schema>;
  const field = ['resource', ...issue.path.map(String)].join('.');
  if (issue.code !== 'unrecognized_keys') throw invalidField(field, valueAt(body, issue.path), issue.message);
  throw invalid(`Invalid JSON payload received. Unknown name "${issue.keys[0]}" at '${field}': Cannot find field.`);
}

export const etagOf = (serial: number): string =>
  Buffer.from(serial.toString(16).padStart(16, '0'), 'hex').toString('base64');
