// What is wrong with a cluster's network, groups and machines.
import type { Instance } from '@aws-sdk/client-ec2';
import { required } from '../../../base/errors.ts';
import { allFinished } from '../../../base/runtime.ts';
import { unless } from '../../../engine/faults.ts';
import { newLook, type Observation } from '../../../engine/observation.ts';
import { foreignAmong } from '../../../engine/steps.ts';
import { CONTROL_PLANE } from '../../../spec/names.ts';
import { bucketFlaws } from '../../kit/buckets/checks.ts';
import { privateZoneFlaws } from '../../kit/dns.ts';
import { altered, extraGroups, type Flaw, type Prospect, suspension } from '../../kit/inspection.ts';
import { poolNameOf, TEMPLATE_TAG } from '../../kit/machines.ts';
import { describeZone } from '../api/dns.ts';
import { s3Buckets } from '../api/s3.ts';
import type { Kinds } from '../kinds/index.ts';
import { suspendedIn } from '../kinds/scaling-group.ts';
import { stateOf } from '../kinds/shared/hosts.ts';
import { iamName, isRoleArn, nameInArn, profileKeyOf } from '../kinds/shared/iam.ts';
import { groupsOf } from '../kinds/shared/launch.ts';
import { allBlockersOf } from '../kinds/vpc.ts';
import { type Scope, tagsOf } from '../scope.ts';
import { networkFlaws } from './network-fitness.ts';

function machineFlaws(scope: Scope, { demands }: Prospect, pool: string, instance: Instance): Flaw[] {
  const { fields } =
    demands.find(({ name, fingerprint }) => name === pool && fingerprint === tagsOf(instance)[TEMPLATE_TAG]) ?? {};
  // A machine that shows no security group is not fully described yet.
  if (!fields || stateOf(instance) !== 'running' || groupsOf(instance).length === 0) return [];
  const { existing } = fields.identity ?? {};
  const own = existing && !isRoleArn(existing) ? nameInArn(existing) : iamName(scope, profileKeyOf(pool, fields));
  const profile = nameInArn(instance.IamInstanceProfile?.Arn ?? '');
  return altered(instance.InstanceId ?? '', [
    profile.toLowerCase() !== own.toLowerCase() && `its instance profile is ${profile || 'gone'}, not ${own}`,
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
  const workers = groups.flatMap(({ members }) => members);
  return [
    ...workers.flatMap((worker) => extraGroups(worker.InstanceId ?? '', groupsOf(worker), wanted)),
    ...(await networkFlaws(scope.aws, required(scope.details, 'a placement'), prospect)),
    ...(await bucketFlaws(s3Buckets(scope.aws), scope)),
    ...groups.flatMap(({ pool, group }) => (suspendedIn(group).length > 0 ? suspension(pool, suspendedIn(group)) : [])),
    ...machines.flatMap(([pool, instance]) => machineFlaws(scope, prospect, pool, instance)),
  ];
}

/** Read on every plan, since the user attaches the zone in their own time. */
export async function nameFlaws({ aws, spec, details }: Scope, ownVpcId: string | undefined): Promise<Flaw[]> {
  const [name] = details?.dnsNames ?? [];
  if (!spec?.api.dnsZone || !name) return [];
  const zone = await unless('missing', describeZone(aws, name.zoneId));
  return zone ? privateZoneFlaws(zone, details?.borrowedVpc?.id ?? ownVpcId, spec.api.access) : [];
}

export async function obstaclesIn(scope: Scope, kinds: Kinds, observation: Observation): Promise<string[]> {
  const lists = observation
    .of(kinds.vpc)
    .map(async ({ id, state }) => [
      ...state.strangers,
      ...foreignAmong(await allBlockersOf(scope, newLook(true), id), observation),
    ]);
  return (await allFinished(lists)).flat();
}
