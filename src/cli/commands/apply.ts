import type { Command } from 'commander';
import type { ApplyOptions, Plan } from '../../index.ts';
import {
  addWriteFlags,
  allowOption,
  expectOption,
  nonEmpty,
  onlyOption,
  type PoolFlags,
  poolOption,
  pricesOption,
  viaOption,
  type WriteFlags,
} from '../options.ts';
import { APPLYING, runReviewed } from '../review.ts';
import type { Library, Session } from '../session.ts';
import { addonOptions, addTargetFlags, type TargetFlags, targetOf } from '../target.ts';

interface Flags
  extends TargetFlags,
    WriteFlags,
    PoolFlags,
    Pick<ApplyOptions, 'adopt' | 'allowDisruption' | 'expect' | 'only' | 'via' | 'allow' | 'prices'> {}

function addChangeFlags(command: Command): Command {
  return addWriteFlags(addTargetFlags(command))
    .option(
      '--allow-disruption',
      'with --yes: allow what the plan marks as disruptive, such as replacing running machines',
    )
    .addOption(expectOption())
    .addOption(pricesOption())
    .addOption(viaOption())
    .addOption(allowOption());
}

function runChange(
  session: Session,
  flags: Flags,
  work: (options: Omit<ApplyOptions, 'only'>, library: Library) => Promise<Plan>,
): Promise<void> {
  const { expect, via, allow, prices } = flags;
  // Without --yes nothing runs unless a person agrees to the plan, with its disruptive changes marked.
  const allowDisruption = flags.allowDisruption ?? (!flags.yes && session.canAsk);
  return runReviewed(session, flags, APPLYING, (options, library) =>
    work({ ...options, ...addonOptions(flags), allowDisruption, expect, via, allow, prices }, library),
  );
}

export function addApply(program: Command, session: Session): void {
  addChangeFlags(program.command('apply'))
    .description('make the cluster match its spec')
    .addOption(onlyOption())
    .addOption(poolOption())
    .option('--adopt <id>', 'rebuild the lost record of the cluster with this id, and replace no machine', nonEmpty)
    .action(async (flags: Flags) => {
      const cluster = await targetOf(session, flags, flags.only === 'repair' ? 'find' : 'apply');
      await runChange(session, flags, (options, { apply }) =>
        apply(cluster, { ...options, only: flags.only, adopt: flags.adopt, pools: flags.pool }),
      );
    });
}

export function addUpgrade(program: Command, session: Session): void {
  addChangeFlags(program.command('upgrade'))
    .description('apply, and move every pool to the newest of its image')
    .addOption(poolOption())
    .action(async (flags: Flags) => {
      const target = await targetOf(session, flags, 'apply');
      await runChange(session, flags, (options, { upgrade }) => upgrade(target, { ...options, pools: flags.pool }));
    });
}

export function addReplace(program: Command, session: Session): void {
  addChangeFlags(program.command('replace'))
    .description('drain one machine, and put a new one in its place')
    .argument('<machine>', 'its id or node name, or a control plane slot', nonEmpty)
    .action(async (machine: string, flags: Flags) => {
      const target = await targetOf(session, flags);
      await runChange(session, flags, (options, { replace }) => replace(target, machine, options));
    });
}
