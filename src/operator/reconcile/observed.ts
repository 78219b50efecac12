// What the cloud says of a cluster, as its object's status.
import { messageOf } from '../../base/errors.ts';
import { status } from '../../index.ts';
import type { ClusterStatus } from '../resources.ts';
import type { Access } from './access.ts';
import { refreshKubeconfig } from './kubeconfig-secret.ts';
import { AT_RESYNC, type Run } from './run.ts';
import type { StatusWriter } from './status-writer.ts';

/** Puts it in the status for the next write, and sees to the kubeconfig. Gives the time until that is due again. */
export async function observe(run: Run, writer: StatusWriter<ClusterStatus>, access: Access): Promise<number> {
  const { id, cloud, region, phase, endpoint, pools, rotation } = await status(access.at, access.options);
  writer.status = {
    ...writer.status,
    cloud,
    account: access.account,
    region,
    phase,
    // The id is what lets a deletion trust tags alone, so it is never learnt from tags.
    id: phase === 'lost' ? writer.status.id : id,
    endpoint: endpoint ?? undefined,
    rotation: rotation ?? undefined,
    pools: pools.map(({ name, role, desired, machines }) => ({
      name,
      role,
      desired,
      running: machines.filter(({ state }) => state === 'running').length,
      upToDate: machines.filter(({ upToDate }) => upToDate).length,
    })),
  };
  return endpoint && phase !== 'lost' ? refreshKubeconfig(run, writer, access) : AT_RESYNC;
}

/** A cluster that cannot be changed or deleted still runs, and its users still need a kubeconfig. */
export async function observeAfterFailure(
  run: Run,
  writer: StatusWriter<ClusterStatus>,
  access: Access,
): Promise<void> {
  if (!writer.claimed || run.signal.aborted) return;
  await observe(run, writer, access).catch((error: unknown) =>
    run.log('debug', 'The cluster could not be observed', { error: messageOf(error) }),
  );
}
