// Looks at the cloud and works out what a document would change. `plan` and `apply` share it; it never writes.
import { KeelsonError } from '../base/errors.ts';
import { hashOf, same } from '../base/hash.ts';
import type { ClusterIdentity } from '../base/identity.ts';
import type { Cloud, Site } from '../clouds/provider.ts';
import { diff } from '../engine/diff.ts';
import { digestOf } from '../engine/digest.ts';
import { hasSpareLeases, lockedError } from '../engine/lease.ts';
import { Observation, observe } from '../engine/observation.ts';
import type { Change, FieldChange } from '../engine/resource.ts';
import type { ClusterView, Layout } from '../kubernetes/machines.ts';
import type { KubernetesFacts } from '../kubernetes/run.ts';
import { pendingSteps } from '../kubernetes/steps.ts';
import { userDataProblem } from '../kubernetes/templates.ts';
import { poolsOf } from '../spec/pools.ts';
import type { Cluster } from '../spec/schema.ts';
import { specWarnings } from '../spec/validate.ts';
import { type Design, layoutOf } from './layout.ts';
import { recordToApplyOn } from './lost.ts';
import { bodyFor } from './pins.ts';
import type { Body, ClusterRecord, Head } from './record.ts';
import { refuseFixedChanges, refuseRollouts } from './refusals.ts';
import type { Session } from './session.ts';
import { specDifferences } from './spec-diff.ts';
import type { Plan } from './types.ts';
import { Vault } from './vault.ts';

const EMULATED =
  'The cloud endpoint is on loopback, so its addresses are fiction: Keelson stops after the infrastructure and dials no machine.';

export interface SurveyRequest {
  document: Cluster;
  record: ClusterRecord;
  /** The id that the cluster gets if it does not exist. */
  newId: string;
  infrastructureOnly: boolean;
  holdsLease?: boolean;
  /** Without them, the user's add-ons are left alone. */
  userAddons?: Design['userAddons'];
}

export interface Survey {
  design: Design;
  vault: Vault;
  site: Site;
  observation: Observation;
  layout: Layout;
  /** The run goes on to Kubernetes after the infrastructure. */
  dials: boolean;
  plan: Plan;
}

export function openSite(
  cloud: Cloud,
  cluster: ClusterIdentity,
  body: Body | undefined,
  notes: string[] = body?.notes ?? [],
): Site {
  const retiredTags = body?.retiredTags ?? [];
  return cloud.open({ cluster, spec: body?.document.spec, placement: body?.placement, retiredTags, notes });
}

export function factsOf(
  { cluster, body, userAddons }: Design,
  head: Head | undefined,
  view: ClusterView,
  layout: Layout,
): KubernetesFacts {
  const phase = !head || head.phase === 'deleting' ? 'new' : head.phase;
  return {
    cluster,
    view,
    userAddons,
    spec: body.document.spec,
    networkCidr: body.placement.networkCidr,
    progress: { phase, initialiser: head?.initialiser, applied: body.applied },
    controlPlanes: layout.controlPlanes.map(({ name }) => name),
  };
}

function refuseOversizedUserData(cloud: Cloud, { spec }: Cluster): void {
  const problems = poolsOf(spec).flatMap(({ name }) => userDataProblem(spec, name, cloud.userData) ?? []);
  if (problems.length === 0) return;
  throw new KeelsonError('refused', problems.join('\n'), 'Have a short script fetch the rest, or put it in the image.');
}

/** What a killed run left in the store, unless a living run is at work there. */
function hasLeftovers(record: ClusterRecord, now: number): boolean {
  return hasSpareLeases(record.entries, now) || (record.leftovers.length > 0 && !lockedError(record.entries, now));
}

function recordChanges(session: Session, record: ClusterRecord, body: Body): Change[] {
  const { head, name } = record;
  const change = (action: Change['action'], kind: string, fields: FieldChange[]): Change => ({
    action,
    kind,
    name,
    disruptive: false,
    fields,
  });
  const secrets = head?.secrets ? [] : [change('create', 'secrets', [])];
  if (!head) {
    // The hash brings into the digest those fields of the spec that no resource shows.
    const shown = { zones: body.placement.zones, spec: hashOf(body.document) };
    return [
      change(
        'create',
        'record',
        Object.entries(shown).map(([path, to]) => ({ path, from: null, to })),
      ),
      ...secrets,
    ];
  }
  const fields = specDifferences(record.body?.document, body.document);
  const owner = session.host?.owner ?? head.owner;
  if (owner !== head.owner) fields.push({ path: 'owner', from: null, to: owner });
  if (!head.converged || (same(record.body, body) && hasLeftovers(record, session.cloud.now()))) {
    fields.push({ path: 'lastRun', from: 'unfinished', to: 'finished' });
  }
  return [...(fields.length > 0 ? [change('update', 'record', fields)] : []), ...secrets];
}

export async function survey(session: Session, request: SurveyRequest): Promise<Survey> {
  const { cloud } = session;
  const { document, record, userAddons } = request;
  refuseOversizedUserData(cloud, document);
  const recorded = await recordToApplyOn(session, record, request.holdsLease ?? false);
  if (recorded) refuseFixedChanges(record.name, recorded.head, recorded.body.document.spec, document.spec);

  const cluster = { name: record.name, id: recorded?.head.id ?? request.newId };
  const body = await bodyFor(cloud, cluster, document, recorded);
  const vault = new Vault(session, cluster, document.spec.secrets);
  const design: Design = { cloud, cluster, body, userAddons, secrets: () => vault.read(record.head?.secrets) };
  const site = openSite(cloud, cluster, body);
  // Nothing can carry an id that was just drawn.
  const observation = recorded ? await observe(site.kinds) : new Observation();
  const view = site.view(observation);
  if (recorded) refuseRollouts(design, recorded, view);

  const layout = layoutOf(design, view);
  const infrastructure = diff(site.blueprint(layout), observation);
  const steps = pendingSteps(factsOf(design, recorded?.head, view, layout));
  const dials = session.mayDial && !request.infrastructureOnly;
  const changes = [...recordChanges(session, record, body), ...infrastructure.changes, ...(dials ? steps : [])];
  const plan: Plan = {
    cluster: cluster.name,
    digest: digestOf(changes, observation, cluster.id),
    changes,
    warnings: [
      ...specWarnings(document),
      ...infrastructure.warnings,
      ...(dials || request.infrastructureOnly ? [] : [EMULATED]),
    ],
    unchecked: [
      ...(dials ? [] : steps.map(({ action, kind, name }) => `${action} ${kind} ${name}`)),
      ...(userAddons
        ? []
        : document.spec.addons.map(({ name }) => `user-addon ${name}: this run does not read its files`)),
    ],
  };
  return { design, vault, site, observation, layout, dials, plan };
}
