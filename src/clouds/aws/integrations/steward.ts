// What the steward may do, as the control plane's role.
import { required } from '../../../base/errors.ts';
import { OWNER_TAGS } from '../../../base/identity.ts';
import type { ClusterSpec } from '../../../spec/schema/index.ts';
import { backupPlace } from '../../kit/buckets/places.ts';
import { type Policy, when } from '../../kit/permissions.ts';
import { partitionOf } from '../api/partition.ts';
import { ANY_ID, forBackups } from './backups.ts';

const NAME_TO_FILL_IN = 'CLUSTER_NAME';

const repairs = (spec: ClusterSpec | undefined): boolean => !!spec?.workers.some((pool) => pool.repair);

/** The tag marks the cluster's groups. IAM cannot hold a listing to some resources. */
export function forSteward(region: string, spec: ClusterSpec | undefined, [tag, value]: [string, string]): object[] {
  return [
    {
      Effect: 'Allow',
      Action: ['autoscaling:DescribeAutoScalingGroups', 'ec2:DescribeInstances'],
      Resource: '*',
      Condition: { StringEquals: { 'aws:RequestedRegion': region } },
    },
    ...when(repairs(spec), {
      Effect: 'Allow',
      Action: ['autoscaling:TerminateInstanceInAutoScalingGroup'],
      Resource: `arn:${partitionOf(region)}:autoscaling:${region}:*:autoScalingGroup:*:autoScalingGroupName/keelson-*`,
      Condition: { StringEquals: { [`aws:ResourceTag/${tag}`]: value } },
    }),
  ];
}

/** For a role of the user's own. It is written before the cluster has an id, so it goes by the name. */
export function stewardPolicy(spec: ClusterSpec, name: string = NAME_TO_FILL_IN): Policy {
  const { region } = required(spec.cloud.aws, 'the AWS block');
  const Statement = [
    ...forSteward(region, spec, [OWNER_TAGS.name, name]),
    ...forBackups(partitionOf(region), backupPlace({ name, id: ANY_ID }, spec, 's3')),
  ];
  return {
    document: { Version: '2012-10-17', Statement },
    notes: when(
      (repairs(spec) || spec.backups) && name === NAME_TO_FILL_IN,
      `Replace ${NAME_TO_FILL_IN} with the cluster's name.`,
    ),
  };
}
