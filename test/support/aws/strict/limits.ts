import { type AwsError, error } from '../reply.ts';
import { type Request, values } from '../request.ts';
import { guard } from './layer.ts';

interface Limit {
  /** Matches `service:Action`. */
  call: RegExp;
  key: RegExp;
  max: number;
  /** Characters, unless this says otherwise. */
  size?: (value: string) => number;
  code?: string;
}

const decodedBytes = (value: string): number => Buffer.from(value, 'base64').length;
const TAG = String.raw`(^|\.)Tags?\.(member\.)?\d+`;

const LIMITS: Limit[] = [
  { call: /^ec2:RunInstances/, key: /^UserData$/, max: 16_384, size: decodedBytes },
  {
    call: /^ec2:CreateLaunchTemplate/,
    key: /UserData$/,
    max: 16_384,
    size: decodedBytes,
    code: 'InvalidUserData.Malformed',
  },
  { call: /^ec2:CreateLaunchTemplate/, key: /^(ClientToken|LaunchTemplateName)$/, max: 128 },
  { call: /^ec2:(?!CreateLaunchTemplate)/, key: /^ClientToken$/, max: 64 },
  { call: /^ec2:CreateSecurityGroup/, key: /^Group(Name|Description)$/, max: 255 },
  { call: /^elb(v2)?:Create(LoadBalancer|TargetGroup)$/, key: /^(LoadBalancer)?Name$/, max: 32 },
  { call: /^autoscaling:/, key: /^AutoScalingGroupName$/, max: 255 },
  { call: /^iam:/, key: /^RoleName$/, max: 64 },
  { call: /^iam:/, key: /^(InstanceProfileName|PolicyName)$/, max: 128 },
  { call: /^iam:/, key: /^Path$/, max: 512 },
  { call: /^sts:/, key: /^RoleSessionName$/, max: 64 },
  { call: /./, key: new RegExp(`${TAG}\\.Key$`), max: 128 },
  { call: /./, key: new RegExp(`${TAG}\\.Value$`), max: 256 },
];

/** The most items that a list parameter takes. */
const LIST_LIMITS: Limit[] = [
  { call: /^elb(v2)?:DescribeTags$/, key: /^(ResourceArns|LoadBalancerNames)\./, max: 20 },
  { call: /^ssm:(Delete|Get)Parameters$/, key: /^Names\./, max: 10 },
  { call: /^ec2:Describe/, key: /^Filter\.\d+\.Value\./, max: 200, code: 'FilterLimitExceeded' },
];

const INVALID: Record<string, string> = { ec2: 'InvalidParameterValue', ssm: 'ValidationException' };

/** The service's own error for a bad value. */
export const invalid = (request: Request, message: string, code?: string): AwsError =>
  error(code ?? INVALID[request.service] ?? 'ValidationError', message);

function oversized(request: Request): AwsError | undefined {
  for (const { call, key, max, size = (value: string) => value.length, code } of LIMITS) {
    if (!call.test(request.name)) continue;
    const over = Object.entries(request.params).find(([name, value]) => key.test(name) && size(value) > max);
    if (over) return invalid(request, `Value at '${over[0]}' must have length less than or equal to ${max}`, code);
  }
  const long = LIST_LIMITS.find(({ call, key, max }) => call.test(request.name) && values(request, key).length > max);
  return long && invalid(request, `No more than ${long.max} items can be named at a time`, long.code);
}

function badParameter(request: Request): AwsError | undefined {
  if (request.name !== 'ssm:PutParameter') return undefined;
  const { Value = '', Tier = 'Standard' } = request.params;
  const max = Tier === 'Standard' ? 4096 : 8192;
  if (Buffer.byteLength(Value) <= max) return undefined;
  return invalid(request, `${Tier} tier parameters support a maximum parameter value of ${max} characters.`);
}

function badBalancerName(request: Request): AwsError | undefined {
  if (!/^elbv2:Create(LoadBalancer|TargetGroup)$/.test(request.name)) return undefined;
  const { Name = '' } = request.params;
  const reserved = request.action === 'CreateLoadBalancer' && Name.startsWith('internal-');
  if (!reserved && /^(?!-)[a-z0-9-]+(?<!-)$/i.test(Name)) return undefined;
  return invalid(request, `The name '${Name}' is not valid`);
}

export const limits = guard((request) => oversized(request) ?? badParameter(request) ?? badBalancerName(request));
