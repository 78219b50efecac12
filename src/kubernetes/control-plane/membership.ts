// Counts etcd's members, and takes lost ones out. Any point is safe to die at.
import { KeelsonError } from '../../base/errors.ts';
import { hashOf } from '../../base/hash.ts';
import type { KubernetesFacts } from '../../model/facts.ts';
import { ENTRY } from '../../model/journal.ts';
import { nodeNamed } from '../health/node.ts';
import type { ClusterConnection } from '../remote/connection.ts';
import { isDone } from '../steps.ts';
import { isUnreachable, NotYet } from '../wait.ts';
import { addressOf, awaitInCloud, runningMachine } from './kubeadm.ts';
import { settle } from './machine-state.ts';
import { refuseIfLost } from './quorum.ts';
import { abandonedSlots, forgetting, machineIn, membersOf, memberStep, servingSlots } from './slots.ts';

export const vacantSlots = (facts: KubernetesFacts): string[] =>
  servingSlots(facts).filter((slot) => !isDone(facts, memberStep(facts, slot)));

/** Takes in the joins that a killed run left running, then makes sure that etcd can still agree. */
export async function countMembers(connection: ClusterConnection): Promise<void> {
  const { run } = connection;
  refuseIfLost(run.facts(), { hopeful: true });
  for (const slot of vacantSlots(run.facts())) {
    const { journal } = run.facts();
    // With a member on record, the address is that of a lost machine, not of a join that was begun.
    if (!journal.has(ENTRY.etcdAddress(slot)) || journal.has(ENTRY.member(slot))) continue;
    const machine = await runningMachine(connection, slot);
    if (await settle(connection, machine)) await connection.perform([memberStep(run.facts(), slot)], async () => {});
  }
  refuseIfLost(run.facts(), { hopeful: false });
}

export const removeNode = (connection: ClusterConnection, name: string): Promise<void> =>
  connection.api.remove(nodeNamed(name));

/** Removes the etcd members, and their Nodes, whose addresses have these hashes; never one that counts as a member. */
export async function removeMembersAt(
  connection: ClusterConnection,
  hashes: readonly (string | undefined)[],
  adjective: 'dead' | 'retired' = 'dead',
): Promise<void> {
  const dead = new Set(hashes);
  for (const member of membersOf(connection.run.facts())) dead.delete(hashOf(addressOf(member)));
  await connection.retry(`etcd's ${adjective} members to be removed`, async () => {
    let refusal: KeelsonError | undefined;
    for (const member of await connection.etcd.members()) {
      if (!dead.has(hashOf(member.address))) continue;
      if (member.name) await removeNode(connection, member.name);
      try {
        await connection.etcd.remove(member);
      } catch (error) {
        if (!isUnreachable(error)) throw error;
        // etcd keeps a member that is up until one that is down has gone, which may come later in the list.
        refusal = error;
        continue;
      }
      connection.run.runtime.emit({
        type: 'info',
        message: `Removed the ${adjective} etcd member at ${member.address}`,
      });
    }
    if (refusal) throw refusal;
  });
}

/** A member is given up when another machine has its slot, or when several listings agree that its own is gone. */
export async function removeLostMembers(connection: ClusterConnection): Promise<void> {
  const { run } = connection;
  const abandoned = abandonedSlots(run.facts());
  if (abandoned.length > 0) {
    let absences = 0;
    await awaitInCloud(connection, `the loss of ${abandoned.join(', ')} to be certain`, (facts) => {
      const found = abandoned.find((slot) => machineIn(facts, slot));
      if (found)
        throw new KeelsonError('unavailable', `The machine of ${found} is not lost after all`, 'Run apply again.');
      return ++absences < 3 ? new NotYet('one listing may be stale') : true;
    });
  }
  const facts = run.facts();
  const { journal } = facts;
  const succeeded = vacantSlots(facts).filter((slot) => machineIn(facts, slot) && journal.has(ENTRY.member(slot)));
  const lost = [...abandoned, ...succeeded];
  if (lost.length === 0) return;
  await removeMembersAt(
    connection,
    lost.map((slot) => journal.get(ENTRY.etcdAddress(slot))),
  );
  await connection.run.save(forgetting(lost));
}
