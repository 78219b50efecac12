// The parts of the manual that come from the code. `npm run docs` rewrites them, and a test keeps them current.
import type { Command, Option } from 'commander';
import * as z from 'zod';
import { programFor } from '../src/cli/program.ts';
import { Session } from '../src/cli/session.ts';
import { type Path, pathText } from '../src/spec/problems.ts';
import { clusterSchema } from '../src/spec/schema.ts';
import { allFields, bare, type Schema, schemaAt } from '../src/spec/shape.ts';

const code = (text: string): string => `\`${text}\``;

function table(heading: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [heading, heading.map(() => '---'), ...rows].map(line).join('\n');
}

const TYPES: Record<string, string> = {
  string: 'text',
  number: 'integer',
  array: 'list',
  record: 'map',
  object: 'block',
};

function typeOf(schema: Schema): string {
  const inner = bare(schema) ?? schema;
  if (inner instanceof z.ZodEnum) return inner.options.map(String).map(code).join(', ');
  if (inner instanceof z.ZodLiteral) return code(String(inner.value));
  return TYPES[inner._zod.def.type] ?? inner._zod.def.type;
}

function defaultOf(schema: Schema): string {
  if (schema instanceof z.ZodDefault) return code(JSON.stringify(schema.def.defaultValue).replaceAll('"', ''));
  return schema === bare(schema) ? 'required' : '';
}

export function specReference(): string {
  const fields = [...allFields(clusterSchema)];
  const [CONTROL_PLANE, POOL]: Path[] = [
    ['spec', 'controlPlane'],
    ['spec', 'workers', 0],
  ];
  const inBoth = (key: string | number): boolean =>
    schemaAt(clusterSchema, [...CONTROL_PLANE, key]) === schemaAt(clusterSchema, [...POOL, key]);
  const isMachineField = (path: Path, pool: Path): boolean =>
    path.length > pool.length && pool.every((key, index) => path[index] === key) && inBoth(path[pool.length]);
  const tableOf = (chosen: typeof fields, skip: number): string =>
    table(
      ['Field', 'Type', 'Default', 'Meaning'],
      chosen.map(({ path, schema }) => [
        code(
          pathText(path.slice(skip))
            .replaceAll('[0]', '[]')
            .replace(/^spec\./, ''),
        ),
        typeOf(schema),
        defaultOf(schema),
        z.globalRegistry.get(schema)?.description ?? '',
      ]),
    );
  const machine = fields.filter(({ path }) => isMachineField(path, CONTROL_PLANE));
  const rest = fields.filter(({ path }) => !isMachineField(path, CONTROL_PLANE) && !isMachineField(path, POOL));
  return [
    '## Fields',
    'Paths after `spec` are inside it. A field marked required is only needed when its block is present.',
    tableOf(rest, 0),
    '## Machine fields',
    '`controlPlane` and each entry of `workers` take these.',
    tableOf(machine, CONTROL_PLANE.length),
  ].join('\n\n');
}

export function cliReference(): string {
  const program = programFor(new Session([], new AbortController().signal));
  const row = (option: Option): string[] => [code(option.flags), program.createHelp().optionDescription(option)];
  const section = (title: string, text: string, command: Command): string =>
    [`### ${title}`, text, table(['Flag', 'Meaning'], command.options.map(row))].join('\n\n');
  const sentence = (text: string): string => `${text[0].toUpperCase()}${text.slice(1)}.`;
  return [
    '## Commands',
    section('Every command', 'These may stand before or after the command.', program),
    ...program.commands.map((command) => section(command.name(), sentence(command.description()), command)),
  ].join('\n\n');
}
