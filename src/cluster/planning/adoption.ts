// A lost record, made anew from the spec, the cluster's resources and its secrets. It never writes.
import { KeelsonError } from '../../base/errors.ts';
import { same } from '../../base/hash.ts';
import type { ClusterIdentity } from '../../base/identity.ts';
import { observe } from '../../engine/observation.ts';
import { membership } from '../../kubernetes/control-plane/discovery.ts';
import { inPlaceFields } from '../../kubernetes/node/templates.ts';
import { keyEntries } from '../../kubernetes/rotation/entries.ts';
import { hasOlderBoot, specHashOf } from '../../model/fingerprint.ts';
import { keySetOf } from '../../model/issuer.ts';
import { ENTRY } from '../../model/journal.ts';
import { type ClusterView, isActive, machinesOf } from '../../model/machines.ts';
import { backupKeyId, type Secrets } from '../../model/secrets.ts';
import { CONTROL_PLANE } from '../../spec/names.ts';
import { signsInPods } from '../../spec/pod-identities.ts';
import { maxAgeOf } from '../../spec/rollout.ts';
import type { ClusterHandle } from '../state/handle.ts';
import type { Body, HeadFields } from '../state/record-format.ts';
import { openSite } from '../state/site.ts';
import { unlessEmpty } from './in-place.ts';
import { ownIssuerOf } from './issuer.ts';
import { type DesiredCluster, poolHashOf } from './layout.ts';
import { bodyFor } from './pins.ts';
import type { PlanRequest } from './request.ts';
import type { Snapshot } from './snapshot.ts';

function wrongSpec(name: string, lines: readonly string[]): KeelsonError {
  const message = [`Cluster ${name} was not built from this spec:`, ...lines.map((line) => `  ${line}`)].join('\n');
  const hint = 'Adopt it with the spec that was last applied, and make other changes afterwards. Nothing was changed.';
  return new KeelsonError('refused', message, hint);
}

/** Whether the record is there already, as after an adoption that was cut short. It refuses another cluster's. */
export async function isAdopted(cluster: ClusterHandle, id: string): Promise<boolean> {
  const { name, record } = cluster;
  const lost = await cluster.lostIds();
  const ids = record.head ? [record.head.id] : lost;
  if (!ids.includes(id)) {
    const found = ids.length > 0 ? `; that name belongs to ${ids.join(', ')}` : '';
    const hint = '`keelson list` shows the ids. `keelson restore` brings back a cluster that was destroyed.';
    throw new KeelsonError('not-found', `There is no cluster ${name} with the id ${id}${found}`, hint);
  }
  if (record.head?.phase !== 'deleting') return record.body !== undefined;
  throw new KeelsonError('refused', `Cluster ${name} is being deleted`, 'Finish with `keelson destroy`.');
}

async function findSecrets(cluster: ClusterHandle, identity: ClusterIdentity): Promise<[string, Secrets]> {
  const store = cluster.secretStore(identity);
  const sets = [...(await store.sets())];
  const [chosen, another] = sets.filter(([chunks]) => chunks === (cluster.record.head?.secrets ?? chunks));
  if (chosen && !another) return chosen;
  const where = store.elsewhere ?? "the cloud's secret store";
  if (chosen) {
    const message = `${where} has several sets of secrets for ${identity.name}, and nothing says which counts: ${sets.map(([chunks]) => chunks).join(', ')}`;
    throw new KeelsonError('refused', message, 'Move all but the newest out of the store, and run the command again.');
  }
  const hint = 'Put them back with `keelson restore --from BACKUP --only secrets`, and run the command again.';
  throw new KeelsonError('corrupt', `The secrets of cluster ${identity.name} are missing from ${where}`, hint);
}

/** A fingerprint covers the image, so the right one is that with which the spec gives the machines' own. */
function withRunningImages(desired: DesiredCluster, view: ClusterView, others: readonly string[]): Body {
  const { body, cluster } = desired;
  const images = { ...body.images };
  const { spec } = body.document;
  const inPlacePools = new Map(Object.entries(body.inPlacePools ?? {}));
  const mismatches: string[] = [];
  for (const pool of new Set(view.machines.filter(isActive).map((machine) => machine.pool))) {
    const [machines, pin] = [machinesOf(view, pool), body.images[pool]];
    const hashes = machines.flatMap(({ fingerprint }) => (fingerprint ? specHashOf(fingerprint) : []));
    if (!pin) mismatches.push(`it has a pool ${pool}, which the spec lacks`);
    if (!pin || hashes.length === 0) continue;
    const candidates = new Set([pin.id, ...machines.flatMap(({ actual }) => actual?.image ?? []), ...others]);
    const fitting = (hashed: Record<string, unknown>): string[] =>
      [...candidates].filter((image) => hashes.includes(poolHashOf(desired, pool, { image, hashed })));
    // The fingerprints of 0.1.0 include these.
    const hashed = inPlaceFields(spec, pool);
    const [plain, older] = [fitting({}), same(hashed, {}) ? [] : fitting(hashed)];
    if (older.length > 0 && plain.length > 0) inPlacePools.set(pool, hashed);
    else if (older.length > 0) inPlacePools.delete(pool);
    const [id, ...rest] = new Set([...plain, ...older]);
    if (!id) {
      mismatches.push(
        `no machine of ${pool} has its version, machine type, disks and scripts (and, if 0.1.0 made the pool, the labels, taints and keys that its machines began with)`,
      );
      continue;
    }
    const former = rest.length > 0 && maxAgeOf(spec, pool) ? rest : undefined;
    images[pool] = { ...pin, id, pinnedAt: id === pin.id ? pin.pinnedAt : undefined, former };
  }
  if (mismatches.length > 0) throw wrongSpec(cluster.name, mismatches);
  return { ...body, images, inPlacePools: unlessEmpty([...inPlacePools]) };
}

/** Presumes that every control plane machine is a member. Only the machines themselves can say so for certain. */
export async function rebuiltRecord(
  handle: ClusterHandle,
  id: string,
  { document }: Pick<PlanRequest, 'document'>,
): Promise<{ head: HeadFields; body: Body }> {
  const { name, context, secrets } = handle;
  const { cloud, canConnect } = context;
  const cluster = { name, id };
  const [chunks, keys] = await findSecrets(handle, cluster);
  const site = openSite(cloud, cluster, undefined);
  const observation = await observe(site.kinds);
  const view = site.view(observation);
  const { placement: placed, images, existingApiAddress } = await site.recall(observation, document.spec);
  if (placed.networkCidr && placed.networkCidr !== document.spec.network.cidr) {
    throw wrongSpec(name, [`its network has another range, ${placed.networkCidr}`]);
  }
  const access = view.api.public || existingApiAddress ? 'public' : 'internal';
  if (view.api.private && access !== document.spec.api.access) throw wrongSpec(name, [`its API is ${access}`]);
  const fresh = await bodyFor(cloud, cluster, { document, placed }, undefined);
  const body = withRunningImages({ cloud, cluster, body: fresh, secrets }, view, images);
  // No machine boots on an emulator.
  const members = canConnect ? machinesOf(view, CONTROL_PLANE).flatMap(membership) : [];
  const tokens = signsInPods(document.spec)
    ? [ENTRY.tokenKeys.to(keySetOf(keys)), ENTRY.ownIssuer.to(ownIssuerOf({ cloud, cluster, body }))]
    : [];
  return {
    head: {
      id,
      phase: canConnect ? 'initialised' : 'new',
      secrets: chunks,
      converged: false,
      protected: document.spec.deletionProtection,
    },
    body: {
      ...body,
      // A cluster that has a backup key may have had a bucket made, whatever its spec says now.
      ...(keys.backupKeys && { hadBucket: true }),
      journal: body.journal.with([...members, ENTRY.backupKey.to(backupKeyId(keys)), ...keyEntries(keys), ...tokens]),
      policyByDefault: view.machines.some(hasOlderBoot) ? undefined : body.policyByDefault,
    },
  };
}

/** The record would hold the user to such a mistake, since these fields cannot change. */
export function refuseOtherFoundations({ cluster: { name }, infrastructure }: Snapshot): void {
  const replaced = infrastructure.declared.flatMap(({ resource, found, change }) =>
    change?.action === 'replace' && !found?.failure && found?.status !== 'deleting' && !resource.kind.machine
      ? `its ${change.kind} ${change.name} has another ${change.fields.map(({ path }) => path).join(', ')}`
      : [],
  );
  if (replaced.length > 0) throw wrongSpec(name, replaced);
}
