import type { Faults } from '../../contract/account.ts';
import { type AwsError, error } from './reply.ts';
import type { Request } from './request.ts';

type Reason = NonNullable<Faults['refuse']>['as'];

/** By action, else by service. */
const QUOTA_CODES: Record<string, string> = {
  'ec2:CreateVpc': 'VpcLimitExceeded',
  'ec2:CreateSubnet': 'SubnetLimitExceeded',
  'ec2:AllocateAddress': 'AddressLimitExceeded',
  'ec2:CreateInternetGateway': 'InternetGatewayLimitExceeded',
  'ec2:CreateNatGateway': 'NatGatewayLimitExceeded',
  'ec2:CreateRouteTable': 'RouteTableLimitExceeded',
  'ec2:CreateRoute': 'RouteLimitExceeded',
  'ec2:CreateSecurityGroup': 'SecurityGroupLimitExceeded',
  'ec2:AuthorizeSecurityGroupIngress': 'RulesPerSecurityGroupLimitExceeded',
  'ec2:RunInstances': 'VcpuLimitExceeded',
  'ec2:CreateVolume': 'VolumeLimitExceeded',
  'elbv2:CreateTargetGroup': 'TooManyTargetGroups',
  'elbv2:CreateListener': 'TooManyListeners',
  'elbv2:RegisterTargets': 'TooManyTargets',
  ec2: 'ResourceLimitExceeded',
  elb: 'TooManyLoadBalancers',
  elbv2: 'TooManyLoadBalancers',
  s3: 'TooManyBuckets',
  ssm: 'ParameterLimitExceeded',
  route53: 'LimitsExceeded',
};

/** The error that the request's own service gives for a reason. */
export function refusal({ service, name }: Request, reason: Reason): AwsError {
  switch (reason) {
    case 'throttled':
      if (service === 's3') return error('SlowDown', 'Please reduce your request rate.', 503);
      if (service === 'ec2') return error('RequestLimitExceeded', 'Request limit exceeded.', 503);
      return error(service === 'ssm' ? 'ThrottlingException' : 'Throttling', 'Rate exceeded');
    case 'unavailable':
      return error(service === 'ec2' ? 'Unavailable' : 'ServiceUnavailable', 'The service is unavailable.', 503);
    case 'quota': {
      const code = QUOTA_CODES[name] ?? QUOTA_CODES[service] ?? 'LimitExceeded';
      return error(code, 'The maximum number of these resources has been reached.', service === 'iam' ? 409 : 400);
    }
    case 'forbidden': {
      const message = `User: testing is not authorized to perform: ${name.replace(/^elb(v2)?/, 'elasticloadbalancing')}`;
      if (service === 'ssm') return error('AccessDeniedException', message);
      return error(service === 'ec2' ? 'UnauthorizedOperation' : 'AccessDenied', message, 403);
    }
  }
}
