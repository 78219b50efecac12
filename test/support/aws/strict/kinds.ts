import { type Doc, docs, put } from '../document.ts';
import { type AwsError, error } from '../reply.ts';
import type { Params, QueryService, Request } from '../request.ts';
import type { View } from './layer.ts';

/** One kind of resource: how it is made, listed and missed. */
export interface Kind {
  service: QueryService;
  create: string;
  /** Where the new resource is in the create's result; empty if it is the result itself. */
  made: string;
  /** The field that identifies it, in that result and in listings. */
  id: string;
  list: string;
  /** Where its records are in that listing. */
  path: string;
  /** The create's parameter that gives it a name, and the parameters that refer to it by that name. */
  name?: { param: string; usedIn: RegExp };
  /** The error for naming an unknown one, by the action or else the service that is asked. */
  missing: Record<string, (id: string) => AwsError>;
}

const notFound =
  (code: string, noun: string, status = 400) =>
  (id: string): AwsError =>
    error(code, `The ${noun} '${id}' does not exist`, status);

const inRoutes = (code: string): Kind['missing'] => ({
  CreateRoute: notFound(code, 'gateway ID'),
  ReplaceRoute: notFound(code, 'gateway ID'),
});

function ec2(noun: string, code: string, more: Partial<Kind> = {}): Kind {
  const field = noun.replace(/^./, (first) => first.toLowerCase());
  return {
    service: 'ec2',
    create: `Create${noun}`,
    made: field,
    id: `${field}Id`,
    list: `Describe${noun}s`,
    path: `${field}Set.item`,
    ...more,
    missing: { ec2: notFound(code, `${field} ID`), ...more.missing },
  };
}

const named = (service: QueryService, noun: string, id: string, missing: Kind['missing']): Kind => ({
  service,
  create: `Create${noun}`,
  made: service === 'iam' ? noun : `${noun}s.member`,
  id,
  list: `${service === 'iam' ? 'List' : 'Describe'}${noun}s`,
  path: `${noun}s.member`,
  missing,
});

export const VPC = ec2('Vpc', 'InvalidVpcID.NotFound');
export const SUBNET = ec2('Subnet', 'InvalidSubnetID.NotFound', {
  missing: { elbv2: notFound('SubnetNotFound', 'subnet ID'), elb: notFound('SubnetNotFound', 'subnet ID') },
});
export const NAT = ec2('NatGateway', 'NatGatewayNotFound', { missing: inRoutes('InvalidNatGatewayID.NotFound') });
export const EGRESS_GATEWAY = ec2('EgressOnlyInternetGateway', 'InvalidGatewayID.NotFound');
export const ROUTE_TABLE = ec2('RouteTable', 'InvalidRouteTableID.NotFound');
export const VOLUME = ec2('Volume', 'InvalidVolume.NotFound', { made: '' });
export const INSTANCE = ec2('Instance', 'InvalidInstanceID.NotFound', {
  create: 'RunInstances',
  made: 'instancesSet.item',
  path: 'reservationSet.item.instancesSet.item',
  missing: { elbv2: notFound('InvalidTarget', 'target') },
});
export const TEMPLATE = ec2('LaunchTemplate', 'InvalidLaunchTemplateId.NotFound', {
  path: 'launchTemplates.item',
  name: { param: 'LaunchTemplateName', usedIn: /LaunchTemplateName/ },
  missing: {
    ec2: (id) =>
      notFound(
        id.startsWith('lt-') ? 'InvalidLaunchTemplateId.NotFound' : 'InvalidLaunchTemplateName.NotFoundException',
        'launch template',
      )(id),
  },
});
export const BALANCER: Kind = {
  ...named('elbv2', 'LoadBalancer', 'LoadBalancerArn', { elbv2: notFound('LoadBalancerNotFound', 'load balancer') }),
  name: { param: 'Name', usedIn: /^Names\./ },
};
export const TARGET_GROUP: Kind = {
  ...named('elbv2', 'TargetGroup', 'TargetGroupArn', { elbv2: notFound('TargetGroupNotFound', 'target group') }),
  name: { param: 'Name', usedIn: /^Names\./ },
};
export const LISTENER = named('elbv2', 'Listener', 'ListenerArn', { elbv2: notFound('ListenerNotFound', 'listener') });
export const GROUP: Kind = {
  ...named('autoscaling', 'AutoScalingGroup', 'AutoScalingGroupName', {
    autoscaling: (name) =>
      error('ValidationError', `AutoScalingGroup name not found - AutoScalingGroup '${name}' not found`),
  }),
  name: { param: 'AutoScalingGroupName', usedIn: /^AutoScalingGroupName$|\.ResourceId$/ },
};
export const PROFILE: Kind = {
  ...named('iam', 'InstanceProfile', 'Arn', {
    iam: notFound('NoSuchEntity', 'instance profile', 404),
    ec2: (name) =>
      error(
        'InvalidParameterValue',
        `Value (${name}) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name`,
      ),
    autoscaling: (name) =>
      error(
        'ValidationError',
        `You must use a valid fully-formed launch template. Value (${name}) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name`,
      ),
  }),
  name: { param: 'InstanceProfileName', usedIn: /^InstanceProfileName$|^IamInstanceProfile\.Name$/ },
};

export const KINDS: Kind[] = [
  VPC,
  SUBNET,
  NAT,
  EGRESS_GATEWAY,
  ROUTE_TABLE,
  VOLUME,
  INSTANCE,
  TEMPLATE,
  BALANCER,
  TARGET_GROUP,
  LISTENER,
  GROUP,
  PROFILE,
  ec2('InternetGateway', 'InvalidInternetGatewayID.NotFound', { missing: inRoutes('InvalidGatewayID.NotFound') }),
  ec2('NetworkInterface', 'InvalidNetworkInterfaceID.NotFound'),
  ec2('Snapshot', 'InvalidSnapshot.NotFound', { made: '' }),
  ec2('Allocation', 'InvalidAllocationID.NotFound', {
    create: 'AllocateAddress',
    made: '',
    list: 'DescribeAddresses',
    path: 'addressesSet.item',
  }),
  ec2('SecurityGroup', 'InvalidGroup.NotFound', {
    made: '',
    id: 'groupId',
    path: 'securityGroupInfo.item',
    missing: {
      elbv2: notFound('InvalidSecurityGroup', 'security group'),
      elb: notFound('InvalidSecurityGroup', 'security group'),
    },
  }),
  ec2('KeyPair', 'InvalidKeyPair.NotFound', {
    create: 'ImportKeyPair',
    made: '',
    path: 'keySet.item',
    name: { param: 'KeyName', usedIn: /^KeyName/ },
  }),
  {
    ...named('iam', 'Role', 'Arn', { iam: notFound('NoSuchEntity', 'role', 404) }),
    name: { param: 'RoleName', usedIn: /^RoleName$/ },
  },
];

export const creates = (kind: Kind, request: Request): boolean => request.name === `${kind.service}:${kind.create}`;
export const lists = (kind: Kind, request: Request): boolean => request.name === `${kind.service}:${kind.list}`;
export const madeIn = (kind: Kind, result: Doc): Doc[] => (kind.made ? docs(result, kind.made) : [result]);

export const listAll = (view: View, kind: Kind, params?: Params): Promise<Doc[]> =>
  view.list(kind.service, kind.list, kind.path, params);

/** Keeps some of the records in a listing's result. A reservation goes with its last instance. */
export function keepRecords(result: Doc, path: string, keep: (record: Doc) => boolean): void {
  const [outer = '', inner] = path.split(/(?<=\.item)\./);
  const records = docs(result, outer);
  if (!inner) return put(result, outer, records.filter(keep));
  for (const record of records) keepRecords(record, inner, keep);
  put(
    result,
    outer,
    records.filter((record) => docs(record, inner).length > 0),
  );
}
