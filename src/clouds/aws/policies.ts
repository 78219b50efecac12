// What machines may do. Workers only pull images; no machine can read the record or the secrets.
import { discoveryTag } from './autoscaler.ts';
import { PULL_ACTIONS } from './registry.ts';
import type { Scope } from './scope.ts';

export interface Policy {
  Version: '2012-10-17';
  Statement: object[];
}

const policy = (...Statement: object[]): Policy => ({ Version: '2012-10-17', Statement });
const ec2 = (...actions: string[]): string[] => actions.map((action) => `ec2:${action}`);
const autoscaling = (...actions: string[]): string[] => actions.map((action) => `autoscaling:${action}`);
const elb = (...actions: string[]): string[] => actions.map((action) => `elasticloadbalancing:${action}`);

export function trustPolicy({ aws }: Scope): Policy {
  const Service = aws.partition === 'aws-cn' ? 'ec2.amazonaws.com.cn' : 'ec2.amazonaws.com';
  return policy({ Effect: 'Allow', Principal: { Service }, Action: 'sts:AssumeRole' });
}

const allow = (Action: string[], Condition?: object, Resource = '*'): object => ({
  Effect: 'Allow',
  Action,
  Resource,
  Condition,
});
const arn = ({ aws }: Scope, resource: string): string => `arn:${aws.partition}:ec2:${aws.region}:*:${resource}/*`;

function forStorage(scope: Scope): object[] {
  const [request, resource] = [`aws:RequestTag/${scope.kubernetesTag}`, `aws:ResourceTag/${scope.kubernetesTag}`];
  return [
    allow(ec2('DescribeInstanceTypes', 'DescribeVolumes', 'DescribeVolumesModifications', 'DescribeVolumeStatus')),
    allow(ec2('CreateVolume'), { StringEquals: { [request]: 'owned' } }, arn(scope, 'volume')),
    allow(ec2('CreateTags'), { StringEquals: { 'ec2:CreateAction': 'CreateVolume' } }, arn(scope, 'volume')),
    allow(ec2('AttachVolume', 'DetachVolume'), { StringEquals: { [resource]: 'owned' } }, arn(scope, 'instance')),
    // Machines' own disks carry the cluster's tag too, but not the driver's.
    allow(
      ec2('AttachVolume', 'DetachVolume', 'ModifyVolume', 'DeleteVolume'),
      { StringEquals: { [resource]: 'owned', 'aws:ResourceTag/ebs.csi.aws.com/cluster': 'true' } },
      arn(scope, 'volume'),
    ),
  ];
}

function forAutoscaler({ cluster, spec }: Scope): object[] {
  if (!spec?.workers.some((pool) => pool.autoscale)) return [];
  return [
    allow([
      ...autoscaling('DescribeAutoScalingGroups', 'DescribeAutoScalingInstances', 'DescribeScalingActivities'),
      ...autoscaling('DescribeLaunchConfigurations', 'DescribeTags'),
      ...ec2('DescribeInstanceTypes', 'DescribeLaunchTemplateVersions'),
    ]),
    allow(autoscaling('SetDesiredCapacity', 'TerminateInstanceInAutoScalingGroup'), {
      StringEquals: { [`aws:ResourceTag/${discoveryTag(cluster)}`]: 'owned' },
    }),
  ];
}

export const workerPolicy = (): Policy => policy(allow(PULL_ACTIONS));

/** For the controllers on the control plane: they read the region, and write only what has this cluster's tags. */
export function controlPlanePolicy(scope: Scope): Policy {
  const { kubernetesTag } = scope;
  const taggedNow = { [`aws:RequestTag/${kubernetesTag}`]: 'owned' };
  return policy(
    allow([
      ...ec2('DescribeAvailabilityZones', 'DescribeInstances', 'DescribeInstanceTopology', 'DescribeRegions'),
      ...ec2('DescribeRouteTables', 'DescribeSecurityGroups', 'DescribeSubnets', 'DescribeVpcs'),
      // Creating a load balancer checks these as its caller.
      ...ec2('DescribeAccountAttributes', 'DescribeInternetGateways'),
      ...elb(
        'DescribeListeners',
        'DescribeLoadBalancerAttributes',
        'DescribeLoadBalancerPolicies',
        'DescribeLoadBalancers',
      ),
      ...elb('DescribeTags', 'DescribeTargetGroupAttributes', 'DescribeTargetGroups', 'DescribeTargetHealth'),
    ]),
    allow([...ec2('CreateSecurityGroup'), ...elb('CreateListener', 'CreateLoadBalancer', 'CreateTargetGroup')], {
      StringEquals: taggedNow,
    }),
    allow(ec2('CreateSecurityGroup'), undefined, arn(scope, 'vpc')),
    allow(
      ec2('CreateTags'),
      { StringEquals: { ...taggedNow, 'ec2:CreateAction': 'CreateSecurityGroup' } },
      arn(scope, 'security-group'),
    ),
    allow(elb('AddTags'), { StringEquals: taggedNow, Null: { 'elasticloadbalancing:CreateAction': 'false' } }),
    allow(
      [
        ...ec2('AuthorizeSecurityGroupIngress', 'DeleteSecurityGroup', 'RevokeSecurityGroupIngress'),
        ...elb('AddTags', 'ApplySecurityGroupsToLoadBalancer', 'AttachLoadBalancerToSubnets', 'ConfigureHealthCheck'),
        ...elb('CreateListener', 'CreateLoadBalancerListeners', 'CreateLoadBalancerPolicy', 'DeleteListener'),
        ...elb('DeleteLoadBalancer', 'DeleteLoadBalancerListeners', 'DeleteTargetGroup', 'DeregisterTargets'),
        ...elb('DeregisterInstancesFromLoadBalancer', 'DetachLoadBalancerFromSubnets', 'ModifyListener'),
        ...elb('ModifyLoadBalancerAttributes', 'ModifyTargetGroup', 'ModifyTargetGroupAttributes', 'RegisterTargets'),
        ...elb('RegisterInstancesWithLoadBalancer', 'SetLoadBalancerPoliciesForBackendServer'),
        ...elb('SetLoadBalancerPoliciesOfListener', 'SetSecurityGroups'),
      ],
      { StringEquals: { [`aws:ResourceTag/${kubernetesTag}`]: 'owned' } },
    ),
    allow(['iam:CreateServiceLinkedRole'], {
      StringEquals: { 'iam:AWSServiceName': 'elasticloadbalancing.amazonaws.com' },
    }),
    allow(PULL_ACTIONS),
    ...forStorage(scope),
    ...forAutoscaler(scope),
  );
}
