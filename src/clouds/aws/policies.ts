// What machines may do. Workers need nothing; no machine can read the record or the secrets.
import type { Scope } from './scope.ts';

export interface Policy {
  Version: '2012-10-17';
  Statement: object[];
}

const policy = (...Statement: object[]): Policy => ({ Version: '2012-10-17', Statement });
const ec2 = (...actions: string[]): string[] => actions.map((action) => `ec2:${action}`);
const elb = (...actions: string[]): string[] => actions.map((action) => `elasticloadbalancing:${action}`);

export function trustPolicy({ aws }: Scope): Policy {
  const Service = aws.partition === 'aws-cn' ? 'ec2.amazonaws.com.cn' : 'ec2.amazonaws.com';
  return policy({ Effect: 'Allow', Principal: { Service }, Action: 'sts:AssumeRole' });
}

/** For the cloud controller manager: it reads the region, and writes only what has this cluster's tag. */
export function controlPlanePolicy({ aws, kubernetesTag }: Scope): Policy {
  const allow = (Action: string[], Condition?: object, Resource = '*'): object => ({
    Effect: 'Allow',
    Action,
    Resource,
    Condition,
  });
  const arn = (resource: string): string => `arn:${aws.partition}:ec2:${aws.region}:*:${resource}/*`;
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
    allow(ec2('CreateSecurityGroup'), undefined, arn('vpc')),
    allow(
      ec2('CreateTags'),
      { StringEquals: { ...taggedNow, 'ec2:CreateAction': 'CreateSecurityGroup' } },
      arn('security-group'),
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
  );
}
