// Gives running machines the keys that the secrets hold. A machine that has them already is left alone.
import * as z from 'zod';
import { poll } from '../../engine/patience.ts';
import { hostKeyOwner, lastingKeyOwner } from '../../model/host-keys.ts';
import type { Machine } from '../../model/machines.ts';
import type { Secrets } from '../../model/secrets.ts';
import { nodeMachines } from '../certificates/inspect.ts';
import { kubeletCertificates } from '../certificates/renew.ts';
import { awaitApiServer } from '../control-plane/api-server.ts';
import { initOptions } from '../control-plane/kubeadm.ts';
import { membersOf } from '../control-plane/slots.ts';
import { nodeNamed } from '../health/node.ts';
import { admitter } from '../joins/by-run.ts';
import { initConfig } from '../kubeadm/config.ts';
import { keyFiles } from '../kubeadm/key-files.ts';
import { renewControlPlane, renewKubelet, setHostKey } from '../node/scripts.ts';
import { pathOf } from '../remote/api.ts';
import type { ClusterConnection } from '../remote/connection.ts';
import { MINUTES, NotYet, notYetIfUnreachable, SECONDS, unreachable, waitFor } from '../wait.ts';
import { CONTROLLERS_HEALTH, giveKeys, NOTHING_DUE, setLogins } from './scripts.ts';

const CLOUD_CHECK_MS = 15 * SECONDS;
/** A member that counts as unwell is restarted whatever its peers do, so an election must not be taken for that. */
const UNWELL_AFTER_MS = 30 * SECONDS;
const MACHINE_HINT =
  'No machine may be left with the old keys. Mend it, or replace it with `keelson replace`. Then run the command again.';

const identityOf = ({ id, incarnation }: Machine): string => `${id} ${incarnation?.id}`;

/** Repeats `attempt` on each node until it passes or the machine has gone, and takes in machines that come meanwhile. */
export async function onEveryNode(
  connection: ClusterConnection,
  what: string,
  attempt: (machine: Machine) => Promise<void>,
): Promise<void> {
  const { run } = connection;
  const [done, admit] = [new Set<string>(), admitter(connection)];
  let checked = 0;
  const pending = async (): Promise<Machine[]> => {
    await run.refresh();
    checked = run.runtime.clock.now();
    return nodeMachines(connection).filter((machine) => !done.has(identityOf(machine)));
  };
  const visit = async (id: string): Promise<NotYet | undefined> => {
    const machine = nodeMachines(connection).find((each) => identityOf(each) === id);
    const answer = machine && (await attempt(machine).catch(notYetIfUnreachable));
    if (!(answer instanceof NotYet)) return undefined;
    connection.noteFailure();
    if (run.runtime.clock.now() - checked >= CLOUD_CHECK_MS) await pending().then(admit);
    return answer;
  };
  for (let machines = await pending(); machines.length > 0; machines = await pending()) {
    for (const machine of machines) {
      const wait = { what: `${what} on ${machine.name}`, timeoutMs: 10 * MINUTES, hint: MACHINE_HINT };
      await waitFor(run.runtime, wait, () => visit(identityOf(machine)));
      done.add(identityOf(machine));
    }
  }
}

/** One attempt. `beforeRestart` may hold it up. Says whether anything was restarted. */
async function giveKeysTo(
  connection: ClusterConnection,
  machine: Machine,
  beforeRestart: () => Promise<void> = async () => {},
): Promise<boolean> {
  const { run } = connection;
  const secrets = await run.secrets();
  const { cluster } = secrets.authorities;
  const files =
    machine.role === 'worker'
      ? { 'ca.crt': cluster.map(({ certificate }) => certificate).join('') }
      : keyFiles(secrets);
  const due = (await connection.shell(machine, giveKeys(files, cluster[0].certificate))).split('\n');
  if (due.includes('absent')) throw unreachable('it has not joined');
  if (!due.includes('restart')) return false;

  await beforeRestart();
  run.runtime.emit({ type: 'info', message: `Restarting ${machine.name}'s programs with their new keys` });
  if (due.includes('leaves')) {
    await connection.shell(machine, renewControlPlane(initConfig(initOptions(connection, machine))));
  }
  const certificates = due.includes('kubelet') ? await kubeletCertificates(connection, machine) : undefined;
  const restart = renewKubelet(certificates, machine.role, { etcd: due.includes('etcd') });
  await connection.shell(machine, `${restart}\n${NOTHING_DUE}`);
  return true;
}

/** An API server is ready only while its own etcd is part of a quorum. */
const isServing = (connection: ClusterConnection, member: Machine): Promise<boolean> =>
  connection
    .apiOf(member)
    .get('/readyz', z.unknown())
    .then(
      () => true,
      () => false,
    );

async function awaitMember(connection: ClusterConnection, member: Machine): Promise<void> {
  await awaitApiServer(connection, member);
  await connection.retry(`the controller manager and the scheduler on ${member.name}`, async () => {
    const answer = await connection.shell(member, CONTROLLERS_HEALTH);
    if (answer !== 'okok') throw unreachable(answer.trim());
  });
}

/** One at a time, and one that serves is stopped only while all the others do. */
export async function updateMembers(connection: ClusterConnection): Promise<void> {
  const members = membersOf(connection.run.facts());
  const unwell: Machine[] = [];
  const update = (member: Machine, peers: Machine[]): Promise<boolean> =>
    connection.retry(`the keys on ${member.name}`, () =>
      giveKeysTo(connection, member, async () => {
        for (const peer of peers) await awaitApiServer(connection, peer);
      }),
    );
  // These come first, since a run that was killed may have left them so.
  for (const member of members) {
    await connection.retry(`SSH on ${member.name}`, () => connection.routes.to(member));
    const serves = async (): Promise<true | undefined> => (await isServing(connection, member)) || undefined;
    if (await poll(connection.run.runtime, UNWELL_AFTER_MS, serves)) continue;
    unwell.push(member);
    await update(member, []);
  }
  for (const member of unwell) await awaitMember(connection, member);
  for (const member of members.filter((each) => !unwell.includes(each))) {
    const peers = members.filter((each) => each !== member);
    if (await update(member, peers)) await awaitMember(connection, member);
  }
}

/** The next node waits until this one's kubelet and the API have accepted each other. */
export function updateKubelets(connection: ClusterConnection): Promise<void> {
  return onEveryNode(connection, "the kubelet's keys", async (machine) => {
    const restarted = await giveKeysTo(connection, machine);
    if (restarted && machine.role === 'control-plane') await awaitMember(connection, machine);
    const path = `${pathOf(nodeNamed(machine.nodeName))}/proxy/healthz`;
    const { status, text } = await connection.api.exchange({ method: 'GET', path });
    if (status !== 200) throw unreachable(`the API does not reach it: ${text.slice(0, 300)}`);
  });
}

/** Ends with a login by the first keys alone, so the others are never dropped while they are needed. */
export async function updateLogins(connection: ClusterConnection): Promise<void> {
  const [secrets, { clientKeys, hostKeys }] = await Promise.all([
    connection.run.secrets(),
    import('../pki/ssh-keys.ts'),
  ]);
  const accepted = clientKeys(secrets).map(({ publicKey }) => publicKey);
  const { sshClientSeeds, hostKeySeeds, retiredLogins = [] } = secrets;
  const firstAlone: Secrets = { ...secrets, sshClientSeeds: [sshClientSeeds[0]], hostKeySeeds: [hostKeySeeds[0]] };
  // sshd refuses connections for a moment after each change.
  const given = new Set<string>();
  await onEveryNode(connection, 'the SSH keys', async (machine) => {
    const owner = machine.role === 'worker' ? hostKeyOwner(machine.role, machine.pool) : lastingKeyOwner(machine);
    const [{ privateKey }] = hostKeys(secrets, owner);
    if (!given.has(identityOf(machine))) {
      await connection.shell(machine, `${setLogins(accepted, retiredLogins)}\n${setHostKey(privateKey)}`);
      given.add(identityOf(machine));
    }
    await connection.routes.reconnect(machine, owner, firstAlone);
  });
}
