import type { Command } from 'commander';
import { jsonSchema } from '../../spec/json-schema.ts';
import type { Session } from '../session.ts';
import { jsonText } from '../text.ts';

export function addSchema(program: Command, session: Session): void {
  program
    .command('schema')
    .description("print the spec's JSON Schema, which gives editors completion")
    .action(() => {
      const schema = jsonSchema();
      session.result(schema, () => jsonText(schema));
    });
}
