import { type Command, Option } from 'commander';
import type { ApplyOptions } from '../../cluster/types.ts';
import { addWriteFlags, nonEmpty, onlyOption, type WriteFlags } from '../options.ts';
import { APPLYING, runReviewed } from '../review.ts';
import type { Session } from '../session.ts';
import { addonOptions, addTargetFlags, type TargetFlags, wantedSpec } from '../target.ts';

interface Flags extends TargetFlags, WriteFlags, Pick<ApplyOptions, 'allowDisruption' | 'expect' | 'only' | 'via'> {}

export function addApply(program: Command, session: Session): void {
  addWriteFlags(addTargetFlags(program.command('apply')))
    .description('make the cluster match its spec')
    .option('--allow-disruption', "with --yes: let it remove pools, replace running machines and prune add-ons' data")
    .option('--expect <digest>', 'refuse any plan but the one with this digest', nonEmpty)
    .addOption(onlyOption())
    .addOption(
      new Option('--via <way>', 'how to reach the machines').choices(['auto', 'direct', 'bastion']).default('auto'),
    )
    .action(async (flags: Flags) => {
      const cluster = await wantedSpec(session, flags);
      const { apply } = await import('../../cluster/apply.ts');
      const { expect, only, via } = flags;
      // Without --yes nothing runs unless a person agrees to the plan, with its disruptive changes marked.
      const allowDisruption = flags.allowDisruption ?? (!flags.yes && session.canAsk);
      await runReviewed(session, flags, APPLYING, (options) =>
        apply(cluster, { ...options, ...addonOptions(flags), allowDisruption, expect, only, via }),
      );
    });
}
