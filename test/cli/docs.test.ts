import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { cliReference, specReference } from '../../scripts/reference.ts';
import { parseSpec } from '../../src/spec/read.ts';
import { clusterSchema } from '../../src/spec/schema.ts';
import { allFields } from '../../src/spec/shape.ts';

const MARKER = '<!-- Generated from the code by `npm run docs`. -->';
const page = (name: string) => fileURLToPath(new URL(`../../docs/${name}`, import.meta.url));

test.each([
  ['spec.md', specReference],
  ['cli.md', cliReference],
])('docs/%s matches the code (npm run docs rewrites it)', async (name, reference) => {
  const [written] = readFileSync(page(name), 'utf8').split(MARKER);
  await expect(`${written}${MARKER}\n\n${reference()}\n`).toMatchFileSnapshot(page(name));
});

test("the manual's spec is valid", () => {
  const [, example] = /```yaml\n(.*?)```/s.exec(readFileSync(page('spec.md'), 'utf8'));
  expect(parseSpec(example).metadata.name).toBe('shop');
});

test('every field is described, and the schema can be told as JSON Schema', () => {
  expect([...allFields(clusterSchema)].filter(({ schema }) => !z.globalRegistry.get(schema)?.description)).toEqual([]);
  expect(z.toJSONSchema(clusterSchema, { io: 'input' })).toMatchObject({
    additionalProperties: false,
    properties: { metadata: { properties: { name: { type: 'string', pattern: expect.any(String) } } } },
  });
});
