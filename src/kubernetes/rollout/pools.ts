// Rolls and shrinks worker pools. Each round starts from what exists, so any point is safe to die at.
import { KeelsonError } from '../../base/errors.ts';
import { ENTRY } from '../../model/journal.ts';
import { type Machine, machinesOf } from '../../model/machines.ts';
import type { MachinePools, NodeOperations } from './operations.ts';
import { followRollout } from './progress.ts';
import { departures, type PoolTarget } from './scale-down.ts';
import { replacedFirst, spreadToKeep, vacancies } from './spread.ts';

/** A cloud that makes machines from another template than it was given would otherwise be rolled for ever. */
export function refuseChurn(target: PoolTarget, known: readonly Machine[], now: readonly Machine[]): void {
  const wrong = now.find((machine) => target.isOutdated(machine) && !known.some(({ id }) => id === machine.id));
  if (!wrong) return;
  const message = `The new machine ${wrong.name} of ${target.pool} (in ${wrong.zone}) does not match the spec either`;
  throw new KeelsonError('not-converged', message, 'Something else may be changing the pool. Run the command again.');
}

async function retire(pools: MachinePools, nodes: NodeOperations, machines: readonly Machine[]): Promise<void> {
  await nodes.drain(machines);
  await nodes.markForRemoval(machines);
  await pools.remove(machines);
  await nodes.tidy(machines);
}

/** Whether no further replacement may begin, as when a pool beside this one has failed. */
type Halted = () => boolean;

const isShort = (pools: MachinePools, pool: string): boolean => pools.facts().shortPools?.includes(pool) ?? false;

/** Adds machines in the first of these zones, as many as it is named. */
async function grow(pools: MachinePools, { pool }: PoolTarget, zones: readonly string[]): Promise<void> {
  const before = machinesOf(pools.facts().view, pool);
  const [zone] = zones;
  const size = before.length + zones.filter((each) => each === zone).length;
  await pools.growPool(pool, size, zone);
  const made = machinesOf(pools.facts().view, pool).filter(({ id }) => !before.some((each) => each.id === id));
  if (isShort(pools, pool) || made.some((machine) => machine.zone === zone)) return;
  throw new KeelsonError('not-converged', `Pool ${pool} did not grow to ${size} in ${zone}`, 'Run the command again.');
}

/** Takes one step towards the target. False if there is none left to take, or none while a pool is short. */
async function advance(
  pools: MachinePools,
  nodes: NodeOperations,
  target: PoolTarget,
  halted: Halted,
): Promise<boolean> {
  const { view } = pools.facts();
  const machines = machinesOf(view, target.pool);
  const stateOf = await nodes.states(machines);
  const { leaving, staying } = departures(target, view, stateOf);
  if (leaving.length === 0 || halted()) return false;
  const spread = target.spread ?? spreadToKeep([...staying, ...leaving.toReversed()], target.zones, target.size);
  if (!target.spread && staying.length < target.size) {
    await pools.save([ENTRY.zoneSpread(target.pool).to(spread)]);
  }

  // A short pool may be so only because of machines that it tries to make from the old template, or no longer needs.
  const short = isShort(pools, target.pool);
  const unjoined = leaving.filter(
    (machine) =>
      stateOf(machine) === 'absent' && (!short || staying.length >= target.size || target.isOutdated(machine)),
  );
  if (unjoined.length > 0) {
    await retire(pools, nodes, unjoined);
    await pools.awaitPools(target.pool);
    return true;
  }
  if (short) return false;
  const room = target.size + Math.min(target.maxSurge, leaving.length) - machines.length;
  if (staying.length < target.size && room > 0) {
    await grow(pools, target, vacancies(spread, staying, leaving).slice(0, room));
    return true;
  }

  if (target.size === 0) await pools.awaitPools();
  // Its pods may be meant for the very pool that has no machines.
  if (target.size === 0 && pools.facts().shortPools?.length) return false;
  await nodes.awaitReady(target.size === 0 ? otherWorkers(pools, target.pool) : staying);
  if (halted()) return false;
  // With no more machines to come, a pod must not move to one that is next in line.
  if (staying.length >= target.size) await nodes.cordon(leaving);
  const spare = machines.length - Math.max(target.size - target.maxUnavailable, 0);
  const atOnce = Math.min(spare, target.maxSurge + target.maxUnavailable);
  await retire(pools, nodes, replacedFirst(spread, machines, leaving).slice(0, Math.max(atOnce, 1)));
  return true;
}

/** The workers that may take the pods of a pool that is emptied. */
function otherWorkers(pools: MachinePools, emptied: string): Machine[] {
  const { spec, view } = pools.facts();
  const names = spec.workers.flatMap(({ name, count }) => (name === emptied || count === 0 ? [] : name));
  return view.machines.filter(({ pool, state }) => state !== 'deleting' && names.includes(pool));
}

/** With no surge, the last machines to leave have no successors yet. */
async function refill(pools: MachinePools, target: () => PoolTarget): Promise<void> {
  for (;;) {
    const { pool, size, spread } = target();
    const machines = machinesOf(pools.facts().view, pool);
    if (!spread || machines.length >= size || isShort(pools, pool)) return;
    await grow(pools, target(), vacancies(spread, machines, []).slice(0, size - machines.length));
  }
}

const current = (pools: MachinePools, first: PoolTarget): PoolTarget =>
  pools.targets().find(({ pool }) => pool === first.pool) ?? first;

/** Brings a short pool back to its size, by using what it got of its surge. Pools that each held a part would all be stuck. */
export async function giveBackSurge(
  pools: MachinePools,
  nodes: NodeOperations,
  first: PoolTarget,
  halted: Halted,
): Promise<void> {
  const { pool } = first;
  const machines = (): Machine[] => machinesOf(pools.facts().view, pool);
  await pools.refresh();
  const stateOf = await nodes.states(machines());
  const unmade = machines().filter((machine) => machine.state === 'pending' && stateOf(machine) === 'absent');
  if (unmade.length > 0) await retire(pools, nodes, unmade);
  // This lowers the group to the machines last listed. It is still trying, and would end an old one for each that came since.
  await pools.refresh();
  pools.askAgain(pool);
  await pools.growPool(pool, current(pools, first).size);
  for (;;) {
    const target = current(pools, first);
    const maxSurge = machines().length - target.size;
    if (maxSurge <= 0 || !(await advance(pools, nodes, { ...target, maxSurge, maxUnavailable: 0 }, halted))) return;
  }
}

export async function rollPool(
  pools: MachinePools,
  nodes: NodeOperations,
  first: PoolTarget,
  halted: Halted = () => false,
): Promise<void> {
  const { pool, removed } = first;
  const target = (): PoolTarget => current(pools, first);
  await pools.refresh();
  if (!removed) await pools.growPool(pool, target().size);
  if (first.autoscaled) await pools.save([ENTRY.baseSize(pool).to(target().size)]);
  const known = machinesOf(pools.facts().view, pool);
  const report = followRollout(pools, target);
  while (await advance(pools, nodes, target(), halted)) {
    report();
    if (!removed) refuseChurn(target(), known, machinesOf(pools.facts().view, pool));
  }
  if (removed) return;
  await refill(pools, target);
  if (isShort(pools, pool) || halted()) return;
  await pools.growPool(pool, target().size);
  await pools.save([ENTRY.baseSize(pool).to(undefined), ENTRY.zoneSpread(pool).to(undefined)]);
  if (known.some((machine) => first.isOutdated(machine) || first.isTooOld?.(machine))) {
    await nodes.awaitReady(departures(target(), pools.facts().view).staying);
  }
  report();
}
