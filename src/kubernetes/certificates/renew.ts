// Renews machines' certificates under the same CAs. It needs SSH, but neither the API nor a valid certificate.
import { ENTRY } from '../../model/journal.ts';
import type { Machine } from '../../model/machines.ts';
import { awaitApiServer } from '../control-plane/api-server.ts';
import { initOptions } from '../control-plane/kubeadm.ts';
import { membersOf } from '../control-plane/slots.ts';
import { nodeSubject } from '../joins/protocol.ts';
import { namesOf } from '../joins/verdicts.ts';
import { initConfig } from '../kubeadm/config.ts';
import { type KubeletCertificates, renewControlPlane, renewKubelet } from '../node/scripts.ts';
import type { ClusterConnection } from '../remote/connection.ts';
import { holdRunLease } from '../steward/run-lease.ts';
import { unreachable } from '../wait.ts';
import { DAY_MS, isDue } from './expiry.ts';
import {
  inspect,
  type Inspection,
  type MachineCertificates,
  nodeMachines,
  readCertificates,
  recordExpiry,
} from './inspect.ts';

/** As long as those that kubeadm and the controller manager issue. */
const KUBELET_LIFE_MS = 365 * DAY_MS;

export async function kubeletCertificates(
  connection: ClusterConnection,
  machine: Machine,
): Promise<KubeletCertificates> {
  const { runtime } = connection.run;
  const [authority] = (await connection.run.secrets()).authorities.cluster;
  const [subject, now] = [nodeSubject(machine.nodeName), new Date(runtime.clock.now())];
  const { issueCertificate } = await import('../pki/x509.ts');
  const client = await issueCertificate(authority, subject, now, KUBELET_LIFE_MS);
  const server = await issueCertificate(authority, { ...subject, serves: namesOf(machine) }, now, KUBELET_LIFE_MS);
  return { client, server };
}

async function renewNode(connection: ClusterConnection, machine: Machine): Promise<void> {
  const { runtime } = connection.run;
  const certificates = await kubeletCertificates(connection, machine);
  await connection.retry(`new certificates on ${machine.name}`, () =>
    connection.shell(machine, renewKubelet(certificates, machine.role)),
  );
  if (machine.role === 'control-plane') await awaitApiServer(connection, machine);
  runtime.emit({ type: 'info', message: `Renewed the certificates of ${machine.name}` });
}

/** A kubelet that signs its own serving certificate writes it a moment after it starts. */
function readRenewed(
  connection: ClusterConnection,
  { machine, certificates }: MachineCertificates,
): Promise<MachineCertificates> {
  return connection.retry(`the kubelet on ${machine.name}`, async () => {
    const renewed = await readCertificates(connection, machine);
    if (renewed.certificates.length < certificates.length) throw unreachable('it has no serving certificate yet');
    return renewed;
  });
}

async function renewChosen(
  connection: ClusterConnection,
  before: Inspection,
  which: 'all' | 'due',
): Promise<Inspection> {
  const { runtime } = connection.run;
  const chosen = before.read.filter(
    ({ certificates, renewing }) =>
      renewing || certificates.some((certificate) => which === 'all' || isDue(certificate, runtime.clock.now())),
  );
  // After expiry no API server can start until a quorum of etcd has its new files, so those all come first.
  for (const { machine } of chosen.filter(({ machine }) => machine.role === 'control-plane')) {
    const script = renewControlPlane(initConfig(initOptions(connection, machine)));
    await connection.retry(`new certificates on ${machine.name}`, () => connection.shell(machine, script));
  }
  const read = before.read.filter((each) => !chosen.includes(each));
  for (const each of chosen) {
    await renewNode(connection, each.machine);
    read.push(await readRenewed(connection, each));
  }
  const after = { read, missed: before.missed };
  await recordExpiry(connection, after);
  return after;
}

/** Gives the certificates as they are afterwards. */
export async function renewMachines(connection: ClusterConnection, which: 'all' | 'due'): Promise<Inspection> {
  const before = await inspect(connection, nodeMachines(connection));
  // The API may be down for the very reason of this renewal.
  const release = await holdRunLease(connection, connection.api).catch(() => undefined);
  return renewChosen(connection, before, which).finally(release);
}

/** For `apply`, before it needs the API. */
export async function renewIfDue(connection: ClusterConnection): Promise<void> {
  const { run } = connection;
  const expiry = run.facts().journal.get(ENTRY.certificateExpiry);
  // Every other machine joins after the first, so its certificates end later.
  if (!expiry) return recordExpiry(connection, await inspect(connection, membersOf(run.facts())));
  if (!isDue(expiry, run.runtime.clock.now())) return;
  for (const { machine, reason } of (await renewMachines(connection, 'due')).missed) {
    run.runtime.emit({ type: 'warning', message: `The certificates of ${machine.name} were not checked: ${reason}` });
  }
}

/** Once the machine with the earliest expiry is replaced, the recorded date is too early. No way in is opened for it. */
export async function refreshExpiry(connection: ClusterConnection): Promise<void> {
  const machines = nodeMachines(connection);
  const expiry = connection.run.facts().journal.get(ENTRY.certificateExpiry);
  if (!connection.routes.opened || machines.some(({ nodeName }) => nodeName === expiry?.machine)) return;
  const inspection = await inspect(connection, machines);
  if (inspection.missed.length === 0) await recordExpiry(connection, inspection);
}
