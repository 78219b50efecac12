import { readFileSync } from 'node:fs';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../../base/errors.ts';
import { printable } from '../../base/text.ts';
import { addMaintenanceFlags, type MaintenanceFlags, maintenanceOptions } from '../maintenance.ts';
import { nonEmpty } from '../options.ts';
import type { Session } from '../session.ts';
import { targetOf } from '../target.ts';
import { addBucketCommands } from './backup-bucket.ts';

interface Flags extends MaintenanceFlags {
  output?: string;
  unencrypted?: boolean;
  /** What the file holds. */
  passphraseFile?: string;
}

function passphraseIn(file: string): string {
  try {
    return readFileSync(file, 'utf8').replace(/\r?\n$/, '');
  } catch (error) {
    throw new InvalidArgumentError(`It cannot be read: ${messageOf(error)}.`);
  }
}

export const passphraseOption = (): Option =>
  new Option(
    '--passphrase-file <file>',
    "holds the backup's passphrase (default: $KEELSON_BACKUP_PASSPHRASE)",
  ).argParser(passphraseIn);

export function addBackup(program: Command, session: Session): void {
  const command = program.command('backup');
  addBucketCommands(command, session);
  addMaintenanceFlags(command)
    .description("write a file with a snapshot of etcd and the cluster's keys")
    .option('-o, --output <file>', 'the new file (default: NAME-TIME.backup)', nonEmpty)
    .addOption(passphraseOption())
    .option('--unencrypted', "in place of a passphrase: write the cluster's keys in the clear")
    .action(async (flags: Flags) => {
      const target = await targetOf(session, flags);
      const { output: file, passphraseFile: passphrase, unencrypted } = flags;
      const wanted = { ...maintenanceOptions(flags), file, passphrase, unencrypted };
      const result = await session.run((options, { backup }) => backup(target, { ...options, ...wanted }));
      if (!result.encrypted) session.progress.warn('The backup is not encrypted: whoever reads it owns the cluster.');
      session.result(result, () => `Wrote ${printable(result.file)} (${Math.ceil(result.bytes / 1024)} KB).`);
    });
}
