// The command table, as a shell needs to know it.
import type { Argument, Command, Option } from 'commander';
import { CLOUD_NAMES } from '../../spec/clouds/index.ts';

/** What may be typed in one place: some words, a file's name, or something that cannot be guessed. */
export type Values = readonly string[] | 'file';

export interface Flag {
  /** Such as `-f` and `--file`. */
  names: string[];
  description: string;
  /** Absent for a switch. */
  values?: Values;
}

export interface Entry {
  /** Such as `/bastion/open`; `/` alone is the program. */
  path: string;
  commands: { name: string; description: string }[];
  flags: Flag[];
  operands: Values;
}

function valuesOf(placeholder: string, { argChoices }: Option | Argument): Values {
  if (/file|path|dir/.test(placeholder)) return 'file';
  return argChoices ?? (placeholder === 'cloud' ? CLOUD_NAMES : []);
}

function flagOf(option: Option): Flag {
  const [, placeholder] = /[<[](.+)[>\]]/.exec(option.flags) ?? [];
  const names = [option.short, option.long].flatMap((name) => name ?? []);
  return { names, description: option.description, values: placeholder ? valuesOf(placeholder, option) : undefined };
}

export function entriesOf(command: Command, path = ''): Entry[] {
  const help = command.createHelp();
  const inherited = (parent: Command | null): readonly Option[] =>
    parent?.parent ? inherited(parent.parent) : (parent?.options ?? []);
  const commands = help.visibleCommands(command);
  const [operand] = command.registeredArguments;
  return [
    {
      path: path || '/',
      commands: commands.map((each) => ({ name: each.name(), description: each.description() })),
      flags: [...help.visibleOptions(command), ...inherited(command.parent)].map(flagOf),
      operands: operand ? valuesOf(operand.name(), operand) : [],
    },
    ...commands.flatMap((each) => entriesOf(each, `${path}/${each.name()}`)),
  ];
}
