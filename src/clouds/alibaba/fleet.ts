// One cluster's machines, as the steward sees them from a control plane machine.
import * as z from 'zod';
import { checked } from '../../base/checked.ts';
import { OWNER_TAGS } from '../../base/identity.ts';
import { unless } from '../../engine/faults.ts';
import type { Machine } from '../../model/machines.ts';
import { destinationSchema, storeFor } from '../kit/buckets/places.ts';
import type { Fleet, FleetConnection } from '../kit/fleet.ts';
import { agentsFor } from '../kit/http.ts';
import { POOL_PREFIX } from '../kit/machines.ts';
import { Api } from './api/client.ts';
import { machineKeys } from './api/machine-keys.ts';
import { type Instance, instances, scalingGroups } from './api/models/compute.ts';
import { ossBuckets } from './api/oss.ts';
import { withTag } from './api/tagging.ts';
import {
  allTagged,
  CONTROL_PLANE_PREFIX,
  controlPlaneOf,
  deleteInstance,
  GROUP_TAG,
  keyOf,
  workerOf,
} from './kinds/shared/hosts.ts';

const settingsSchema = z.object({ region: z.string().regex(/^[a-z0-9-]+$/), backups: destinationSchema.optional() });
export type FleetSettings = z.output<typeof settingsSchema>;

export function openFleet({ cluster, settings, runtime, calls }: FleetConnection): Fleet {
  const { region, backups } = checked("The steward's settings", settingsSchema, settings, 'Run `keelson apply`.');
  const api = new Api(region, runtime, calls, { keys: machineKeys(runtime), agents: agentsFor(runtime) });
  const idFilter = withTag(OWNER_TAGS.id, cluster.id);
  const isOurs = ({ Tags }: Pick<Instance, 'Tags'>): boolean => Tags[OWNER_TAGS.id] === cluster.id;

  /** A machine may be able to write its own tags, so only its group makes it a worker, and says of which pool. */
  async function machinesAmong(listed: readonly Instance[]): Promise<Machine[]> {
    const pools = (await scalingGroups(api, idFilter)).filter(
      (group) => isOurs(group) && keyOf(group).startsWith(POOL_PREFIX),
    );
    const groups = new Map(pools.map((group) => [group.id, group]));
    return listed.filter(isOurs).flatMap((instance) => {
      const groupId = instance.Tags[GROUP_TAG];
      if (groupId === undefined)
        return keyOf(instance).startsWith(CONTROL_PLANE_PREFIX) ? controlPlaneOf(region, instance) : [];
      const group = groups.get(groupId);
      return group ? workerOf(region, instance, group) : [];
    });
  }

  return {
    backups: storeFor(ossBuckets(api, { onMachine: true }), backups),
    machines: async () => machinesAmong(await allTagged(api, idFilter)),
    async replace({ id }) {
      // The right rests on the machine's tags, so a call for one that has gone may be denied.
      const found = await machinesAmong(await instances(api, { InstanceIds: JSON.stringify([id]) }));
      const machine = found.find((each) => each.id === id);
      if (machine?.role !== 'worker' || machine.state === 'deleting') return;
      // The group's health check makes up for it. Its own call to remove a machine refuses to go below the minimum size.
      await unless('missing', deleteInstance(api, id));
    },
  };
}
