// Whether a cluster is in a state in which a spec can be applied to it.
import { KeelsonError } from '../../../base/errors.ts';
import { poll } from '../../../engine/patience.ts';
import type { ClusterHandle } from '../../state/handle.ts';
import type { Recorded } from '../../state/record-format.ts';
import { adoptionHint } from '../../state/record.ts';

/** A record says nothing of use while another run deletes it, so a run that queues waits before it looks. */
export async function awaitDeletion(cluster: ClusterHandle, timeoutMs = 0): Promise<void> {
  const { record } = cluster;
  const isGoing = (): boolean => (!record.head || record.head.phase === 'deleting') && cluster.lockError !== undefined;
  if (timeoutMs === 0 || !isGoing()) return;
  await poll(cluster.context.runtime, timeoutMs, async () => {
    await record.read();
    return isGoing() ? undefined : true;
  });
}

/** Gives the record of a cluster that can be changed, or undefined if the name is free. */
export async function recordToApplyOn(cluster: ClusterHandle, holdsLease = false): Promise<Recorded | undefined> {
  const { record, name } = cluster;
  const ids = await cluster.lostIds();
  if (ids.length === 0 && record.head?.phase !== 'deleting') return record.whole();
  const locked = !holdsLease && cluster.lockError;
  if (locked) throw locked;
  if (ids.length === 0) {
    const hint = 'Finish with `keelson destroy`, then create it again.';
    throw new KeelsonError('refused', `Cluster ${name} is being deleted`, hint);
  }
  throw new KeelsonError(
    'refused',
    `Resources of a cluster named ${name} exist (id ${ids.join(', ')}), but its record is lost`,
    `${adoptionHint(ids.join(' or '))} For a new cluster, choose another name.`,
  );
}
