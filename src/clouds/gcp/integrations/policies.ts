// Who the machines are to the cloud.
import type { Role } from '../../../model/machines.ts';
import { CONTROL_PLANE } from '../../../spec/names.ts';
import { poolsOf } from '../../../spec/pools.ts';
import type { MachineFields } from '../../../spec/schema/common.ts';
import type { ClusterSpec } from '../../../spec/schema/index.ts';
import { permissions } from '../api/resources.ts';
import { FLEET_READS } from '../kinds/shared/members.ts';
import type { Scope } from '../scope.ts';
import { BACKUP_PERMISSIONS, WRITE_SCOPE } from './backups.ts';

/** Workers share an account that only pulls images, but for pools with policies of their own. Undefined for an existing one. */
export function accountKeyOf(pool: string, { identity }: MachineFields): string | undefined {
  if (identity?.existing) return undefined;
  if (pool === CONTROL_PLANE) return CONTROL_PLANE;
  return identity?.policies?.length ? `pool-${pool}` : 'worker';
}

export const accountKeysOf = (spec: ClusterSpec): string[] => [
  ...new Set(poolsOf(spec).flatMap(({ name, fields }) => accountKeyOf(name, fields) ?? [])),
];

const NODE_SCOPES = [
  'servicecontrol',
  'service.management.readonly',
  'devstorage.read_only',
  'logging.write',
  'monitoring.write',
  'trace.append',
];

/** Scopes cap what roles grant, so machines whose roles the user chose get the scope that caps nothing. */
export function scopesOf(role: Role, { identity }: MachineFields): string[] {
  const chosen = identity?.existing || identity?.policies?.length;
  const names = chosen
    ? ['cloud-platform']
    : [...(role === 'control-plane' ? ['compute', WRITE_SCOPE] : []), ...NODE_SCOPES];
  return names.map((name) => `https://www.googleapis.com/auth/${name}`);
}

/** A pool's first policy changes its scopes, and a worker pool's account, which only a new machine can take. */
export function identityRolloutFields(spec: ClusterSpec, pool: string): Record<string, unknown> {
  const { path, fields } = poolsOf(spec).find(({ name }) => name === pool) ?? {};
  return fields?.identity?.policies?.length ? { [`${path}.identity.policies`]: 'some' } : {};
}

/** What the cloud controller manager needs for nodes and for Services' balancers. */
const FOR_CONTROLLER: readonly string[] = [
  ...permissions('instances', 'get list use'),
  ...permissions('zones', 'get list'),
  ...permissions('regions', 'get list'),
  ...permissions('networks', 'get use updatePolicy'),
  ...permissions('subnetworks', 'get list use'),
  ...permissions('addresses', 'get list create createInternal delete deleteInternal use useInternal'),
  ...permissions('firewalls', 'get list create update delete'),
  ...permissions('forwardingRules', 'get list create delete'),
  ...permissions(
    'targetPools',
    'get list create delete use addInstance removeInstance addHealthCheck removeHealthCheck',
  ),
  ...permissions('httpHealthChecks', 'get create update delete useReadOnly'),
  ...permissions('healthChecks', 'get create update delete useReadOnly'),
  ...permissions('regionBackendServices', 'get list create update delete use'),
  ...permissions('instanceGroups', 'get list create update delete use'),
  ...['globalOperations', 'regionOperations', 'zoneOperations', 'projects'].flatMap((collection) =>
    permissions(collection, 'get'),
  ),
];

/** No snapshots or images. The driver also acts as the machines' accounts, which is granted on each of those. */
const FOR_STORAGE: readonly string[] = [
  ...permissions('disks', 'get list'),
  ...permissions('instances', 'attachDisk detachDisk'),
];

/** `useReadOnly` copies a disk, and a control plane's holds its keys. */
const FOR_VOLUMES: readonly string[] = permissions('disks', 'create delete resize update setLabels use useReadOnly');

const forRepair = ({ workers }: ClusterSpec): string[] =>
  workers.some(({ repair }) => repair) ? permissions('instances', 'delete') : [];

export const stewardPermissions = (spec: ClusterSpec): string[] => [
  ...FLEET_READS,
  ...forRepair(spec).flatMap((deletion) => [deletion, 'compute.zoneOperations.get']),
  ...(spec.backups ? BACKUP_PERMISSIONS : []),
];

/**
 * The key of a second role, which is granted only on names: the driver's own disks, and the workers that may be
 * repaired. A third could not come and go with `repair`, since a deleted role's name stays taken for weeks.
 */
export const VOLUMES = 'volumes';
export const namedPermissions = (spec: ClusterSpec): string[] => [...FOR_VOLUMES, ...forRepair(spec)];

const FOR_AUTOSCALER: readonly string[] = [
  ...permissions('instanceGroupManagers', 'get list update'),
  ...permissions('instanceTemplates', 'get'),
  ...permissions('machineTypes', 'get list'),
];

/** Nothing here reaches Secret Manager. */
export const controlPlanePermissions = ({ workers }: ClusterSpec, { details }: Scope): string[] => [
  ...new Set([
    ...FOR_CONTROLLER,
    ...FOR_STORAGE,
    ...FLEET_READS,
    // Its pods may use disks of any name already.
    ...(details?.ownVolumes ? [] : permissions('disks', 'use')),
    ...(workers.some((pool) => pool.autoscale) ? FOR_AUTOSCALER : []),
  ]),
];
