// What is wrong with a cluster's network, groups and machines.
import type { Instance, Volume } from '@aws-sdk/client-ec2';
import { required } from '../../../base/errors.ts';
import { allFinished } from '../../../base/runtime.ts';
import { unless } from '../../../engine/faults.ts';
import type { Observation } from '../../../engine/observation.ts';
import type { Look } from '../../../engine/resource.ts';
import { foreignAmong } from '../../../engine/steps.ts';
import { CONTROL_PLANE } from '../../../spec/names.ts';
import type { MachineFields } from '../../../spec/schema/common.ts';
import { bucketFlaws } from '../../kit/buckets/checks.ts';
import { privateZoneFlaws } from '../../kit/dns.ts';
import { altered, extraGroups, type Flaw, type Prospect, speedChanges, suspension } from '../../kit/inspection.ts';
import { poolNameOf, TEMPLATE_TAG } from '../../kit/machines.ts';
import { describeZone } from '../api/dns.ts';
import { s3Buckets } from '../api/s3.ts';
import type { Kinds } from '../kinds/index.ts';
import { suspendedIn } from '../kinds/scaling-group.ts';
import { stateOf } from '../kinds/shared/hosts.ts';
import { iamName, isRoleArn, nameInArn, profileKeyOf } from '../kinds/shared/iam.ts';
import { groupsOf, STATE_DEVICE } from '../kinds/shared/launch.ts';
import { allBlockersOf } from '../kinds/vpc.ts';
import { type Scope, tagsOf } from '../scope.ts';
import { networkFlaws } from './network-fitness.ts';
import { issuerFlaws } from './pod-identity.ts';

/** None unless the spec gives some disk a speed. */
async function provisionedVolumes({ aws, idFilter }: Scope, { demands }: Prospect): Promise<Volume[]> {
  const disks = demands.flatMap(({ fields, held }) => (held > 0 ? [fields.disk, fields.stateDisk] : []));
  if (!disks.some((disk) => disk?.iops ?? disk?.throughput)) return [];
  return aws.ec2.all('DescribeVolumes', { Filters: [idFilter], MaxResults: 500 }, 'Volumes');
}

function diskChanges(fields: MachineFields, instance: Instance, volumes: ReadonlyMap<unknown, Volume>): string[] {
  const devices = [
    ['disk', instance.RootDeviceName],
    ['stateDisk', STATE_DEVICE],
  ] as const;
  return devices.flatMap(([disk, device]) => {
    const mapping = instance.BlockDeviceMappings?.find(({ DeviceName }) => DeviceName === device);
    const volume = volumes.get(mapping?.Ebs?.VolumeId);
    return speedChanges(fields, disk, { iops: volume?.Iops, throughput: volume?.Throughput });
  });
}

function machineFlaws(
  scope: Scope,
  { demands }: Prospect,
  [pool, instance]: readonly [string, Instance],
  volumes: ReadonlyMap<unknown, Volume>,
): Flaw[] {
  const { fields } =
    demands.find(({ name, fingerprint }) => name === pool && fingerprint === tagsOf(instance)[TEMPLATE_TAG]) ?? {};
  // A machine that shows no security group is not fully described yet.
  if (!fields || stateOf(instance) !== 'running' || groupsOf(instance).length === 0) return [];
  const { existing } = fields.identity ?? {};
  const own = existing && !isRoleArn(existing) ? nameInArn(existing) : iamName(scope, profileKeyOf(pool, fields));
  const profile = nameInArn(instance.IamInstanceProfile?.Arn ?? '');
  return altered(instance.InstanceId ?? '', [
    profile.toLowerCase() !== own.toLowerCase() && `its instance profile is ${profile || 'gone'}, not ${own}`,
    ...diskChanges(fields, instance, volumes),
  ]);
}

export async function inspect(scope: Scope, kinds: Kinds, prospect: Prospect): Promise<Flaw[]> {
  const { observation } = prospect;
  const groups = observation.of(kinds.scalingGroup).map(({ key, state }) => ({ pool: poolNameOf(key), ...state }));
  const machines = [
    ...observation.of(kinds.controlPlane).map(({ state }) => [CONTROL_PLANE, state] as const),
    ...groups.flatMap(({ pool, members }) => members.map((member) => [pool, member] as const)),
  ];
  const wanted = [
    ...observation.of(kinds.securityRules).flatMap(({ key, state }) => (key === 'worker' ? state.groupId : [])),
    ...(prospect.spec.cloud.aws?.existing?.securityGroupIds ?? []),
  ];
  const volumes = new Map((await provisionedVolumes(scope, prospect)).map((volume) => [volume.VolumeId, volume]));
  const workers = groups.flatMap(({ members }) => members);
  return [
    ...workers.flatMap((worker) => extraGroups(worker.InstanceId ?? '', groupsOf(worker), wanted)),
    ...(await networkFlaws(scope.aws, required(scope.details, 'a placement'), prospect)),
    ...(await bucketFlaws(s3Buckets(scope.aws), scope)),
    ...(await issuerFlaws(scope.aws, prospect.spec)),
    ...groups.flatMap(({ pool, group }) => (suspendedIn(group).length > 0 ? suspension(pool, suspendedIn(group)) : [])),
    ...machines.flatMap((machine) => machineFlaws(scope, prospect, machine, volumes)),
  ];
}

/** Read on every plan, since the user attaches the zone in their own time. */
export async function nameFlaws({ aws, spec, details }: Scope, ownVpcId: string | undefined): Promise<Flaw[]> {
  const [name] = details?.dnsNames ?? [];
  if (!spec?.api.dnsZone || !name) return [];
  const zone = await unless('missing', describeZone(aws, name.zoneId));
  return zone ? privateZoneFlaws(zone, details?.borrowedVpc?.id ?? ownVpcId, spec.api.access) : [];
}

export async function obstaclesIn(scope: Scope, kinds: Kinds, observation: Observation, look: Look): Promise<string[]> {
  const lists = observation
    .of(kinds.vpc)
    .map(async ({ id, state }) => [
      ...state.strangers,
      ...foreignAmong(await allBlockersOf(scope, look, id), observation),
    ]);
  return (await allFinished(lists)).flat();
}
