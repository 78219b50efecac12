// Rolls and shrinks worker pools. Each round starts from what exists, so any point is safe to die at.
import { KeelsonError } from '../../base/errors.ts';
import type { Machine } from '../machines.ts';
import { saveApplied } from '../steps.ts';
import { departures, type Goal, machinesOf } from './departures.ts';
import type { Fleet, Occupants } from './fleet.ts';
import { baseSizeKey } from './marks.ts';

/** A cloud that makes machines from another template than it was given would otherwise be rolled for ever. */
export function refuseChurn(goal: Goal, known: readonly Machine[], now: readonly Machine[]): void {
  const wrong = now.find((machine) => goal.isOutdated(machine) && !known.some(({ id }) => id === machine.id));
  if (!wrong) return;
  const message = `The new machine ${wrong.name} of ${goal.pool} (in ${wrong.zone}) does not match the spec either`;
  throw new KeelsonError('not-converged', message, 'Something else may be changing the pool. Run the command again.');
}

async function retire(fleet: Fleet, occupants: Occupants, machines: readonly Machine[]): Promise<void> {
  await occupants.drain(machines);
  await occupants.condemn(machines);
  await fleet.remove(machines);
  await occupants.tidy();
}

/** Takes one step towards the goal. False if there is none left to take. */
async function advance(fleet: Fleet, occupants: Occupants, goal: Goal): Promise<boolean> {
  const { view } = fleet.facts();
  const machines = machinesOf(view, goal.pool);
  const standingOf = await occupants.standings(machines);
  const { leaving, staying } = departures(goal, view, standingOf);
  if (leaving.length === 0) return false;

  const unjoined = leaving.filter((machine) => standingOf(machine) === 'absent');
  if (unjoined.length > 0) {
    await retire(fleet, occupants, unjoined);
    return true;
  }
  const surged = goal.size + Math.min(goal.maxSurge, leaving.length);
  if (staying.length < goal.size && machines.length < surged) {
    await fleet.growPool(goal.pool, surged);
    const made = machinesOf(fleet.facts().view, goal.pool).length;
    if (made > machines.length) return true;
    throw new KeelsonError('not-converged', `Pool ${goal.pool} did not grow to ${surged}`, 'Run the command again.');
  }

  await occupants.awaitReady(goal.size === 0 ? heirsOf(fleet, goal.pool) : staying);
  // With no more machines to come, a pod must not move to one that is next in line.
  if (staying.length >= goal.size) await occupants.cordon(leaving);
  const spare = machines.length - Math.max(goal.size - goal.maxUnavailable, 0);
  const atOnce = Math.min(spare, goal.maxSurge + goal.maxUnavailable);
  await retire(fleet, occupants, leaving.slice(0, Math.max(atOnce, 1)));
  return true;
}

/** The workers that may take the pods of a pool that is emptied. */
function heirsOf(fleet: Fleet, emptied: string): Machine[] {
  const { spec, view } = fleet.facts();
  const pools = spec.workers.flatMap(({ name, count }) => (name === emptied || count === 0 ? [] : name));
  return view.machines.filter(({ pool, state }) => state !== 'deleting' && pools.includes(pool));
}

export async function rollPool(fleet: Fleet, occupants: Occupants, first: Goal): Promise<void> {
  const { pool, removed } = first;
  const goal = (): Goal => fleet.goals().find((each) => each.pool === pool) ?? first;
  await fleet.refresh();
  if (!removed) await fleet.growPool(pool, goal().size);
  if (first.autoscaled) await saveApplied(fleet, { [baseSizeKey(pool)]: String(goal().size) });
  const known = machinesOf(fleet.facts().view, pool);
  while (await advance(fleet, occupants, goal())) {
    if (!removed) refuseChurn(goal(), known, machinesOf(fleet.facts().view, pool));
  }
  if (removed) return;
  await fleet.growPool(pool, goal().size);
  if (first.autoscaled) await saveApplied(fleet, { [baseSizeKey(pool)]: undefined });
  if (known.some((machine) => first.isOutdated(machine))) {
    await occupants.awaitReady(departures(goal(), fleet.facts().view).staying);
  }
}
