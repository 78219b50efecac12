// Two clusters from one backup would both run its workloads, with the same keys.
import { asKeelsonError, KeelsonError } from '../../../base/errors.ts';
import { someOf } from '../../../base/lists.ts';
import { throwIfStopped } from '../../../base/runtime.ts';
import type { Cloud } from '../../../clouds/provider.ts';
import { observe } from '../../../engine/observation.ts';
import { isActive, type Machine } from '../../../model/machines.ts';
import type { RestoreOptions } from '../../context/options.ts';
import { withContext } from '../../context/run-context.ts';
import type { ClusterHandle } from '../../state/handle.ts';
import { adoptionHint } from '../../state/record.ts';
import { openSite } from '../../state/site.ts';
import { isSamePlace, type Original } from '../rebuild.ts';

async function machinesIn(cloud: Cloud, { cluster }: Original): Promise<Machine[]> {
  const site = openSite(cloud, cluster, undefined);
  return site.view(await observe(site.viewKinds)).machines.filter(isActive);
}

/** The original's machines, or why this run cannot see them. */
async function look(handle: ClusterHandle, original: Original, options: RestoreOptions): Promise<Machine[] | string> {
  const { account, region } = original.place;
  const { cloud, runtime } = handle.context;
  if (cloud.account === account && handle.place.region === region) return machinesIn(cloud, original);
  const there = { ...options, sandbox: undefined, timeoutMs: undefined, env: runtime.env, signal: runtime.signal };
  return withContext<Machine[] | string>(original.body.document.spec.cloud, there, async (context) =>
    context.cloud.account === account && context.where.region === region
      ? machinesIn(context.cloud, original)
      : `these credentials are for ${context.cloud.account} in ${context.where.region}`,
  ).catch((error: unknown) => {
    throwIfStopped(runtime.signal);
    return asKeelsonError(error).message;
  });
}

export async function refuseTwin(handle: ClusterHandle, original: Original, options: RestoreOptions): Promise<void> {
  const { cluster, place } = original;
  const title = `${cluster.name} (id ${cluster.id}) in ${place.account}, ${place.region}`;
  const found = await look(handle, original, options);
  if (typeof found === 'string') {
    if (options.originalIsGone) return;
    const hint = 'Make sure that none of its machines runs or can start again, and then pass { originalIsGone: true }.';
    throw new KeelsonError('refused', `Cannot tell whether cluster ${title} is gone: ${found}`, hint);
  }
  if (found.length === 0) return;
  const names = someOf(
    found.map(({ name }) => name),
    ', ',
  );
  const hint = isSamePlace(handle, original)
    ? `Only its record is lost. ${adoptionHint(cluster.id)}`
    : 'Restore the backup into that cluster. To move it here instead, remove it there first, and keep its backups.';
  throw new KeelsonError('refused', `Cluster ${title} still has machines (${names}), so this would be its twin`, hint);
}
