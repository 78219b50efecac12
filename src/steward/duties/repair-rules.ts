// Which workers are due for replacement, and when repairs must wait or stop. Pure.
import { machineHash } from '../../kubernetes/joins/ledger.ts';
import type { Repairs } from '../../kubernetes/steward/report.ts';
import { MINUTES, SECONDS } from '../../kubernetes/wait.ts';
import { isActive, type Machine } from '../../model/machines.ts';

/** A machine may take this long to boot and join, however short its pool's `after` is. */
const BOOT_MS = 10 * MINUTES;
/** Kubelets report every ten seconds, so one outage shows on their Nodes at different times. */
const ONSET_MS = 30 * SECONDS;
/** A replacement that has not ended by then may never end, and must not hold up the others. */
const REPLACEMENT_MS = 15 * MINUTES;
/** After a restore or an outage a Node tells of the past, so the steward must have seen it unwell for a while itself. */
const WATCH_MS = 3 * MINUTES;
/** A kubelet reads its Node from a watch that backs off for up to a minute, and only then reports again after an outage. */
const RETURN_MS = 3 * MINUTES;
/** A successor that falls sick within this time did not help. */
const PROBATION_MS = 60 * MINUTES;
const TRIES = 3;
/** Beyond one machine, the most of a pool and of all workers that may be unwell. More points to a common cause. */
const SHARE = { pool: 0.2, cluster: 0.5 };

export interface Worker {
  machine: Machine;
  /** `silent`: its kubelet has stopped reporting. `absent`: it has no Node. */
  state: 'ready' | 'unready' | 'silent' | 'absent';
  since: number;
  joinedAt?: number;
  /** When this steward first saw it in that state. */
  watchedSince: number;
}

export interface RepairCase {
  now: number;
  workers: readonly Worker[];
  /** By pool that has `repair`. */
  afterMs: ReadonlyMap<string, number>;
  repairs: Repairs;
}

export interface RepairVerdict {
  repairs: Repairs;
  /** The longest sick first. Only one may be replaced. */
  due: Worker[];
  warnings: string[];
}

const iso = (time: number): string => new Date(time).toISOString();

export const ailmentOf = ({ state, since }: Worker): string =>
  `has not ${state === 'absent' ? 'joined' : 'been Ready'} since ${iso(since)}`;

function isSick({ machine, state, since }: Worker, { now, afterMs }: RepairCase, notBefore = 0): boolean {
  const after = afterMs.get(machine.pool) ?? Infinity;
  if (state === 'ready' || (machine.state !== 'running' && machine.state !== 'stopped')) return false;
  return now - Math.max(since, notBefore) >= Math.max(after, state === 'absent' ? BOOT_MS : ONSET_MS);
}

/** A machine that is only starting is not. */
function isUnwell(worker: Worker, given: RepairCase): boolean {
  const { machine, state, since, joinedAt = since } = worker;
  if (state === 'ready' || machine.state === 'deleting') return false;
  return state === 'silent' || given.now - joinedAt >= BOOT_MS || isSick(worker, given);
}

/** Nodes come back one by one after an outage, and the last must not be taken for a lone failure. */
function isSickAfterOutage(worker: Worker, given: RepairCase, endedAt: number): boolean {
  const mayReturn = worker.since <= endedAt && given.now - endedAt < RETURN_MS;
  return !mayReturn && isSick(worker, given, endedAt);
}

function isWidespread(workers: readonly Worker[], share: number, given: RepairCase): boolean {
  const active = workers.filter(({ machine }) => isActive(machine));
  return active.filter((worker) => isUnwell(worker, given)).length > Math.max(1, active.length * share);
}

/** Whether it came with the replacement at that time, and never was well for long. */
const isFailedSuccessor = ({ joinedAt, since }: Worker, at: string): boolean =>
  joinedAt === undefined || (joinedAt >= Date.parse(at) && since - joinedAt < PROBATION_MS);

/** The record of a replacement that begins now. One that is only sent again does not count twice. */
export function beginning(repairs: Repairs, worker: Worker, now: number): Repairs {
  const [{ pool }, machine, at] = [worker.machine, machineHash(worker.machine), iso(now)];
  if (repairs.current?.machine === machine) return repairs;
  const current = { pool, machine, at, sent: false };
  const streak = repairs.streaks.find((each) => each.pool === pool);
  const count = streak && isFailedSuccessor(worker, streak.at) ? streak.count + 1 : 1;
  return { ...repairs, current, streaks: [...repairs.streaks.filter((each) => each !== streak), { pool, count, at }] };
}

/** The replacement under way, unless it is over. */
function unfinished(given: RepairCase): Repairs['current'] {
  const {
    now,
    workers,
    repairs: { current },
  } = given;
  if (!current) return undefined;
  const [at, peers] = [Date.parse(current.at), workers.filter(({ machine }) => machine.pool === current.pool)];
  const old = peers.find(({ machine }) => machineHash(machine) === current.machine);
  if (now - at > REPLACEMENT_MS) return undefined;
  if (old) return current.sent || old.state !== 'ready' ? current : undefined;
  // Node times have whole seconds.
  const settled = peers.some(
    (each) => (each.joinedAt ?? each.since) >= at - SECONDS && (each.state === 'ready' || isSick(each, given)),
  );
  return settled ? undefined : current;
}

export function judgeRepairs(given: RepairCase): RepairVerdict {
  const { now, workers, afterMs } = given;
  const repairs: Repairs = { current: unfinished(given), streaks: [], troubles: [] };
  const [due, warnings]: [Worker[], string[]] = [[], []];
  const allOver = isWidespread(workers, SHARE.cluster, given);

  for (const [pool, after] of afterMs) {
    const own = workers.filter(({ machine }) => machine.pool === pool);
    const streak = given.repairs.streaks.find((each) => each.pool === pool);
    const recovered = own.every(({ state }) => state === 'ready') && now - Date.parse(streak?.at ?? '') > PROBATION_MS;
    if (streak && !recovered) repairs.streaks.push(streak);

    const inPool = isWidespread(own, SHARE.pool, given);
    if (inPool || allOver) {
      repairs.troubles.push({ pool, at: iso(now) });
      const extent = inPool ? 'much of it is' : 'most workers are';
      if (own.some((worker) => isUnwell(worker, given)))
        warnings.push(`Pool ${pool} is not repaired while ${extent} unwell.`);
      continue;
    }
    const trouble = given.repairs.troubles.find(
      (each) => each.pool === pool && now - Date.parse(each.at) < Math.max(after, BOOT_MS),
    );
    if (trouble) repairs.troubles.push(trouble);
    const sick = own.filter((worker) => isSickAfterOutage(worker, given, trouble ? Date.parse(trouble.at) : 0));
    const failed = sick.find((worker) => streak && streak.count >= TRIES && isFailedSuccessor(worker, streak.at));
    if (failed && machineHash(failed.machine) !== repairs.current?.machine) {
      const { nodeName } = failed.machine;
      warnings.push(
        `Repairs of pool ${pool} have stopped, since ${TRIES} replacements did not help. Find the cause with \`keelson logs ${nodeName}\`, and then replace that machine.`,
      );
    } else due.push(...sick);
  }

  const { current } = repairs;
  const isWatched = ({ machine, watchedSince }: Worker): boolean =>
    now - watchedSince >= Math.min(afterMs.get(machine.pool) ?? 0, WATCH_MS);
  const allowed = due.filter((worker) =>
    current ? !current.sent && machineHash(worker.machine) === current.machine : isWatched(worker),
  );
  return { repairs, warnings, due: allowed.sort((a, b) => a.since - b.since) };
}
