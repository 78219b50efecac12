// The cluster's machines, for the steward. It signs in as the machine that it runs on.
import * as z from 'zod';
import { KeelsonError } from '../../base/errors.ts';
import { unless } from '../../engine/faults.ts';
import type { Machine } from '../../model/machines.ts';
import { destinationSchema, storeFor } from '../kit/buckets/places.ts';
import type { Fleet, FleetConnection } from '../kit/fleet.ts';
import { agentsFor } from '../kit/http.ts';
import { POOL_PREFIX } from '../kit/machines.ts';
import { Gcp } from './api/client.ts';
import { sendThrough } from './api/credentials.ts';
import { machineClient } from './api/metadata.ts';
import { diskSchema, type Group, groupSchema, instanceSchema, placeIn } from './api/resources.ts';
import { storageBuckets } from './api/storage.ts';
import { incarnationOf, machinesIn } from './kinds/shared/hosts.ts';
import { findBootDisk, groupsIn, listMembers } from './kinds/shared/members.ts';
import { FILTERS } from './kinds/shared/ownership.ts';
import { Scope } from './scope.ts';

const PAGE_SIZE = 200;

const settingsSchema = z.object({
  project: z.string().regex(/^[a-z0-9-]+$/),
  region: z.string().min(1),
  backups: destinationSchema.optional(),
});
export type FleetSettings = z.output<typeof settingsSchema>;

const listGroups = ({ compute, cluster }: Scope): Promise<Group[]> =>
  compute.listEverywhere('instanceGroupManagers', groupSchema, FILTERS.id(cluster.id), PAGE_SIZE);

async function listMachines(scope: Scope): Promise<Machine[]> {
  const { compute, cluster } = scope;
  const managers = await listGroups(scope);
  const instances = await compute.listEverywhere('instances', instanceSchema, FILTERS.label(cluster.id), PAGE_SIZE);
  // After the instances, so that a new machine never shows with the disk of the one before it.
  const disks = await compute.listEverywhere('disks', diskSchema, FILTERS.ofMachines(cluster.id), PAGE_SIZE);
  // Whoever may label a machine could pass it off as a member, so only its group's word counts.
  return (await groupsIn(scope, { managers, instances, disks }, { trustLabels: false })).flatMap(machinesIn);
}

/** Otherwise the pool would shrink, or get a machine whose join token is revoked. */
function checkRepairs({ name, instanceLifecyclePolicy: policy }: Group): void {
  if (policy?.defaultActionOnFailure !== 'DO_NOTHING' && policy?.forceUpdateOnRepair === 'YES') return;
  const message = `The group ${name} would not make a deleted machine again from its present template`;
  throw new KeelsonError('dependency', message, 'Run `keelson apply`, which corrects the group.');
}

/**
 * Deletes the instance, and its group repairs the loss. The group's own `recreateInstances` needs a permission that
 * IAM cannot hold to names, and which would reach every group in the project.
 */
async function replace(scope: Scope, { id, zone, pool, role, incarnation }: Machine): Promise<void> {
  if (role !== 'worker') throw new KeelsonError('internal', `${id} is no worker`, 'Please report this.');
  const group = scope
    .claim(await listGroups(scope))
    .find(({ key, item }) => key === POOL_PREFIX + pool && placeIn(item.selfLink) === zone)?.item;
  if (!group) return;
  checkRepairs(group);
  const path = `${scope.zonal(zone, 'instances')}/${id}`;
  const member = (await listMembers(scope, group.selfLink)).find(({ instance }) => instance === path);
  if (member?.currentAction !== 'NONE') return;
  const instance = await unless('missing', scope.compute.get(path, instanceSchema));
  if (!instance || instance.status === 'STOPPING') return;
  const disk = await findBootDisk(scope, instance);
  if (disk && incarnationOf(disk).id === incarnation?.id) await unless('missing', scope.compute.deleteNow(path));
}

export function openFleet({ cluster, settings, runtime, calls }: FleetConnection): Fleet {
  const { data: place } = settingsSchema.safeParse(settings);
  if (!place) throw new KeelsonError('invalid', "The steward's GCP settings cannot be read", 'Run `keelson apply`.');
  const [auth, agents] = [machineClient(runtime.env), agentsFor(runtime)];
  if (agents) sendThrough(agents, auth);
  const gcp = new Gcp({ project: place.project, region: place.region, aliasIps: false }, runtime, calls, {
    auth,
    agents,
  });
  const scope = new Scope(gcp, { cluster, spec: undefined, placement: undefined, retiredTags: [], notes: [] });
  return {
    machines: () => listMachines(scope),
    replace: (machine) => replace(scope, machine),
    backups: storeFor(storageBuckets(gcp), place.backups),
  };
}
