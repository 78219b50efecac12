// What `destroy` would remove, and the refusals that guard it. It never writes.
import { KeelsonError } from '../../base/errors.ts';
import type { ClusterIdentity } from '../../base/identity.ts';
import type { Site } from '../../clouds/provider.ts';
import { deletionOf } from '../../engine/diff.ts';
import { digestOf } from '../../engine/digest.ts';
import { newLook, Observation, observe, type Observed } from '../../engine/observation.ts';
import type { Change, Kind } from '../../engine/resource.ts';
import type { Cluster } from '../../spec/schema/index.ts';
import type { DestroyOptions } from '../context/options.ts';
import { placeOf, planOn } from '../context/place.ts';
import type { Plan } from '../context/results.ts';
import type { ClusterHandle } from '../state/handle.ts';
import { idsInRemains, readRemains } from '../state/remains.ts';
import { idsWithSecrets } from '../state/secret-store.ts';
import { backupKinds, openSite } from '../state/site.ts';
import { backupWarnings, type Holding, holdingsIn, refuseUndecidedBackups } from './backups-left.ts';

export interface Subject {
  cluster: ClusterIdentity;
  site: Site;
  /** All that may be left of it. The engine knows a kind by its identity, so these go with the plan's observation. */
  kinds: Kind[];
  /** The same anew, with these notes in place of the record's. */
  kindsWith(notes: string[]): Kind[];
  document: Cluster | undefined;
  /** It was destroyed before, and its backups were kept. */
  onlyBackups: boolean;
  formerBuckets: string[];
  isNameReused: boolean;
}

export interface Teardown {
  /** Absent if at most a lease or stray chunks are left. */
  subject: Subject | undefined;
  observation: Observation;
  holdings: Holding[];
  obstacles: string[];
  /** False where the record is that of a later cluster of the same name. */
  erasesRecord: boolean;
  /** By the record or, where that has no head, by the tag on a resource. */
  isProtected: boolean;
  plan: Plan;
}

const isVolume = ({ kind }: Observed): boolean => !!kind.swept && !!kind.holdsData;

function describeVolumes(volumes: readonly Observed[]): string {
  return volumes.map(({ kind, found }) => `${kind.name} ${found.id}`).join(', ');
}

/** All that goes. Data goes only when asked; if nobody has said, the run stops. */
export function toDelete(
  { all }: Observation,
  holdings: readonly Holding[],
  { volumes: choice, backups }: Pick<DestroyOptions, 'volumes' | 'backups'>,
): Observed[] {
  const volumes = all.filter(isVolume);
  if (volumes.length > 0 && !choice) {
    throw new KeelsonError(
      'refused',
      `The cluster's persistent volumes hold data: ${describeVolumes(volumes)}`,
      "Pass { volumes: 'delete' } to delete them with the cluster, or { volumes: 'keep' } to leave them.",
      { reason: 'volumes-undecided' },
    );
  }
  refuseUndecidedBackups(holdings, backups);
  const isKept = (item: Observed): boolean =>
    isVolume(item) ? choice !== 'delete' : backups !== 'delete' && holdings.some(({ url }) => url === item.found.id);
  return all.filter((item) => !isKept(item));
}

export function refuseIfProtected(
  { name, record, target: { document } }: ClusterHandle,
  { isProtected }: Teardown,
  { ignoreProtection }: DestroyOptions,
): void {
  const inFile = document?.spec.deletionProtection && record.head?.phase !== 'deleting';
  const damaged = !record.head || !record.body;
  if ((!isProtected && !inFile) || (damaged && ignoreProtection)) return;
  const hint = damaged
    ? 'Its record is damaged or lost, which `apply` mends with { adopt }. If the cluster really should go, pass { ignoreProtection: true }.'
    : 'Set spec.deletionProtection to false and run `keelson apply`; then it can be destroyed.';
  throw new KeelsonError('refused', `Cluster ${name} has deletionProtection on`, hint, {
    reason: 'deletion-protected',
  });
}

async function identify(cluster: ClusterHandle, wanted: string | undefined): Promise<{ id?: string; lost: string[] }> {
  const {
    context,
    record,
    target: { document },
  } = cluster;
  const lost = await cluster.lostIds();
  const kept = idsInRemains([...record.entries.keys()]);
  if (wanted !== undefined && kept.includes(wanted)) return { id: wanted, lost };
  // Whoever keeps their secrets elsewhere may have no right to the cloud's store.
  const asksStore = !record.head && (document?.spec.secrets.store ?? 'cloud') === 'cloud';
  const stored = asksStore ? await idsWithSecrets(context.cloud.secrets(record.name)) : [];
  // An object of the operator's knows the id of any cluster that it had.
  const others = context.operator ? stored.filter((id) => !kept.includes(id)) : [...stored, ...kept];
  const ids = record.head ? [record.head.id] : [...new Set([...lost, ...record.namedIds, ...others])];
  if (ids.length === 0 || (wanted === undefined ? ids.length === 1 : ids.includes(wanted))) {
    return { id: wanted ?? ids[0], lost };
  }
  const message = `The name ${record.name} belongs to ${ids.length > 1 ? 'several clusters, with ids' : 'the cluster with id'} ${ids.join(', ')}`;
  throw new KeelsonError('refused', message, 'Pass the one to destroy with { id }.');
}

function subjectOf({ context: { cloud }, record, name, target }: ClusterHandle, id: string, lost: string[]): Subject {
  const cluster = { name, id };
  const remains = readRemains(record.entries, id);
  const isKept = idsInRemains([...record.entries.keys()]).includes(id);
  const onlyBackups = isKept && ![record.head?.id, ...lost, ...record.namedIds].includes(id);
  const body = onlyBackups ? undefined : record.body;
  const document = body?.document ?? remains?.document ?? target.document;
  const kindsWith = (notes?: string[]): Kind[] => {
    const site = openSite(cloud, cluster, body, { notes });
    if (body) return [...site.kinds];
    const others = onlyBackups ? [] : site.kinds.filter(({ holdsBackups }) => !holdsBackups);
    return [...others, ...backupKinds(cloud, cluster, document?.spec)];
  };
  return {
    cluster,
    site: openSite(cloud, cluster, body),
    kinds: kindsWith(),
    kindsWith,
    document,
    onlyBackups,
    formerBuckets: body?.formerBuckets ?? remains?.formerBuckets ?? [],
    isNameReused: !!remains?.isNameReused,
  };
}

/** Obstacles only make a warning, so those of an `earlier` plan with the same changes are not looked for again. */
export async function planTeardown(
  cluster: ClusterHandle,
  options: DestroyOptions,
  earlier?: Teardown,
): Promise<Teardown> {
  const { context, record, name } = cluster;
  const { id, lost } = await identify(cluster, options.id);
  const subject = id === undefined ? undefined : subjectOf(cluster, id, lost);
  if (subject?.onlyBackups && subject.isNameReused && options.id === undefined && options.backups === 'delete') {
    const message = `The last cluster named ${name} is gone. The backups that are left are of an earlier one (id ${id})`;
    throw new KeelsonError('refused', message, 'To delete those too, pass their id with { id }.');
  }
  const look = newLook(true);
  const observation = subject ? await observe(subject.kinds, look) : new Observation();
  const holdings = await holdingsIn(observation, subject?.formerBuckets ?? []);
  const living = subject?.onlyBackups ? undefined : subject;
  const erasesRecord = !subject?.onlyBackups || record.namedIds.length === 0;

  const entry = (kind: string): Change => ({ action: 'delete', kind, name, disruptive: false, fields: [] });
  const choices = { volumes: options.volumes ?? 'keep', backups: options.backups ?? 'keep' };
  const keepsKey = holdings.length > 0 && choices.backups === 'keep';
  const changes = [
    ...toDelete(observation, holdings, choices).map(deletionOf),
    ...(living || (subject && !keepsKey) ? [entry('secrets')] : []),
    ...(erasesRecord && record.leavesTrace ? [entry('record')] : []),
  ];
  const volumes = options.volumes === 'delete' ? [] : observation.all.filter(isVolume);
  const fate = options.volumes
    ? 'are kept, and go on costing money'
    : "need { volumes: 'delete' } or { volumes: 'keep' }";
  const head = planOn(name, placeOf(context, id), digestOf(changes, observation, id ?? '<id>'));
  const obstacles =
    earlier?.plan.digest === head.digest
      ? earlier.obstacles
      : ((await living?.site.obstacles(observation, look)) ?? []);
  const warnings = [
    ...(obstacles.length > 0
      ? [
          `The cluster's network holds what is not the cluster's: ${obstacles.join(', ')}. That is spared, and destroy stops at it once the rest is gone.`,
        ]
      : []),
    ...(volumes.length > 0 ? [`Persistent volumes ${fate}: ${describeVolumes(volumes)}`] : []),
    ...backupWarnings(cluster, holdings, options.backups),
    ...(living && !record.body ? [`The record of ${name} is lost, so its resources were found by their tags.`] : []),
  ];
  const plan = { ...head, changes, warnings, unchecked: [] };
  const isProtected = !!living && (record.isProtected || (!record.head && living.site.isProtected(observation)));
  return { subject, observation, holdings, obstacles, erasesRecord, isProtected, plan };
}
