// One cluster's machines, as the steward sees them from a control plane machine.
import type { Filter, Instance } from '@aws-sdk/client-ec2';
import * as z from 'zod';
import { checked } from '../../base/checked.ts';
import { type ClusterIdentity, OWNER_TAGS } from '../../base/identity.ts';
import { batches, distinct } from '../../base/lists.ts';
import { unless } from '../../engine/faults.ts';
import type { Machine } from '../../model/machines.ts';
import { destinationSchema, storeFor } from '../kit/buckets/places.ts';
import type { Fleet, FleetConnection } from '../kit/fleet.ts';
import { POOL_PREFIX, poolNameOf } from '../kit/machines.ts';
import { Connections, type Services } from './api/connections.ts';
import { FLEET_SERVICES } from './api/fleet-commands.ts';
import { machineCredentials } from './api/metadata.ts';
import { s3Buckets } from './api/s3.ts';
import {
  CONTROL_PLANE_PREFIX,
  controlPlaneOf,
  isLeaving,
  keyInToken,
  liveIn,
  NOT_TERMINATED,
  workerOf,
} from './kinds/shared/hosts.ts';
import { filter, keyInName, nameOf, tagsOf } from './scope.ts';

/** A call's filters take 200 values in all. */
const PAGE = 150;
const GROUPS_PER_PAGE = 100;

const settingsSchema = z.object({
  region: z.string().regex(/^[a-z0-9-]+$/),
  backups: destinationSchema.optional(),
  accountId: z.string().optional(),
});
export type FleetSettings = z.output<typeof settingsSchema>;

interface Reach extends Services<typeof FLEET_SERVICES> {
  cluster: ClusterIdentity;
}

/** By instance id. */
type Members = Map<string, { pool: string; leaving: boolean }>;

/** A machine may be able to write tags. It cannot rename a group, so the name says whose it is and which pool. */
async function membersOf({ autoscaling, cluster }: Reach): Promise<Members> {
  const members: Members = new Map();
  const input = { Filters: [filter(`tag:${OWNER_TAGS.id}`, cluster.id)], MaxRecords: GROUPS_PER_PAGE };
  for await (const { AutoScalingGroups = [] } of autoscaling.pages('DescribeAutoScalingGroups', input)) {
    for (const { AutoScalingGroupName, Instances = [] } of AutoScalingGroups) {
      const key = keyInName(cluster, AutoScalingGroupName);
      if (!key?.startsWith(POOL_PREFIX)) continue;
      for (const member of Instances)
        members.set(member.InstanceId ?? '', { pool: poolNameOf(key), leaving: isLeaving(member) });
    }
  }
  return members;
}

async function listed(
  { ec2 }: Reach,
  filters: Filter[],
  machineOf: (instance: Instance) => Machine | undefined,
): Promise<Machine[]> {
  const machines: Machine[] = [];
  for await (const page of ec2.pages('DescribeInstances', {
    Filters: [...filters, NOT_TERMINATED],
    MaxResults: PAGE,
  })) {
    // The parser's strings are slices, which would keep the text of the whole page alive.
    machines.push(...structuredClone(liveIn(page.Reservations).flatMap((instance) => machineOf(instance) ?? [])));
  }
  return machines;
}

async function workersOf(reach: Reach, members: Members): Promise<Machine[]> {
  const machineOf = (instance: Instance): Machine | undefined => {
    const member = members.get(instance.InstanceId ?? '');
    return member && workerOf(instance, member.pool, member.leaving);
  };
  const workers: Machine[] = [];
  // A filter, unlike a list of ids, is not refused for an instance that is too new or too old to be known.
  for (const ids of batches([...members.keys()], PAGE))
    workers.push(...(await listed(reach, [filter('instance-id', ...ids)], machineOf)));
  return workers;
}

/** One that has lost its tags is found by its security group, and the other way round. */
async function controlPlanesOf(reach: Reach, members: Members): Promise<Machine[]> {
  const { cluster } = reach;
  const machineOf = (instance: Instance): Machine | undefined => {
    const { [OWNER_TAGS.id]: id, [OWNER_TAGS.key]: tagged } = tagsOf(instance);
    const key = keyInToken(cluster, instance) ?? (id === cluster.id ? tagged : undefined);
    const isOne = key?.startsWith(CONTROL_PLANE_PREFIX) && !members.has(instance.InstanceId ?? '');
    return key && isOne ? controlPlaneOf(instance, key) : undefined;
  };
  const byTags = [
    filter(`tag:${OWNER_TAGS.id}`, cluster.id),
    filter(`tag:${OWNER_TAGS.key}`, `${CONTROL_PLANE_PREFIX}*`),
  ];
  const byGroup = [filter('instance.group-name', nameOf(cluster, 'control-plane'))];
  const found = [...(await listed(reach, byTags, machineOf)), ...(await listed(reach, byGroup, machineOf))];
  return distinct(found, ({ id }) => id);
}

export function openFleet({ cluster, settings, runtime, calls }: FleetConnection): Fleet {
  const { region, backups, accountId } = checked(
    "The steward's settings",
    settingsSchema,
    settings,
    'Run `keelson apply`.',
  );
  const connections = new Connections(runtime, calls, region);
  const credentials = machineCredentials(runtime.env, connections.clock);
  const reach = { ...connections.services(FLEET_SERVICES, credentials, credentials), cluster };
  const buckets = s3Buckets({ region, runtime, calls, agents: connections.agents, credentials, accountId });
  return {
    backups: storeFor(buckets, backups),
    async machines() {
      const members = await membersOf(reach);
      return [...(await controlPlanesOf(reach, members)), ...(await workersOf(reach, members))];
    },
    async replace({ id: InstanceId }) {
      // The right rests on the machine's group, so a call for one that has left it would be denied.
      const member = (await membersOf(reach)).get(InstanceId);
      if (!member || member.leaving) return;
      const input = { InstanceId, ShouldDecrementDesiredCapacity: false };
      await unless('missing', reach.autoscaling.send('TerminateInstanceInAutoScalingGroup', input));
    },
  };
}
