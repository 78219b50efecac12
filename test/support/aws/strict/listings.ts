/** How one API action pages. */
export interface Listing {
  /** Where the items are in the result. */
  path: string;
  sizeParam: string;
  tokenParam: string;
  tokenField: string;
  min: number;
  max: number;
  /** The page size when the caller names none. */
  usual: number;
  /** Parameters that name the items, which makes the reply a single page. */
  naming?: RegExp;
}

const ALL = Number.POSITIVE_INFINITY;
const NEXT_TOKEN = { sizeParam: 'MaxResults', tokenParam: 'NextToken', tokenField: 'NextToken', min: 1 };

const ec2 = (set: string, max = 1000, more: Partial<Listing> = {}): Listing => ({
  ...NEXT_TOKEN,
  path: `${set}.item`,
  tokenField: 'nextToken',
  min: 5,
  max,
  usual: ALL,
  naming: /^\w+Id\.\d+$/,
  ...more,
});
const elb = (set: string): Listing => ({
  path: `${set}.member`,
  sizeParam: 'PageSize',
  tokenParam: 'Marker',
  tokenField: 'NextMarker',
  min: 1,
  max: 400,
  usual: 400,
  naming: /(Names|Arns)\.member/,
});
const iam = (set: string): Listing => ({
  path: `${set}.member`,
  sizeParam: 'MaxItems',
  tokenParam: 'Marker',
  tokenField: 'Marker',
  min: 1,
  max: 1000,
  usual: 100,
});
const scaling = (set: string, max = 100): Listing => ({
  ...NEXT_TOKEN,
  path: `${set}.member`,
  sizeParam: 'MaxRecords',
  max,
  usual: 50,
});
const ssm = (max: number): Listing => ({ ...NEXT_TOKEN, path: 'Parameters', max, usual: 10 });
const TEMPLATES = { min: 1, usual: 200, naming: undefined };

export const LISTINGS: Record<string, Listing> = {
  'ec2:DescribeVpcs': ec2('vpcSet'),
  'ec2:DescribeSubnets': ec2('subnetSet'),
  'ec2:DescribeInternetGateways': ec2('internetGatewaySet'),
  'ec2:DescribeEgressOnlyInternetGateways': ec2('egressOnlyInternetGatewaySet', 255),
  'ec2:DescribeNatGateways': ec2('natGatewaySet'),
  'ec2:DescribeRouteTables': ec2('routeTableSet', 100),
  'ec2:DescribeSecurityGroups': ec2('securityGroupInfo'),
  'ec2:DescribeSecurityGroupRules': ec2('securityGroupRuleSet'),
  'ec2:DescribeInstances': ec2('reservationSet'),
  'ec2:DescribeInstanceStatus': ec2('instanceStatusSet'),
  'ec2:DescribeVolumes': ec2('volumeSet', ALL),
  'ec2:DescribeSnapshots': ec2('snapshotSet', ALL),
  'ec2:DescribeNetworkInterfaces': ec2('networkInterfaceSet'),
  'ec2:DescribeImages': ec2('imagesSet'),
  'ec2:DescribeInstanceTypes': ec2('instanceTypeSet', 100, { usual: 100 }),
  'ec2:DescribeInstanceTypeOfferings': ec2('instanceTypeOfferingSet', 1000, { usual: 1000 }),
  'ec2:DescribeTags': ec2('tagSet'),
  'ec2:DescribeLaunchTemplates': ec2('launchTemplates', 200, TEMPLATES),
  'ec2:DescribeLaunchTemplateVersions': ec2('launchTemplateVersionSet', 200, TEMPLATES),
  'elb:DescribeLoadBalancers': elb('LoadBalancerDescriptions'),
  'elbv2:DescribeLoadBalancers': elb('LoadBalancers'),
  'elbv2:DescribeTargetGroups': elb('TargetGroups'),
  'elbv2:DescribeListeners': elb('Listeners'),
  'autoscaling:DescribeAutoScalingGroups': scaling('AutoScalingGroups'),
  'autoscaling:DescribeAutoScalingInstances': scaling('AutoScalingInstances', 50),
  'autoscaling:DescribeScalingActivities': scaling('Activities'),
  'autoscaling:DescribeTags': scaling('Tags'),
  'iam:ListRoles': iam('Roles'),
  'iam:ListRoleTags': iam('Tags'),
  'iam:ListRolePolicies': iam('PolicyNames'),
  'iam:ListAttachedRolePolicies': iam('AttachedPolicies'),
  'iam:ListPolicies': iam('Policies'),
  'iam:ListInstanceProfiles': iam('InstanceProfiles'),
  'iam:ListInstanceProfilesForRole': iam('InstanceProfiles'),
  'ssm:GetParametersByPath': ssm(10),
  'ssm:GetParameterHistory': ssm(50),
  'ssm:DescribeParameters': ssm(50),
};
