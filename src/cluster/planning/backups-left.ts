// The backups that `destroy` must be told to keep or to delete. It never writes.
import { KeelsonError } from '../../base/errors.ts';
import { allFinished } from '../../base/runtime.ts';
import type { Observation } from '../../engine/observation.ts';
import type { DestroyOptions } from '../context/options.ts';
import type { ResolvedTarget } from '../context/target.ts';
import type { ClusterHandle } from '../state/handle.ts';

/** A bucket or prefix that is not empty. */
export interface Holding {
  url: string;
  /** Undefined in a bucket that an earlier spec named, where `destroy` neither looks nor deletes. */
  count?: number;
}

export async function holdingsIn({ all }: Observation, formerBuckets: readonly string[]): Promise<Holding[]> {
  const seen = await allFinished(
    all.map(async ({ kind, found }) => ({ url: found.id, count: (await kind.countObjects?.(found)) ?? 0 })),
  );
  return [...seen.filter(({ count }) => count > 0), ...formerBuckets.map((url) => ({ url }))];
}

const described = (holdings: readonly Holding[]): string =>
  holdings
    .map(({ url, count }) => (count ? `${count} with their old versions in ${url}` : `perhaps some in ${url}`))
    .join(', ');

export function refuseUndecidedBackups(holdings: readonly Holding[], choice: DestroyOptions['backups']): void {
  if (holdings.length === 0 || choice) return;
  throw new KeelsonError(
    'refused',
    `The cluster has backups: ${described(holdings)}`,
    "Pass { backups: 'keep' } to leave them and their key, or { backups: 'delete' } to delete them with the cluster.",
    { reason: 'backups-undecided' },
  );
}

/** Flags can say neither how to sign in nor where a file of secrets is. */
function needsSpec({ cloud, document }: ResolvedTarget): boolean {
  const { aws, gcp, alibaba, openstack } = cloud;
  const signIn = aws?.assumeRole ?? alibaba?.assumeRole ?? gcp?.impersonateServiceAccount ?? openstack?.cloud;
  return signIn !== undefined || document?.spec.secrets.path !== undefined;
}

export function restoreCommand({ name, context: { where }, target }: ClusterHandle): string {
  if (needsSpec(target)) return 'keelson restore --from latest -f SPEC';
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
  const unseen = holdings.filter(({ count }) => choice === 'delete' && !count).map(({ url }) => url);
  const seen = holdings.filter(({ url }) => !unseen.includes(url));
  return [
    ...(seen.length > 0 ? [`Backups ${fates[choice ?? 'undecided']}: ${described(seen)}.${command}`] : []),
    ...unseen.map((url) => `An earlier spec put backups in ${url}. Their key is deleted; remove the objects yourself.`),
  ];
}
