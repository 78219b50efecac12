// Takes a backup from a running cluster.
import { KeelsonError, required } from '../../base/errors.ts';
import type { Machine } from '../../model/machines.ts';
import { membersOf } from '../control-plane/slots.ts';
import type { ClusterConnection } from '../remote/connection.ts';
import { MINUTES, notYetIfUnreachable, waitFor } from '../wait.ts';
import type { Bytes } from './age.ts';
import type { Manifest } from './format.ts';
import { type BackupContent, packBackup } from './pack.ts';
import { decodeSnapshot, linesOf } from './snapshot.ts';

export interface BackupResult {
  file: string;
  bytes: number;
  encrypted: boolean;
  createdAt: string;
}

/** The version that wrote the data, which during an upgrade is not the spec's. */
export async function installedVersion(connection: ClusterConnection, machine: Machine): Promise<string> {
  const output = await connection.shell(machine, 'kubeadm version -o short');
  return required(/^v(\d+\.\d+\.\d+)/m.exec(output)?.[1], `the version of kubeadm on ${machine.name}`);
}

/** A member that has every acknowledged write. Failing that any that answers: without a quorum, its data is all there is. */
async function chooseSource(
  connection: ClusterConnection,
  members: Machine[],
): Promise<{ member: Machine; current: boolean }> {
  let fallback: Machine | undefined;
  let failure: unknown;
  for (const member of members) {
    try {
      await connection.routes.to(member);
      fallback ??= member;
      await connection.etcdOf(member).members();
      return { member, current: true };
    } catch (error) {
      notYetIfUnreachable(error);
      failure = error;
    }
  }
  if (!fallback) throw failure;
  return { member: fallback, current: false };
}

/** `store` gets each attempt's bytes, and must keep nothing of one that throws. */
export async function takeBackup<T>(
  connection: ClusterConnection,
  content: Pick<BackupContent, 'state' | 'lock'>,
  store: (data: Bytes, manifest: Manifest) => Promise<T>,
): Promise<T> {
  const { run } = connection;
  const { cluster } = run.facts();
  const members = membersOf(run.facts());
  if (members.length === 0) {
    const hint = 'If it never had one, run `keelson apply`; if they are lost, `keelson restore`.';
    throw new KeelsonError('refused', `${cluster.name} has no control plane member to back up`, hint);
  }
  const wait = { what: "etcd's snapshot", timeoutMs: 5 * MINUTES, hint: 'Check `keelson status`, then try again.' };
  return waitFor(run.runtime, wait, async (): Promise<T> => {
    const { member, current } = await chooseSource(connection, members);
    // The next attempt starts with another member.
    members.push(...members.splice(0, 1));
    const createdAt = new Date(run.runtime.clock.now()).toISOString();
    const manifest = { cluster, createdAt, kubernetesVersion: await installedVersion(connection, member) };
    const snapshot = decodeSnapshot(linesOf(connection.etcdOf(member).snapshot()));
    const stored = await store(packBackup({ ...content, manifest, snapshot }), manifest);
    if (!current) {
      const message = `etcd has no quorum, so the backup holds what ${member.name} knew, which may lack the last writes`;
      run.runtime.emit({ type: 'warning', message });
    }
    return stored;
  });
}
