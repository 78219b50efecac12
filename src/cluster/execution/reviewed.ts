// What was confirmed is what runs.
import { KeelsonError } from '../../base/errors.ts';
import { placeText } from '../../base/text.ts';
import type { Tags } from '../../engine/store.ts';
import { NODE_SETTINGS } from '../../model/node-settings.ts';
import { NETWORK_PLUGIN, USER_ADDON_DATA } from '../../model/user-addons.ts';
import type { ApplyOptions, WriteOptions } from '../context/options.ts';
import type { Plan } from '../context/results.ts';
import type { ClusterHandle, LockedCluster } from '../state/handle.ts';
import { inHistory } from './history.ts';

/** By the kind of a disruptive change, where it is not about machines. */
const HARMS: Record<string, string> = {
  [USER_ADDON_DATA]: 'deletes data',
  [NODE_SETTINGS]: 'adds a NoExecute taint, which evicts running pods',
  [NETWORK_PLUGIN]: 'restarts the network plugin on every node',
  record: 'starts to enforce NetworkPolicy, which can cut off running pods',
};

/** `review` is the command that shows this plan. */
export function refuseUnexpected(plan: Plan, { expect, allowDisruption }: ApplyOptions, review = 'keelson plan'): void {
  // A pipeline's job that is run again finds its work done.
  if (plan.changes.length === 0) return;
  if (expect !== undefined && expect !== plan.digest) {
    const message = `The plan's digest is ${plan.digest}, not the expected ${expect}`;
    throw new KeelsonError(
      'refused',
      message,
      `The spec or the cloud changed since the review, or that was not of ${plan.cluster} in ${placeText(plan.target)}. Plan again.`,
    );
  }
  const disruptive = plan.changes.filter((change) => change.disruptive);
  if (disruptive.length > 0 && !allowDisruption) {
    const names = disruptive.map(({ action, kind, name }) => `${action} ${kind} ${name}`).join(', ');
    const harms = disruptive.map(({ kind }) => HARMS[kind] ?? 'removes or replaces running machines');
    const harm = [...new Set(harms)].join(' and ');
    const hint = `Review it with \`${review}\`, then pass { allowDisruption: true }.`;
    throw new KeelsonError('refused', `The plan ${harm}: ${names}`, hint, { reason: 'disruption-not-allowed' });
  }
}

export interface ReviewedAction<Planned extends { plan: Plan }> {
  /** What the lease says that its holder is doing. */
  operation: string;
  /** What the history says, where that is more. */
  command?: string;
  /** The plan is about something else than the cluster that has the record, whose history it stays out of. */
  sparesCluster?(planned: Planned): boolean;
  /** For the lease of a cluster that may have no record. */
  tags?(first: Planned): Tags;
  /** Writes nothing. It is called again once the lease is held. */
  plan(holdsLease: boolean, first?: Planned): Promise<Planned>;
  /** Throws if a plan must not run. */
  check?(planned: Planned, first: Planned): void | Promise<void>;
  /** The result, if there is nothing to write. Default: the plan, if it is empty. */
  idle?(first: Planned): Promise<Plan> | undefined;
  run(planned: Planned, locked: LockedCluster, first: Planned): Promise<Plan>;
}

/** Plans, asks, takes the lease, plans again, asks again if the plan has changed, and runs it. */
export async function reviewed<Planned extends { plan: Plan }>(
  cluster: ClusterHandle,
  options: WriteOptions,
  action: ReviewedAction<Planned>,
): Promise<Plan> {
  let confirmed: string | undefined;
  const confirm = async ({ plan }: Planned): Promise<void> => {
    if (plan.changes.length === 0 || plan.digest === confirmed) return;
    if (options.confirm && !(await options.confirm(plan))) {
      throw new KeelsonError('declined', 'The plan was not confirmed', 'Nothing was changed.');
    }
    confirmed = plan.digest;
  };

  const first = await action.plan(false);
  const isEmpty = first.plan.changes.length === 0;
  // Nobody is asked to confirm a plan that could not run.
  if (!isEmpty) cluster.refuseIfLocked(options);
  await action.check?.(first, first);
  const idle = action.idle ? action.idle(first) : isEmpty && first.plan;
  if (idle) return idle;
  await confirm(first);

  return cluster.locked(action.operation, { ...options, tags: action.tags?.(first) }, async (locked) => {
    const current = await action.plan(true, first);
    await action.check?.(current, first);
    await confirm(current);
    const run = (): Promise<Plan> => action.run(current, locked, first);
    const { changes, digest } = current.plan;
    if (changes.length === 0 || action.sparesCluster?.(current)) return run();
    return inHistory(locked, { command: action.command ?? action.operation, digest }, run);
  });
}
