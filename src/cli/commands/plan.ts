import type { Command } from 'commander';
import { KeelsonError } from '../../base/errors.ts';
import { type Plan, planMarkdown, type PlanOptions } from '../../index.ts';
import { EXIT } from '../failure.ts';
import { addRemovalFlags, onlyOption, type RemovalFlags, removalOptions } from '../options.ts';
import { APPLYING, DESTROYING, showPlan } from '../review.ts';
import type { Session } from '../session.ts';
import { addonOptions, addTargetFlags, type TargetFlags, targetOf } from '../target.ts';

interface Flags extends TargetFlags, RemovalFlags, Pick<PlanOptions, 'only'> {
  destroy?: boolean;
  markdown?: boolean;
  detailedExitcode?: boolean;
}

async function planOfApply(session: Session, flags: Flags): Promise<Plan> {
  if (Object.values(removalOptions(flags)).some(Boolean)) {
    const message =
      '--delete-backups, --keep-backups, --delete-volumes, --keep-volumes and --id only go with --destroy';
    throw new KeelsonError('usage', message, 'Add --destroy, or leave them out.');
  }
  const cluster = await targetOf(session, flags, flags.only === 'repair' ? 'find' : 'apply');
  return session.run((options, { plan }) => plan(cluster, { ...options, ...addonOptions(flags), only: flags.only }));
}

async function planOfDestroy(session: Session, flags: Flags): Promise<Plan> {
  const target = await targetOf(session, flags);
  return session.run((options, { planDestroy }) => planDestroy(target, { ...options, ...removalOptions(flags) }));
}

export function addPlan(program: Command, session: Session): void {
  const command = addTargetFlags(program.command('plan'))
    .description('show what apply would change; writes nothing')
    .option('--detailed-exitcode', 'exit with 2 if there are changes')
    .option('--markdown', 'print it as a pull request comment')
    .addOption(onlyOption().conflicts('destroy'))
    .option('--destroy', 'show what destroy would remove');
  addRemovalFlags(command).action(async (flags: Flags) => {
    if (flags.markdown && session.json) {
      throw new KeelsonError('usage', '--markdown and --json cannot go together', 'Leave one of them out.');
    }
    const plan = await (flags.destroy ? planOfDestroy : planOfApply)(session, flags);
    if (flags.detailedExitcode && plan.changes.length > 0) session.exitCode = EXIT.pending;
    const wording = flags.destroy ? DESTROYING : APPLYING;
    if (flags.markdown) session.print(planMarkdown(plan, wording.nothing(plan.cluster)));
    else showPlan(session, plan, wording);
  });
}
