// The backups that `destroy` must be told to keep or to delete. It never writes.
import { KeelsonError } from '../../base/errors.ts';
import { allFinished } from '../../base/runtime.ts';
import type { Observation } from '../../engine/observation.ts';
import type { DestroyOptions } from '../context/options.ts';
import type { RunContext } from '../context/run-context.ts';
import type { ClusterHandle } from '../state/handle.ts';

/** A bucket or prefix that is not empty. */
export interface Holding {
  url: string;
  count: number;
}

export async function holdingsIn({ cloud }: RunContext, { all }: Observation): Promise<Holding[]> {
  const urls = all.filter(({ kind }) => kind.holdsBackups).map(({ found }) => found.id);
  const holdings = await allFinished(
    urls.map(async (url) => ({ url, count: (await cloud.objects(url).list()).length })),
  );
  return holdings.filter(({ count }) => count > 0);
}

const described = (holdings: readonly Holding[]): string =>
  holdings.map(({ url, count }) => `${count} in ${url}`).join(', ');

export function refuseUndecidedBackups(holdings: readonly Holding[], choice: DestroyOptions['backups']): void {
  if (holdings.length === 0 || choice) return;
  throw new KeelsonError(
    'refused',
    `The cluster has backups: ${described(holdings)}`,
    "Pass { backups: 'keep' } to leave them and their key, or { backups: 'delete' } to delete them with the cluster.",
    { reason: 'backups-undecided' },
  );
}

export function restoreCommand({ name, context: { where }, target }: ClusterHandle): string {
  const project = target.cloud.gcp?.project;
  const flags = `--name ${name} --cloud ${where.cloud} --region ${where.region}${project ? ` --project ${project}` : ''}`;
  return `keelson restore --from latest ${flags}`;
}

export function backupWarnings(
  cluster: ClusterHandle,
  holdings: readonly Holding[],
  choice: DestroyOptions['backups'],
): string[] {
  if (holdings.length === 0) return [];
  const fates = {
    delete: 'are deleted for good',
    keep: 'are kept with their key, and go on costing money',
    undecided: "need { backups: 'keep' } or { backups: 'delete' }",
  };
  const command = choice === 'keep' ? ` \`${restoreCommand(cluster)}\` brings the cluster back.` : '';
  return [`Backups ${fates[choice ?? 'undecided']}: ${described(holdings)}.${command}`];
}
