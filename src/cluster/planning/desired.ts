// From a request and what exists to the cluster that should be, with the refusals on the way there.
import { allFinished } from '../../base/runtime.ts';
import { Observation, observe } from '../../engine/observation.ts';
import { markingForRemoval } from '../../kubernetes/rollout/scale-down.ts';
import { BOOT_REVISION, hasOlderBoot, isBootRetired, specHashOf } from '../../model/fingerprint.ts';
import { ENTRY } from '../../model/journal.ts';
import type { ClusterView } from '../../model/machines.ts';
import type { ClusterHandle, ObservedCluster } from '../state/handle.ts';
import type { Body, Recorded } from '../state/record-format.ts';
import { openSite } from '../state/site.ts';
import { findMachine } from './find-machine.ts';
import { refuseOtherIssuer } from './issuer.ts';
import { type DesiredCluster, originsOf, poolHashOf } from './layout.ts';
import { agingOf, machinesDue } from './machine-age.ts';
import { bodyFor, withNewestImages } from './pins.ts';
import {
  refuseFixedChanges,
  refuseKubeletSkew,
  refuseOldEtcd,
  refuseOversizedUserData,
  refuseStrandedMembers,
  refuseVersionChange,
} from './preflight/changes.ts';
import { refuseSmallControlPlane } from './preflight/control-plane-size.ts';
import { lookUpImagesAhead } from './preflight/dependencies.ts';
import { recordToApplyOn } from './preflight/state.ts';
import { hasPreflight, type PlanRequest } from './request.ts';
import { covers, refuseUnknownPools, refuseWorkersFirst } from './scope.ts';
import { withHistory } from './template-history.ts';

/** A machine that an earlier `replace` has deleted already needs no more than the tidying up. */
function markingMachine(body: Body, view: ClusterView, name: string): Body {
  if ([...body.journal.all(ENTRY.markedForRemoval)].flat().includes(name)) return body;
  return { ...body, journal: body.journal.with([markingForRemoval(findMachine(view, name))]) };
}

/** It is recorded, so that a plain `apply` finishes an `upgrade` that was cut short. */
function retiringOlderBoots(body: Body, { machines, bastions }: ClusterView): Body {
  const hosts = [...machines, ...bastions.filter(({ name }) => name === 'persistent')];
  if (!hosts.some((host) => hasOlderBoot(host) && !isBootRetired(body.journal, host))) return body;
  return { ...body, journal: body.journal.with([ENTRY.oldestBootRevision.to(BOOT_REVISION)]) };
}

/** Adds what the record must hold about the machines that exist. */
function revised(
  desired: DesiredCluster,
  previous: Body | undefined,
  view: ClusterView,
  request: PlanRequest,
): DesiredCluster {
  const { replacing, newImages } = request;
  if (replacing !== undefined) return { ...desired, body: markingMachine(desired.body, view, replacing) };
  let { body } = desired;
  if (previous && body !== previous) {
    body = withHistory(desired, previous, view);
    refuseStrandedMembers(previous, body, view);
    refuseKubeletSkew(body);
    refuseOldEtcd(previous, body);
  }
  return { ...desired, body: newImages ? retiringOlderBoots(body, view) : body };
}

/** With the machines that are too old as outdated, and the newest images for their successors. */
async function withAging(
  { context: { cloud } }: ClusterHandle,
  desired: DesiredCluster,
  view: ClusterView,
  request: PlanRequest,
): Promise<DesiredCluster> {
  const { spec } = desired.body.document;
  const aging = request.ageClock && agingOf(spec, view, request.ageClock, cloud.now());
  if (!aging) return desired;
  const pools = machinesDue(spec, view, aging.dueBy).flatMap(({ pool }) => (covers(request, pool) ? pool : []));
  const hashes = new Set(view.machines.map(({ fingerprint = '' }) => specHashOf(fingerprint)));
  const inUse = (pool: string, image: string): boolean =>
    originsOf(desired, pool).some((origin) => origin.image === image && hashes.has(poolHashOf(desired, pool, origin)));
  return { ...desired, aging, body: await withNewestImages(cloud, desired.body, pools, inUse) };
}

export async function observeDesired(
  handle: ClusterHandle,
  request: PlanRequest,
): Promise<ObservedCluster & { desired: DesiredCluster; recorded: Recorded | undefined }> {
  const { cloud } = handle.context;
  const { document, userAddons } = request;
  refuseOversizedUserData(cloud, document);
  const { name, secrets } = handle;
  // A new cluster is placed while its name is checked. A failure counts only if the name is free.
  const ahead = handle.record.head ? undefined : bodyFor(cloud, { name, id: request.newId }, request, undefined);
  const checkName = (): Promise<Recorded | undefined> => recordToApplyOn(handle, request.holdsLease);
  const [found, [placed]] = await allFinished([checkName(), Promise.allSettled([ahead])]);
  // What is in its way may be this very cluster, which another run has made since the first listings.
  const recorded = !found && placed.status === 'rejected' ? await checkName() : found;
  if (recorded) {
    refuseFixedChanges(handle.name, recorded.head, recorded.body.document.spec, document.spec);
    refuseVersionChange(recorded.body, document.spec);
    refuseOtherIssuer(recorded.body, document.spec);
  }

  const cluster = { name, id: recorded?.head.id ?? request.newId };
  const pinned = await ((!recorded && ahead) || bodyFor(cloud, cluster, request, recorded));
  refuseSmallControlPlane(pinned);
  const tries = request.triesCredential && recorded?.head.secrets;
  const placement = tries && (await openSite(cloud, cluster, pinned, { secrets }).repairedPlacement?.());
  const body = placement ? { ...pinned, placement } : pinned;
  const site = openSite(cloud, cluster, body, { secrets, latest: () => handle.record.body });
  // Nothing can carry an id that was just drawn.
  const [observation] = await allFinished([
    recorded ? observe(site.kinds) : new Observation(),
    hasPreflight(request) && lookUpImagesAhead(cloud, body),
  ]);
  const view = site.view(observation);
  refuseUnknownPools(request, body, view);
  const aged = await withAging(handle, { cloud, cluster, body, userAddons, secrets }, view, request);
  const desired = revised(aged, recorded?.body, view, request);
  refuseWorkersFirst(request, desired.body);
  return { recorded, site, observation, view, desired };
}
