// Initialises the cluster and joins its other control plane machines, one at a time. Any point is safe to die at.
import { KeelsonError, required } from '../base/errors.ts';
import { hashOf } from '../base/hash.ts';
import { controlPlaneJoinConfig, initConfig, type InitOptions, joinTrust } from './kubeadm-config.ts';
import { settle } from './machine-state.ts';
import type { Machine } from './machines.ts';
import { type KubeadmJob, LOG_TAIL, startKubeadm } from './remote/scripts.ts';
import type { KubernetesFacts } from './run.ts';
import { membersOf, type Session } from './session.ts';
import { isDone, machineIn, memberStep, recordedHash, stepKey } from './steps.ts';
import { MINUTES, NotYet, notYetIfUnreachable, waitFor } from './wait.ts';

const ATTEMPTS = 2;

/** Saved before kubeadm runs, so that the etcd member of a slot is known to be ours after its machine is gone. */
const etcdKey = (slot: string): string => `etcd-address/${slot}`;
export const addressOf = (machine: Machine): string => required(machine.privateIp, `an address for ${machine.name}`);

/** Looks at the cloud again only if the facts at hand do not answer. */
function awaitInCloud<T>(session: Session, what: string, pick: (facts: KubernetesFacts) => T | NotYet): Promise<T> {
  const { run } = session;
  let looks = 0;
  return waitFor(run.runtime, { what, timeoutMs: 10 * MINUTES }, async () =>
    pick(looks++ ? await run.refresh() : run.facts()),
  );
}

function runningMachine(session: Session, slot: string): Promise<Machine> {
  return awaitInCloud(session, `the machine of ${slot}`, (facts) => {
    const machine = machineIn(facts, slot);
    return machine?.state === 'running' && machine.privateIp
      ? machine
      : new NotYet(`it is ${machine?.state ?? 'missing'}`);
  });
}

export async function initOptions(session: Session, machine: Machine): Promise<InitOptions> {
  const { nativeRouting = false } = await session.run.controller();
  return { facts: session.run.facts(), nodeName: machine.nodeName, address: addressOf(machine), nativeRouting };
}

/** Runs kubeadm until the machine has joined. `prepare` clears the way for each attempt. */
async function runKubeadm(
  session: Session,
  machine: Machine,
  prepare: () => Promise<Pick<KubeadmJob, 'verb' | 'config' | 'peers'>>,
): Promise<void> {
  for (let attempt = 1; !(await settle(session, machine)); attempt++) {
    if (attempt > ATTEMPTS) {
      const message = `kubeadm failed on ${machine.name}${await session.logOf(machine, LOG_TAIL)}`;
      throw new KeelsonError('kubernetes', message, 'Correct the cause, then run apply again.');
    }
    const job = { ...(await prepare()), address: addressOf(machine), secrets: await session.run.secrets() };
    session.run.runtime.emit({ type: 'info', message: `Running kubeadm ${job.verb} on ${machine.name}` });
    // If the reply is lost, the next look tells whether the job started.
    await session.shell(machine, startKubeadm(job)).catch(notYetIfUnreachable);
  }
}

/** The slot of the machine that the record names, unless that machine is confirmed gone. */
async function recordedInitialiser(session: Session): Promise<string | undefined> {
  const { initialiser } = session.run.facts().progress;
  if (!initialiser) return undefined;
  let absences = 0;
  return awaitInCloud(session, `the first control plane machine, ${initialiser}`, ({ view }) => {
    const machine = view.machines.find(({ id }) => id === initialiser);
    if (machine) return machine.state === 'deleting' ? new NotYet('it is being deleted') : machine.name;
    // One listing may be stale.
    return ++absences < 3 ? new NotYet('it seems to be gone') : undefined;
  });
}

export async function initialise(session: Session): Promise<void> {
  const { run } = session;
  const slot = (await recordedInitialiser(session)) ?? required(run.facts().controlPlanes[0], 'a control plane');
  const machine = await runningMachine(session, slot);
  const work = async (): Promise<void> => {
    await session.record(
      { [etcdKey(slot)]: hashOf(addressOf(machine)) },
      { phase: 'initialising', initialiser: machine.id },
    );
    const config = initConfig(await initOptions(session, machine));
    await runKubeadm(session, machine, async () => ({ verb: 'init', config, peers: [] }));
  };
  await session.perform([memberStep(run.facts(), slot)], work, { phase: 'initialised' });
}

const vacantSlots = (facts: KubernetesFacts): string[] =>
  facts.controlPlanes.filter((slot) => !isDone(facts, memberStep(facts, slot)));

function needsRestore({ cluster }: KubernetesFacts, why: string): KeelsonError {
  const hint = 'Keelson never initialises a cluster twice. Restore it from a backup, or destroy it and apply again.';
  return new KeelsonError('kubernetes', `${cluster.name} needs a restore: ${why}`, hint);
}

/** Takes in the joins that a killed run left running, then makes sure that etcd can still agree. */
export async function countMembers(session: Session): Promise<void> {
  const { run } = session;
  if (membersOf(run.facts()).length === 0) throw needsRestore(run.facts(), 'none of its control plane members is left');
  for (const slot of vacantSlots(run.facts())) {
    if (!run.facts().progress.applied[etcdKey(slot)]) continue;
    const machine = await runningMachine(session, slot);
    if (await settle(session, machine)) await session.perform([memberStep(run.facts(), slot)], async () => {});
  }
  const facts = run.facts();
  const living = membersOf(facts).length;
  const known = facts.controlPlanes.filter((slot) => recordedHash(facts, memberStep(facts, slot))).length;
  if (living * 2 <= known) throw needsRestore(facts, `only ${living} of its ${known} etcd members is left`);
}

/**
 * Removes the etcd members and Nodes of lost machines and of unfinished joins. It comes before a machine is cleaned,
 * because a half-joined member may be needed for the vote that removes it.
 */
async function removeDeadMembers(session: Session, joining: Machine): Promise<void> {
  const facts = session.run.facts();
  // A member is given up only when another machine has its slot, never because one listing missed it.
  const vacant = vacantSlots(facts).filter((slot) => machineIn(facts, slot));
  const dead = new Set([hashOf(addressOf(joining)), ...vacant.map((slot) => facts.progress.applied[etcdKey(slot)])]);
  for (const member of membersOf(facts)) dead.delete(hashOf(addressOf(member)));
  const removeNode = (name: string): Promise<void> =>
    session.api.remove({ apiVersion: 'v1', kind: 'Node', metadata: { name } });

  await session.persist("etcd's dead members to be removed", async () => {
    for (const member of await session.etcd.members()) {
      if (!dead.has(hashOf(member.address))) continue;
      if (member.name) await removeNode(member.name);
      await session.etcd.remove(member);
      session.run.runtime.emit({ type: 'info', message: `Removed the dead etcd member at ${member.address}` });
    }
    await removeNode(joining.nodeName);
  });
  const forgotten = vacant.flatMap((slot) =>
    [etcdKey(slot), stepKey(memberStep(facts, slot))].map((key) => [key, undefined]),
  );
  await session.record({ ...Object.fromEntries(forgotten), [etcdKey(joining.name)]: hashOf(addressOf(joining)) });
}

export async function joinMembers(session: Session): Promise<void> {
  const { run } = session;
  for (const slot of vacantSlots(run.facts())) {
    const machine = await runningMachine(session, slot);
    await session.perform([memberStep(run.facts(), slot)], () =>
      runKubeadm(session, machine, async () => {
        await removeDeadMembers(session, machine);
        const config = controlPlaneJoinConfig(addressOf(machine), joinTrust(await run.secrets()));
        return { verb: 'join', config, peers: membersOf(run.facts()).map(addressOf) };
      }),
    );
  }
}
