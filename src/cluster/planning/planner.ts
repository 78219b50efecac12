// Asks each phase what it would change. `plan` and `apply` share it; it never writes.
import { digestOf } from '../../engine/digest.ts';
import type { Change } from '../../engine/resource.ts';
import { planOn } from '../context/place.ts';
import type { Plan } from '../context/results.ts';
import type { ClusterHandle } from '../state/handle.ts';
import { billedItems } from './cost.ts';
import { preflight } from './preflight/index.ts';
import { withReferences } from './references.ts';
import type { PlanRequest } from './request.ts';
import { withoutSecrets } from './shown-fields.ts';
import { type Snapshot, takeSnapshot } from './snapshot.ts';
import { warningsOf } from './warnings.ts';

/** The half of a phase that a plan needs. */
export interface PlannedPhase {
  name: string;
  /** Where machines are out of reach, a phase that needs them does not run, and its changes are `unchecked`. */
  needs: 'cloud' | 'machines';
  /** Default: always. */
  when?(snapshot: Snapshot): boolean;
  /** Pure, and reads no secret. A phase that only waits or looks has none. */
  plan?(snapshot: Snapshot): Change[];
}

export interface Planned {
  snapshot: Snapshot;
  plan: Plan;
  /** What the preflight checks could not ask. They are made only once, before the lease. */
  unasked: string[];
  /** What those checks warn of. */
  remarks: string[];
}

export const appliesTo = (snapshot: Snapshot, phase: PlannedPhase): boolean => phase.when?.(snapshot) ?? true;

export const titleOf = ({ action, kind, name }: Change): string => `${action} ${kind} ${name}`;

/** A change that several phases could make is reported by the first. */
export function changesOf(
  snapshot: Snapshot,
  phases: readonly PlannedPhase[],
): { changes: Change[]; skipped: Change[] } {
  const [changes, skipped]: [Change[], Change[]] = [[], []];
  for (const phase of phases.filter((each) => appliesTo(snapshot, each))) {
    const reported = new Set([...changes, ...skipped].map(titleOf));
    const runs = snapshot.reachable || phase.needs === 'cloud';
    for (const change of phase.plan?.(snapshot) ?? []) {
      // Whoever reviews a spec must see which machines it costs, also where this run cannot remove them.
      const shown = runs || snapshot.rollout.changes.includes(change);
      if (!reported.has(titleOf(change))) (shown ? changes : skipped).push(change);
    }
  }
  return { changes, skipped };
}

export async function planRun(
  cluster: ClusterHandle,
  request: PlanRequest,
  phases: readonly PlannedPhase[],
): Promise<Planned> {
  const snapshot = await takeSnapshot(cluster, request);
  const remarks = await preflight(snapshot);
  const { changes, skipped } = changesOf(snapshot, phases);
  const [{ document }, { desired }] = [request, snapshot];
  const unread = request.userAddons ? [] : document.spec.addons;
  const plan: Plan = {
    ...planOn(cluster.name, cluster.place, digestOf(changes, snapshot.observation, desired.cluster.id)),
    changes: withoutSecrets(withReferences(changes, [snapshot.recorded?.body.document, desired.body.document])),
    warnings: [...warningsOf(snapshot), ...remarks.warnings],
    unchecked: [
      ...remarks.unchecked,
      ...skipped.map(titleOf),
      ...unread.map(({ name }) => `user-addon ${name}: this run does not read its files`),
    ],
    billed: billedItems(document.spec, snapshot.finalLayout, snapshot.blueprint),
  };
  return { snapshot, plan, unasked: remarks.unchecked, remarks: remarks.warnings };
}

/** What is left of a plan whose machines cannot be drained. */
export function withoutBlocked({ plan, snapshot: { rollout } }: Planned): Plan {
  if (!rollout.blocked) return plan;
  const blocked = rollout.changes.map(titleOf);
  const changes = plan.changes.filter((change) => !blocked.includes(titleOf(change)));
  return { ...plan, changes, unchecked: [...plan.unchecked, ...blocked] };
}
