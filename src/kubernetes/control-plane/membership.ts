// Joins control plane machines to etcd and takes lost ones out, one at a time. Any point is safe to die at.
import { KeelsonError } from '../../base/errors.ts';
import { hashOf } from '../../base/hash.ts';
import type { KubernetesFacts } from '../../model/facts.ts';
import { ENTRY } from '../../model/journal.ts';
import type { Machine } from '../../model/machines.ts';
import { minorOf } from '../../spec/releases.ts';
import { nodeNamed } from '../health/node.ts';
import { nodeSubject } from '../joins/protocol.ts';
import { API_ENDPOINT, controlPlaneJoinConfig } from '../kubeadm/config.ts';
import { shareSettings } from '../kubeadm/shared-config.ts';
import { issueKubeconfig } from '../pki/kubeconfig.ts';
import type { ClusterConnection } from '../remote/connection.ts';
import { isDone } from '../steps.ts';
import { MINUTES, NotYet } from '../wait.ts';
import { joinPeers } from './join-peers.ts';
import { addressOf, awaitInCloud, runKubeadm, runningMachine } from './kubeadm.ts';
import { settle } from './machine-state.ts';
import { refuseIfLost } from './quorum.ts';
import { abandonedSlots, forgetting, machineIn, membersOf, memberStep, servingSlots } from './slots.ts';

const vacantSlots = (facts: KubernetesFacts): string[] =>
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

const removeNode = (connection: ClusterConnection, name: string): Promise<void> =>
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
    for (const member of await connection.etcd.members()) {
      if (!dead.has(hashOf(member.address))) continue;
      if (member.name) await removeNode(connection, member.name);
      await connection.etcd.remove(member);
      connection.run.runtime.emit({
        type: 'info',
        message: `Removed the ${adjective} etcd member at ${member.address}`,
      });
    }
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

/**
 * Removes the etcd members and Nodes of unfinished joins. It comes before a machine is cleaned,
 * because a half-joined member may be needed for the vote that removes it.
 */
async function removeHalfJoined(connection: ClusterConnection, joining: Machine): Promise<void> {
  const facts = connection.run.facts();
  const vacant = vacantSlots(facts).filter((slot) => machineIn(facts, slot));
  const address = hashOf(addressOf(joining));
  await removeMembersAt(connection, [address, ...vacant.map((slot) => facts.journal.get(ENTRY.etcdAddress(slot)))]);
  await connection.retry(`the node ${joining.nodeName} to be removed`, () => removeNode(connection, joining.nodeName));
  await connection.run.save([...forgetting(vacant), ENTRY.etcdAddress(joining.name).to(address)]);
}

/** Gives the version of a machine that is about to join, and notes it if there is no way back from it. */
async function admitVersionOf(connection: ClusterConnection, machine: Machine): Promise<string> {
  const output = await connection.retry(`the version on ${machine.name}`, () =>
    connection.shell(machine, 'kubeadm version -o short'),
  );
  const version = /^v(\d+\.\d+\.\d+)$/m.exec(output)?.[1];
  if (!version) {
    const message = `kubeadm on ${machine.name} gives no version: ${output.trim()}`;
    throw new KeelsonError('kubernetes', message, 'Replace the machine with `keelson replace`.');
  }
  const { spec, journal } = connection.run.facts();
  const newest = journal.get(ENTRY.newestMember) ?? spec.kubernetes.version;
  if (minorOf(version) > minorOf(newest)) await connection.run.save([ENTRY.newestMember.to(version)]);
  return version;
}

/** The machine joins as its own node, so it needs no token. */
async function joinKubeconfig({ run }: ClusterConnection, { nodeName }: Machine): Promise<string> {
  const { name: user, organisations: groups } = nodeSubject(nodeName);
  const [{ cluster }, secrets, now] = [run.facts(), await run.secrets(), new Date(run.runtime.clock.now())];
  return issueKubeconfig({
    cluster,
    secrets,
    server: `https://${API_ENDPOINT}`,
    user,
    groups,
    ttlMs: 60 * MINUTES,
    now,
  });
}

/** Joins machines until the control plane has `limit` members. */
export async function joinMembers(connection: ClusterConnection, limit = Infinity): Promise<void> {
  const { run } = connection;
  for (const slot of vacantSlots(run.facts())) {
    if (membersOf(run.facts()).length >= limit) return;
    const machine = await runningMachine(connection, slot);
    await connection.perform([memberStep(run.facts(), slot)], () =>
      runKubeadm(connection, machine, async () => {
        await removeHalfJoined(connection, machine);
        const version = await admitVersionOf(connection, machine);
        await shareSettings(connection, version);
        const [config, discovery] = [
          controlPlaneJoinConfig(addressOf(machine)),
          await joinKubeconfig(connection, machine),
        ];
        const { peers, secrets } = await joinPeers(connection);
        return { verb: 'join', config, discovery, version, secrets, peers: peers.map(addressOf) };
      }),
    );
  }
}
