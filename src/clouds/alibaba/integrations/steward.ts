// What the steward may do, as the control plane's RAM role.
import { required } from '../../../base/errors.ts';
import { OWNER_TAGS } from '../../../base/identity.ts';
import type { ClusterSpec } from '../../../spec/schema/index.ts';
import { backupPlace } from '../../kit/buckets/places.ts';
import { POOL_PREFIX } from '../../kit/machines.ts';
import { type Policy, when } from '../../kit/permissions.ts';
import { ANY_ID, forBackups } from './backups.ts';

const NAME_TO_FILL_IN = 'CLUSTER_NAME';

const repairs = (spec: ClusterSpec): boolean => spec.workers.some((pool) => pool.repair);

export const STEWARD_READS: readonly string[] = [
  'ecs:DescribeInstances',
  'ecs:ListTagResources',
  'ess:DescribeScalingGroups',
];

/** The tag marks the cluster's machines. */
export function forRepair(region: string, spec: ClusterSpec, [tag, value]: [string, string]): object[] {
  return when(repairs(spec), {
    Effect: 'Allow',
    Action: ['ecs:DeleteInstance'],
    Resource: `acs:ecs:${region}:*:instance/*`,
    Condition: {
      StringEquals: { [`acs:ResourceTag/${tag}`]: value },
      StringLike: { [`acs:ResourceTag/${OWNER_TAGS.key}`]: `${POOL_PREFIX}*` },
    },
  });
}

/** For a role of the user's own. It is written before the cluster has an id, so it goes by the name. */
export function stewardPolicy(spec: ClusterSpec, name: string = NAME_TO_FILL_IN): Policy {
  const { region } = required(spec.cloud.alibaba, 'the Alibaba Cloud block');
  const reading = { Effect: 'Allow', Action: STEWARD_READS, Resource: '*' };
  const backups = forBackups(backupPlace({ name, id: ANY_ID }, spec, 'oss'));
  return {
    document: { Version: '1', Statement: [reading, ...forRepair(region, spec, [OWNER_TAGS.name, name]), ...backups] },
    notes: when(
      (repairs(spec) || spec.backups) && name === NAME_TO_FILL_IN,
      `Replace ${NAME_TO_FILL_IN} with the cluster's name.`,
    ),
  };
}
