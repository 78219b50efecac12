// Changes that are refused by name, before any write.
import { KeelsonError } from '../../../base/errors.ts';
import { stableJson } from '../../../base/hash.ts';
import type { Cloud } from '../../../clouds/provider.ts';
import type { Diff } from '../../../engine/diff.ts';
import type { FieldChange } from '../../../engine/resource.ts';
import { tooOldForUpgrade } from '../../../kubernetes/control-plane/etcd-versions.ts';
import { userDataProblem } from '../../../kubernetes/node/templates.ts';
import { ENTRY } from '../../../model/journal.ts';
import { type ClusterView, machinesOf } from '../../../model/machines.ts';
import { fixedFieldChanges } from '../../../spec/changes.ts';
import { CONTROL_PLANE } from '../../../spec/names.ts';
import { poolsOf } from '../../../spec/pools.ts';
import { minorOf } from '../../../spec/releases.ts';
import type { Cluster, ClusterSpec } from '../../../spec/schema/index.ts';
import type { Body, Head } from '../../state/record-format.ts';

const SHOWN_VALUE_LENGTH = 120;

function show(value: unknown): string {
  const text = value === undefined || value === null ? '(not set)' : stableJson(value);
  return text.length > SHOWN_VALUE_LENGTH ? `${text.slice(0, SHOWN_VALUE_LENGTH)}…` : text;
}

export function refuseChanges(heading: string, changes: readonly FieldChange[], hint: string): void {
  const lines = new Set(changes.map(({ path, from, to }) => `  ${path}: from ${show(from)} to ${show(to)}`));
  if (lines.size > 0) throw new KeelsonError('refused', [heading, ...lines].join('\n'), hint);
}

export function refuseFixedChanges(name: string, head: Head, before: ClusterSpec, after: ClusterSpec): void {
  const changes = fixedFieldChanges(before, after);
  const growing = changes.some(({ path }) => /\.existing\.\w+Ids$/.test(path))
    ? ' A list of existing ids may grow: to add a subnet, keep every id that is there and write the new one beside them.'
    : '';
  refuseChanges(
    `Cluster ${name} already exists (id ${head.id}), and these fields cannot change after creation:`,
    changes,
    `Put the old values back (\`keelson get\` prints them), or give the new cluster another name.${growing}`,
  );
}

/** How many minors a kubelet may lag behind the API server. */
const KUBELET_SKEW = 3;
const VERSION = 'spec.kubernetes.version';

function refuseVersion(from: string, to: string, why: string, hint: string): void {
  refuseChanges(why, [{ path: VERSION, from, to }], hint);
}

export function refuseVersionChange(previous: Body, { kubernetes: { version: to } }: ClusterSpec): void {
  const recorded = previous.document.spec.kubernetes.version;
  if (to === recorded) return;
  const oldest = previous.upgradingFrom ?? recorded;
  // Until a newer machine has tried to join, an upgrade can be called off.
  const newest = previous.journal.get(ENTRY.newestMember) ?? oldest;
  if (minorOf(to) < minorOf(newest)) {
    const hint = `Stay on 1.${minorOf(newest)}, or create another cluster and move the workloads.`;
    refuseVersion(recorded, to, 'Kubernetes cannot be downgraded to an earlier minor version:', hint);
  }
  if (minorOf(to) > minorOf(oldest) + 1) {
    const hint = `The control plane runs ${oldest}. Finish an upgrade to 1.${minorOf(oldest) + 1} first.`;
    refuseVersion(recorded, to, 'An upgrade cannot skip a minor version:', hint);
  }
}

export function refuseKubeletSkew({ document, outgoing = {} }: Body): void {
  const to = document.spec.kubernetes.version;
  for (const { [VERSION]: from } of Object.values(outgoing)) {
    if (typeof from !== 'string' || minorOf(to) - minorOf(from) <= KUBELET_SKEW) continue;
    const why = `Some workers would be more than ${KUBELET_SKEW} minor versions behind the control plane:`;
    refuseVersion(from, to, why, 'Put the old version back (`keelson get` prints it), and let its rollout finish.');
  }
}

/** An upgrade that has begun must be able to end. */
export function refuseOldEtcd(previous: Body, { upgradingFrom: from, document, journal }: Body): void {
  if (from === undefined || previous.journal.has(ENTRY.newestMember)) return;
  const to = document.spec.kubernetes.version;
  const old = tooOldForUpgrade(journal, { from, to });
  if (!old) return;
  const why = `etcd cannot be upgraded from before ${old.needed}, and that of ${old.slots.join(', ')} is older:`;
  const hint = `Stay on 1.${minorOf(from)} and run \`keelson upgrade\`, which brings a newer etcd. Then change the version.`;
  refuseVersion(from, to, why, hint);
}

/** Its network and load balancers would leave the zone before its etcd member could. */
export function refuseStrandedMembers(previous: Body, { placement }: Body, view: ClusterView): void {
  const stranded = machinesOf(view, CONTROL_PLANE).filter(
    ({ zone }) => previous.placement.zones.includes(zone) && !placement.zones.includes(zone),
  );
  if (stranded.length === 0) return;
  refuseChanges(
    `A zone cannot be dropped while it holds the control plane (${stranded.map(({ name, zone }) => `${name} in ${zone}`).join(', ')}):`,
    [{ path: 'spec.zones', from: previous.placement.zones, to: placement.zones }],
    "Keep the zone. To move workers out of it, set their pool's zones.",
  );
}

/** Where a cloud can only change a group by making it anew, its machines would go with no drain. */
export function refuseUndrained({ declared }: Diff): void {
  const fields = declared.flatMap(({ resource, change }) =>
    resource.kind.machine && change?.action === 'replace' && change.disruptive
      ? change.fields.map((field) => ({ ...field, path: `${resource.address} ${field.path}` }))
      : [],
  );
  refuseChanges(
    'The cloud can make these changes only by deleting running machines all at once:',
    fields,
    'Add a pool with the new values and remove this one: its nodes are then drained first.',
  );
}

export function refuseOversizedUserData(cloud: Cloud, { spec }: Cluster): void {
  const problems = poolsOf(spec).flatMap(({ name }) => userDataProblem(spec, name, cloud.userData) ?? []);
  if (problems.length === 0) return;
  throw new KeelsonError('refused', problems.join('\n'), 'Have a short script fetch the rest, or put it in the image.');
}

/** To Kubernetes, starting on older data is an upgrade, and the same limits hold. */
export function refuseSkew({ kubernetesVersion }: { kubernetesVersion: string }, version: string): void {
  if ([0, 1].includes(minorOf(version) - minorOf(kubernetesVersion))) return;
  const message = `The backup is of Kubernetes ${kubernetesVersion}, and the cluster is at ${version}`;
  throw new KeelsonError('refused', message, "Use a backup of the cluster's minor version, or of the one before.");
}
