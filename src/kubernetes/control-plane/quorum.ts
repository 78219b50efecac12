// Whether enough control plane machines are left for etcd to agree, judged from the record and the cloud alone.
import { KeelsonError } from '../../base/errors.ts';
import { hashOf } from '../../base/hash.ts';
import type { KubernetesFacts } from '../../model/facts.ts';
import { ENTRY } from '../../model/journal.ts';
import { isDone } from '../steps.ts';
import { machineIn, memberStep, recordedSlots } from './slots.ts';

/**
 * The refusal for a cluster that only a restore can repair. A join that a killed run left may have made a member; with
 * `hopeful`, for a caller that has not asked the machine, it counts as one.
 */
export function lossOf(facts: KubernetesFacts, { hopeful }: { hopeful: boolean }): KeelsonError | undefined {
  const { phase, journal } = facts;
  if (phase !== 'initialised') return undefined;
  const slots = recordedSlots(journal);
  const known = slots.filter((slot) => journal.has(ENTRY.member(slot)));
  const left = known.filter((slot) => isDone(facts, memberStep(facts, slot)));
  const joining = slots.filter(
    (slot) =>
      hopeful &&
      !known.includes(slot) &&
      journal.get(ENTRY.etcdAddress(slot)) === hashOf(machineIn(facts, slot)?.privateIp),
  );
  if (left.length > 0 && (left.length + joining.length) * 2 > known.length + joining.length) return undefined;
  const why =
    left.length === 0
      ? 'none of its control plane members is left'
      : `only ${left.length} of its ${known.length} etcd members ${left.length === 1 ? 'is' : 'are'} left`;
  const first = left.length === 0 ? '' : ' `keelson backup` can still save what a member that is left holds.';
  const hint = `Keelson never initialises a cluster twice. Run \`keelson restore\` with a backup. Without one, it can only be destroyed.${first}`;
  return new KeelsonError('kubernetes', `${facts.cluster.name} needs a restore: ${why}`, hint);
}

export function refuseIfLost(facts: KubernetesFacts, options: { hopeful: boolean }): void {
  const loss = lossOf(facts, options);
  if (loss) throw loss;
}

export function lossWarnings(facts: KubernetesFacts): string[] {
  const loss = lossOf(facts, { hopeful: true });
  return loss ? [`${loss.message}. ${loss.hint}`] : [];
}
