import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { openAwsAccount, UBUNTU_IMAGE } from '../support/aws/account.ts';
import { awsClients } from '../support/aws/clients.ts';

const MACHINE = { ImageId: UBUNTU_IMAGE, InstanceType: 't3.small', MinCount: 1, MaxCount: 1 } as const;

async function open(options?: { strict: boolean }) {
  const account = await openAwsAccount(options);
  onTestFinished(() => account.close());
  return { account, ...awsClients(account.env.AWS_ENDPOINT_URL) };
}

/** The error's code on the wire, or `ok`. */
const outcome = (call: Promise<unknown>) =>
  call.then(
    () => 'ok',
    (error) => error.Error?.Code ?? error.Code ?? error.code ?? error.name,
  );

describe('accounts', () => {
  test('are independent, and log only what comes through the front', async () => {
    const [a, b] = await Promise.all([open(), open()]);
    const before = await b.account.inventory();
    const { Vpc } = await a.ec2.createVpc({ CidrBlock: '10.0.0.0/16' });
    await a.account.direct.ssm.putParameter({ Name: '/p', Value: 'v', Type: 'String' });
    await a.account.direct.iam.createInstanceProfile({ InstanceProfileName: 'p' });
    await a.account.direct.route53.createHostedZone({ Name: 'example.test', CallerReference: 'a' });
    const after = await a.account.inventory();
    expect(after.vpcs).toHaveProperty([Vpc.VpcId]);
    expect(Object.keys(after.ssm_parameters)).toEqual(['/p']);
    expect(Object.keys(after.route53_zones)).toHaveLength(1);
    expect(await b.account.inventory()).toEqual(before);
    expect((await b.sts.getCallerIdentity({})).Account).toBe(b.account.id);
    expect(a.account.calls).toEqual([
      { service: 'ec2', action: 'CreateVpc', write: true, status: 200, request: 'CidrBlock=10.0.0.0/16' },
    ]);
  });

  test('log requests with base64 and gzip undone at any depth', async () => {
    const { account, ec2 } = await open();
    const inner = Buffer.from('a very secret value').toString('base64');
    await ec2.runInstances({ ...MACHINE, UserData: gzipSync(`content: ${inner}`).toString('base64') });
    expect(account.calls[0].request).toContain('UserData=content: a very secret value');
  });
});

describe.each([true, false])('faults with strict %s', (strict) => {
  test.each([
    ['before', ['/1']],
    ['after', ['/1', '/2']],
  ] as const)('a write struck %s silences the account', async (mode, stored) => {
    const { account, ssm } = await open({ strict });
    const put = (Name: string) => outcome(ssm.putParameter({ Name, Value: 'v', Type: 'String' }));
    account.setFaults({ write: { nth: 2, mode } });
    await put('/1');
    await ssm.getParameter({ Name: '/1' });
    const second = put('/2');
    expect((await account.struck()).request).toContain('Name=/2');
    const third = put('/3');
    await vi.waitFor(() => expect(account.calls).toHaveLength(4), 30_000);
    expect(Object.keys((await account.inventory()).ssm_parameters)).toEqual(stored);
    account.setFaults({});
    expect([await second, await third, await put('/4')]).toEqual(['ECONNRESET', 'ECONNRESET', 'ok']);
    expect(account.calls.map((call) => call.status)).toEqual([200, 200, 0, 0, 200]);
  });

  test('a lost reply hides a performed write of one action', async () => {
    const { account, ec2 } = await open({ strict });
    account.setFaults({ write: { nth: 1, action: 'AllocateAddress', mode: 'lost-reply' } });
    await ec2.createInternetGateway({});
    expect(await outcome(ec2.allocateAddress({}))).toBe('ECONNRESET');
    expect((await ec2.describeAddresses({})).Addresses).toHaveLength(1);
    expect((await account.struck()).action).toBe('AllocateAddress');
  });
});

describe('refusals', () => {
  test.each([
    ['forbidden', ['UnauthorizedOperation', 'AccessDenied', 'AccessDeniedException', 'AccessDenied']],
    ['throttled', ['RequestLimitExceeded', 'Throttling', 'ThrottlingException', 'Throttling']],
    ['unavailable', ['Unavailable', 'ServiceUnavailable', 'ServiceUnavailable', 'ServiceUnavailable']],
    ['quota', ['AddressLimitExceeded', 'LimitExceeded', 'ParameterLimitExceeded', 'LimitsExceeded']],
  ] as const)('%s has the shape of each protocol', async (as, codes) => {
    const { account, ec2, iam, ssm, route53 } = await open();
    account.setFaults({ refuse: { when: (call) => call.write, as } });
    const calls = [
      ec2.allocateAddress({}),
      iam.createInstanceProfile({ InstanceProfileName: 'p' }),
      ssm.putParameter({ Name: '/p', Value: 'v', Type: 'String' }),
      route53.createHostedZone({ Name: 'example.test', CallerReference: 'a' }),
    ];
    expect(await Promise.all(calls.map(outcome))).toEqual(codes);
    expect((await ec2.describeAddresses({})).Addresses).toEqual([]);
  });

  test('refuseWith gives any error until it is lifted', async () => {
    const { account, ec2 } = await open();
    const lift = account.refuseWith((call) => call.write, { status: 400, code: 'Odd', message: 'a < b' });
    await expect(ec2.allocateAddress({})).rejects.toMatchObject({ name: 'Odd', message: 'a < b' });
    lift();
    expect(await outcome(ec2.allocateAddress({}))).toBe('ok');
  });

  test('throttling repeats with its seed', async () => {
    const { account, sts } = await open();
    const run = async (seed: number) => {
      account.setFaults({ throttle: { share: 0.5, seed } });
      const outcomes = [];
      while (outcomes.length < 12) outcomes.push(await outcome(sts.getCallerIdentity({})));
      return outcomes;
    };
    const first = await run(1);
    expect(new Set(first)).toEqual(new Set(['ok', 'Throttling']));
    expect(await run(1)).toEqual(first);
    expect(await run(2)).not.toEqual(first);
  });

  test('latency holds a reply back while later calls pass', async () => {
    const { account, sts } = await open();
    account.setFaults({ latencyMs: 600_000 });
    void outcome(sts.getCallerIdentity({}));
    await vi.waitFor(() => expect(account.calls).toHaveLength(1), 30_000);
    account.setFaults({ latencyMs: 1 });
    await sts.getCallerIdentity({});
    expect(account.calls.map((call) => call.status)).toEqual([0, 200]);
  });
});

const LONG = 600_000;
const TRUST = (Condition?: object) =>
  JSON.stringify({
    Version: '2012-10-17',
    Statement: [{ Effect: 'Allow', Principal: { AWS: '*' }, Action: 'sts:AssumeRole', Condition }],
  });

/** An account with a VPC, a subnet and a security group, and short ways to fill them. */
async function withNetwork() {
  const lab = await open();
  const { ec2, elbv2, autoscaling } = lab;
  const { VpcId } = (await ec2.createVpc({ CidrBlock: '10.0.0.0/16' })).Vpc;
  const { SubnetId } = (await ec2.createSubnet({ VpcId, CidrBlock: '10.0.0.0/24' })).Subnet;
  const { GroupId } = await ec2.createSecurityGroup({ VpcId, GroupName: 'g', Description: 'g' });
  const make = {
    async nat() {
      const { AllocationId } = await ec2.allocateAddress({});
      return { AllocationId, ...(await ec2.createNatGateway({ SubnetId, AllocationId })).NatGateway };
    },
    balancer: async (Name = 'b', more = {}) =>
      (
        await elbv2.createLoadBalancer({
          Name,
          Type: 'network',
          Subnets: [SubnetId],
          SecurityGroups: [GroupId],
          ...more,
        })
      ).LoadBalancers[0],
    targets: async (Name = 't', Port = 80) =>
      (await elbv2.createTargetGroup({ Name, Protocol: 'TCP', Port, VpcId })).TargetGroups[0].TargetGroupArn,
    listener: async (LoadBalancerArn: string, TargetGroupArn: string, Port = 80) =>
      (
        await elbv2.createListener({
          LoadBalancerArn,
          Port,
          Protocol: 'TCP',
          DefaultActions: [{ Type: 'forward', TargetGroupArn }],
        })
      ).Listeners[0].ListenerArn,
    classic: (LoadBalancerName = 'c') =>
      lab.elb.createLoadBalancer({
        LoadBalancerName,
        Subnets: [SubnetId],
        SecurityGroups: [GroupId],
        Listeners: [{ Protocol: 'TCP', LoadBalancerPort: 80, InstancePort: 80 }],
      }),
    template: (LaunchTemplateName = 'template', more = {}) =>
      ec2.createLaunchTemplate({
        LaunchTemplateName,
        LaunchTemplateData: { ImageId: UBUNTU_IMAGE, InstanceType: 't3.small', SecurityGroupIds: [GroupId], ...more },
      }),
    group: (AutoScalingGroupName = 'pool') =>
      autoscaling.createAutoScalingGroup({
        AutoScalingGroupName,
        MinSize: 0,
        MaxSize: 2,
        DesiredCapacity: 1,
        VPCZoneIdentifier: SubnetId,
        LaunchTemplate: { LaunchTemplateName: 'template', Version: '$Latest' },
      }),
    instance: async (more = {}) => (await ec2.runInstances({ ...MACHINE, SubnetId, ...more })).Instances[0],
  };
  const deleteBoth = async () => [
    await outcome(ec2.deleteSubnet({ SubnetId })),
    await outcome(ec2.deleteSecurityGroup({ GroupId })),
  ];
  return { ...lab, VpcId, SubnetId, GroupId, make, deleteBoth };
}
const BOTH_IN_USE = ['DependencyViolation', 'DependencyViolation'];

describe('client tokens', () => {
  const ClientToken = 'token';

  test('return the same resource, and refuse other parameters', async () => {
    const { account, ec2, VpcId, SubnetId } = await withNetwork();
    const { AllocationId } = await ec2.allocateAddress({});
    const template = { ClientToken, LaunchTemplateName: 'template', LaunchTemplateData: { ImageId: UBUNTU_IMAGE } };
    const creates = [
      async (more) => (await ec2.runInstances({ ...MACHINE, ClientToken, ...more })).Instances[0].InstanceId,
      async (more) =>
        (await ec2.createNatGateway({ SubnetId, AllocationId, ClientToken, ...more })).NatGateway.NatGatewayId,
      async (more) => (await ec2.createRouteTable({ VpcId, ClientToken, ...more })).RouteTable.RouteTableId,
      async (more) => (await ec2.createLaunchTemplate({ ...template, ...more })).LaunchTemplate.LaunchTemplateId,
      async (more) =>
        (await ec2.createLaunchTemplateVersion({ ...template, ...more })).LaunchTemplateVersion.VersionNumber,
      async (more) =>
        (await ec2.createVolume({ Size: 1, AvailabilityZone: 'us-east-1a', ClientToken, ...more })).VolumeId,
      async (more) =>
        (await ec2.createEgressOnlyInternetGateway({ VpcId, ClientToken, ...more })).EgressOnlyInternetGateway
          .EgressOnlyInternetGatewayId,
    ];
    const ids = [];
    for (const create of creates) ids.push(await create({}));
    expect(ids).not.toContain(undefined);
    const before = await account.inventory();
    for (const [at, create] of creates.entries()) {
      expect(await create({})).toBe(ids[at]);
      expect(await outcome(create({ DryRun: false }))).toBe('IdempotentParameterMismatch');
    }
    expect(await account.inventory()).toEqual(before);
  });

  test('replay what has since been deleted', async () => {
    const { ec2, make, SubnetId } = await withNetwork();
    const { InstanceId } = await make.instance({ ClientToken });
    await ec2.terminateInstances({ InstanceIds: [InstanceId] });
    expect(await make.instance({ ClientToken })).toMatchObject({ InstanceId, State: { Name: 'terminated' } });
    const nat = { SubnetId, AllocationId: (await ec2.allocateAddress({})).AllocationId, ClientToken };
    const { NatGatewayId } = (await ec2.createNatGateway(nat)).NatGateway;
    await ec2.deleteNatGateway({ NatGatewayId });
    expect((await ec2.createNatGateway(nat)).NatGateway).toMatchObject({ NatGatewayId, State: 'deleted' });
  });
});

test('a name is taken once', async () => {
  const { make } = await withNetwork();
  await make.template();
  await make.group();
  expect(await outcome(make.group())).toBe('AlreadyExists');
  const { LoadBalancerArn } = await make.balancer();
  expect((await make.balancer()).LoadBalancerArn).toBe(LoadBalancerArn);
  expect(await outcome(make.balancer('b', { Scheme: 'internal' }))).toBe('DuplicateLoadBalancerName');
  const targets = await make.targets();
  expect(await make.targets()).toBe(targets);
  expect(await outcome(make.targets('t', 81))).toBe('DuplicateTargetGroupName');
  const listener = await make.listener(LoadBalancerArn, targets);
  expect(await make.listener(LoadBalancerArn, targets)).toBe(listener);
  expect(await outcome(make.listener(LoadBalancerArn, await make.targets('other')))).toBe('DuplicateListener');
});

describe('deletes out of order', () => {
  test('balancers hold their subnet and group, and a group holds its VPC', async () => {
    const { ec2, elb, elbv2, make, deleteBoth, VpcId, SubnetId, GroupId } = await withNetwork();
    const { LoadBalancerArn } = await make.balancer();
    expect(await deleteBoth()).toEqual(BOTH_IN_USE);
    await elbv2.deleteLoadBalancer({ LoadBalancerArn });
    await make.classic();
    expect(await deleteBoth()).toEqual(BOTH_IN_USE);
    await elb.deleteLoadBalancer({ LoadBalancerName: 'c' });
    await ec2.deleteSubnet({ SubnetId });
    expect(await outcome(ec2.deleteVpc({ VpcId }))).toBe('DependencyViolation');
    await ec2.deleteSecurityGroup({ GroupId });
    await ec2.deleteVpc({ VpcId });
  });

  test('a NAT gateway holds its address, subnet and gateway until it is fully gone', async () => {
    const { account, ec2, make, VpcId, SubnetId } = await withNetwork();
    const { InternetGatewayId } = (await ec2.createInternetGateway({})).InternetGateway;
    await ec2.attachInternetGateway({ InternetGatewayId, VpcId });
    const { NatGatewayId, AllocationId } = await make.nat();
    const attempts = async () => [
      await outcome(ec2.releaseAddress({ AllocationId })),
      await outcome(ec2.detachInternetGateway({ InternetGatewayId, VpcId })),
      await outcome(ec2.deleteSubnet({ SubnetId })),
    ];
    expect(await attempts()).toEqual(['AuthFailure', ...BOTH_IN_USE]);
    account.setFaults({ slowMs: LONG });
    await ec2.deleteNatGateway({ NatGatewayId });
    expect((await ec2.describeNatGateways({})).NatGateways[0].State).toBe('deleting');
    expect(await attempts()).toEqual(['AuthFailure', ...BOTH_IN_USE]);
    account.setFaults({});
    expect(await attempts()).toEqual(['ok', 'ok', 'ok']);
  });

  test('instances outlive their launch template', async () => {
    const { ec2, make, SubnetId } = await withNetwork();
    await make.template();
    await make.group();
    await ec2.deleteLaunchTemplate({ LaunchTemplateName: 'template' });
    expect(await outcome(ec2.deleteSubnet({ SubnetId }))).toBe('DependencyViolation');
  });

  test('a scaling group with instances needs force, and holds what they use', async () => {
    const { account, autoscaling, make, deleteBoth } = await withNetwork();
    await make.template();
    await make.group();
    const pool = { AutoScalingGroupName: 'pool' };
    expect(await outcome(autoscaling.deleteAutoScalingGroup(pool))).toBe('ResourceInUse');
    account.setFaults({ slowMs: LONG });
    await autoscaling.deleteAutoScalingGroup({ ...pool, ForceDelete: true });
    expect((await autoscaling.describeAutoScalingGroups({})).AutoScalingGroups).toMatchObject([
      { Status: 'Delete in progress', Instances: [{ LifecycleState: 'Terminating' }] },
    ]);
    expect(await outcome(make.group())).toBe('AlreadyExists');
    expect(await deleteBoth()).toEqual(BOTH_IN_USE);
    account.setFaults({});
    expect((await account.inventory()).auto_scaling_groups).toEqual({});
    expect(await deleteBoth()).toEqual(['ok', 'ok']);
  });
});

test('values pass at their limit and fail one past it', async () => {
  const { ec2, elbv2, iam, ssm, autoscaling, make } = await withNetwork();
  const x = (length: number) => 'x'.repeat(length);
  const data = (length: number) => ({ UserData: Buffer.from(x(length)).toString('base64') });
  const tagged = (Key: string, Value: string) =>
    ec2.allocateAddress({ TagSpecifications: [{ ResourceType: 'elastic-ip', Tags: [{ Key, Value }] }] });
  const arn = await make.targets();
  const limits: [number, string, (size: number) => Promise<unknown>][] = [
    [4096, 'ValidationException', (n) => ssm.putParameter({ Name: `/p${n}`, Value: x(n), Type: 'String' })],
    [16_384, 'InvalidParameterValue', (n) => make.instance(data(n))],
    [16_384, 'InvalidUserData.Malformed', (n) => make.template(`t${n}`, data(n))],
    [32, 'ValidationError', (n) => make.balancer(x(n))],
    [32, 'ValidationError', (n) => make.targets(x(n))],
    [64, 'ValidationError', (n) => iam.createRole({ RoleName: x(n), AssumeRolePolicyDocument: TRUST() })],
    [128, 'InvalidParameterValue', (n) => tagged(x(n), 'v')],
    [256, 'InvalidParameterValue', (n) => tagged('k', x(n))],
    [64, 'InvalidParameterValue', (n) => make.instance({ ClientToken: x(n) })],
    [20, 'ValidationError', (n) => elbv2.describeTags({ ResourceArns: Array(n).fill(arn) })],
    [100, 'InvalidParameterValue', (n) => ec2.describeRouteTables({ MaxResults: n })],
    [-5, 'InvalidParameterValue', (n) => ec2.describeVpcs({ MaxResults: -n })],
    [100, 'ValidationError', (n) => autoscaling.describeAutoScalingGroups({ MaxRecords: n })],
    [10, 'ValidationException', (n) => ssm.getParametersByPath({ Path: '/', MaxResults: n })],
  ];
  for (const [limit, code, call] of limits) {
    expect([await outcome(call(limit)), await outcome(call(limit + 1))], String(call)).toEqual(['ok', code]);
  }
});

test('the listing of instance profiles has no tags', async () => {
  const { iam } = await open();
  const Tags = [{ Key: 'k', Value: 'v' }];
  await iam.createInstanceProfile({ InstanceProfileName: 'p', Tags });
  expect((await iam.listInstanceProfiles({})).InstanceProfiles.map((profile) => profile.Tags)).toEqual([undefined]);
  expect((await iam.getInstanceProfile({ InstanceProfileName: 'p' })).InstanceProfile.Tags).toEqual(Tags);
});

test('AssumeRole needs a role that exists and its external id', async () => {
  const { iam, sts } = await open();
  const AssumeRolePolicyDocument = TRUST({ StringEquals: { 'sts:ExternalId': 'right' } });
  const { Arn } = (await iam.createRole({ RoleName: 'r', Path: '/a/', AssumeRolePolicyDocument })).Role;
  const assume = (RoleArn: string, ExternalId?: string) =>
    outcome(sts.assumeRole({ RoleArn, ExternalId, RoleSessionName: 'test' }));
  expect(await assume(Arn, 'right')).toBe('ok');
  expect([await assume(Arn, 'wrong'), await assume(Arn), await assume(`${Arn}2`, 'right')]).toEqual(
    Array(3).fill('AccessDenied'),
  );
});

describe('pages', () => {
  /** The sizes of a listing's pages. `next` makes the following request's input from a reply. */
  async function pageSizes(list, key: string, next) {
    const sizes = [];
    for (let input = {}; input; ) {
      const reply = await list(input);
      sizes.push(reply[key].length);
      input = Object.values(next(reply))[0] ? next(reply) : undefined;
    }
    return sizes;
  }
  const token = ({ NextToken }) => ({ NextToken });
  const marker = (reply) => ({ Marker: reply.NextMarker ?? (reply.IsTruncated && reply.Marker) });

  test('every service cuts its listings', async () => {
    const { account, ec2, elb, elbv2, iam, ssm, autoscaling, route53, make } = await withNetwork();
    let HostedZoneId: string;
    for (const name of ['template', 'second', 'third']) {
      await make.template(name);
      await make.group(name);
      await make.balancer(name);
      await make.targets(name);
      await make.classic(name);
      await make.nat();
      await iam.createRole({ RoleName: name, AssumeRolePolicyDocument: TRUST() });
      await iam.createInstanceProfile({ InstanceProfileName: name });
      await ssm.putParameter({ Name: `/p/${name}`, Value: 'v', Type: 'String' });
      HostedZoneId = (await route53.createHostedZone({ Name: `${name}.test`, CallerReference: name })).HostedZone.Id;
    }
    const record = { Name: 'a.third.test', Type: 'A', TTL: 1, ResourceRecords: [{ Value: '127.0.0.1' }] } as const;
    await route53.changeResourceRecordSets({
      HostedZoneId,
      ChangeBatch: { Changes: [{ Action: 'CREATE', ResourceRecordSet: record }] },
    });
    account.setFaults({ pageSize: 2 });
    const listings = [
      [(input) => ec2.describeLaunchTemplates(input), 'LaunchTemplates', token],
      [(input) => ec2.describeInstances(input), 'Reservations', token],
      [(input) => ec2.describeNatGateways(input), 'NatGateways', token],
      [(input) => ec2.describeSecurityGroups(input), 'SecurityGroups', token],
      [(input) => autoscaling.describeAutoScalingGroups(input), 'AutoScalingGroups', token],
      [(input) => ssm.getParametersByPath({ Path: '/p', ...input }), 'Parameters', token],
      [(input) => elb.describeLoadBalancers(input), 'LoadBalancerDescriptions', marker],
      [(input) => elbv2.describeLoadBalancers(input), 'LoadBalancers', marker],
      [(input) => elbv2.describeTargetGroups(input), 'TargetGroups', marker],
      [(input) => iam.listRoles(input), 'Roles', marker],
      [(input) => iam.listInstanceProfiles(input), 'InstanceProfiles', marker],
      [(input) => route53.listHostedZones(input), 'HostedZones', marker],
      [
        (input) => route53.listHostedZonesByName(input),
        'HostedZones',
        (reply) => ({ DNSName: reply.NextDNSName, HostedZoneId: reply.NextHostedZoneId }),
      ],
      [
        (input) => route53.listResourceRecordSets({ HostedZoneId, ...input }),
        'ResourceRecordSets',
        (reply) => ({ StartRecordName: reply.NextRecordName, StartRecordType: reply.NextRecordType }),
      ],
    ] as const;
    for (const [list, key, next] of listings) expect(await pageSizes(list, key, next), String(list)).toEqual([2, 1]);
    expect(await outcome(ec2.describeVpcs({ NextToken: 'made-up' }))).toBe('InvalidParameterValue');
  });

  test('the table of listings matches what moto returns', async () => {
    const { account, ec2, make, VpcId } = await withNetwork();
    await make.instance({
      TagSpecifications: [
        {
          ResourceType: 'instance',
          Tags: [
            { Key: 'a', Value: 'b' },
            { Key: 'c', Value: 'd' },
          ],
        },
      ],
    });
    await make.instance();
    for (const _ of [1, 2]) await ec2.createInternetGateway({});
    for (const _ of [1, 2]) await ec2.createEgressOnlyInternetGateway({ VpcId });
    account.setFaults({ pageSize: 1 });
    const InstanceTypes = ['t3.small', 't3.large'] as const;
    const replies = await Promise.all([
      ...[
        'Vpcs',
        'Subnets',
        'InternetGateways',
        'EgressOnlyInternetGateways',
        'RouteTables',
        'SecurityGroupRules',
        'InstanceStatus',
        'Volumes',
        'NetworkInterfaces',
        'Tags',
      ].map((noun) => ec2[`describe${noun}`]({})),
      ec2.describeImages({ Owners: ['099720109477'] }),
      ec2.describeInstanceTypes({ InstanceTypes: [...InstanceTypes] }),
      ec2.describeInstanceTypeOfferings({ Filters: [{ Name: 'instance-type', Values: [...InstanceTypes] }] }),
    ]);
    expect(replies.filter((reply) => !reply.NextToken)).toEqual([]);
  });

  test('nothing is lost to the pages of moto, and text survives unchanged', async () => {
    const { account, ec2, ssm, make } = await withNetwork();
    for (let n = 0; n < 16; n++) await make.template(`template-${n}`);
    for (let n = 0; n < 16; n++) await ssm.putParameter({ Name: `/p/${n}`, Value: 'v', Type: 'String' });
    expect(await pageSizes((input) => ec2.describeLaunchTemplates(input), 'LaunchTemplates', token)).toEqual([16]);
    expect(await pageSizes((input) => ssm.getParametersByPath({ Path: '/p', ...input }), 'Parameters', token)).toEqual([
      10, 6,
    ]);
    const Tags = [{ Key: '007', Value: ` <a> &amp; "é" '` }];
    await ec2.createVpc({ CidrBlock: '10.1.0.0/16', TagSpecifications: [{ ResourceType: 'vpc', Tags }] });
    account.setFaults({ staleMs: LONG });
    expect((await ec2.describeVpcs({})).Vpcs.at(-1).Tags).toEqual(Tags);
  });
});

describe('stale reads', () => {
  test('hide new resources from listings and from calls that name them', async () => {
    const { account, ec2, elbv2, iam, autoscaling, make, VpcId, GroupId } = await withNetwork();
    await make.template();
    account.setFaults({ staleMs: LONG });
    const { SubnetId } = (await ec2.createSubnet({ VpcId, CidrBlock: '10.0.1.0/24' })).Subnet;
    const { AllocationId } = await ec2.allocateAddress({});
    const { InstanceId } = await make.instance();
    const TargetGroupArn = await make.targets();
    await make.group();
    const role = { RoleName: 'r', AssumeRolePolicyDocument: TRUST() };
    await iam.createRole(role);
    const counts = async () => [
      (await ec2.describeSubnets({ Filters: [{ Name: 'subnet-id', Values: [SubnetId] }] })).Subnets.length,
      (await ec2.describeAddresses({})).Addresses.length,
      (await ec2.describeInstances({ Filters: [{ Name: 'instance-id', Values: [InstanceId] }] })).Reservations.length,
      (await elbv2.describeTargetGroups({})).TargetGroups.length,
      (await autoscaling.describeAutoScalingGroups({ AutoScalingGroupNames: ['pool'] })).AutoScalingGroups.length,
      (await iam.listRoles({})).Roles.length,
    ];
    const uses = async () => [
      await outcome(ec2.createTags({ Resources: [SubnetId], Tags: [{ Key: 'k', Value: 'v' }] })),
      await outcome(make.balancer('b', { Subnets: [SubnetId], SecurityGroups: [GroupId] })),
      await outcome(ec2.releaseAddress({ AllocationId })),
      await outcome(ec2.describeInstances({ InstanceIds: [InstanceId] })),
      await outcome(elbv2.describeTags({ ResourceArns: [TargetGroupArn] })),
      await outcome(autoscaling.updateAutoScalingGroup({ AutoScalingGroupName: 'pool', MaxSize: 3 })),
      await outcome(iam.getRole({ RoleName: 'r' })),
    ];
    expect(await counts()).toEqual(Array(6).fill(0));
    expect(await uses()).toEqual([
      'InvalidSubnetID.NotFound',
      'SubnetNotFound',
      'InvalidAllocationID.NotFound',
      'InvalidInstanceID.NotFound',
      'TargetGroupNotFound',
      'ValidationError',
      'NoSuchEntity',
    ]);
    expect([await outcome(iam.createRole(role)), await outcome(make.group())]).toEqual([
      'EntityAlreadyExists',
      'AlreadyExists',
    ]);
    account.setFaults({});
    expect(await counts()).toEqual(Array(6).fill(1));
    expect(await uses()).toEqual(Array(7).fill('ok'));
  });

  test('a new instance profile is invalid at launch', async () => {
    const { account, iam, make } = await withNetwork();
    const profile = { IamInstanceProfile: { Name: 'p' } };
    await make.template('template', profile);
    account.setFaults({ staleMs: LONG });
    await iam.createInstanceProfile({ InstanceProfileName: 'p' });
    const message = expect.stringContaining('Invalid IAM Instance Profile');
    await expect(make.instance(profile)).rejects.toMatchObject({ name: 'InvalidParameterValue', message });
    await expect(make.group()).rejects.toMatchObject({ name: 'ValidationError', message });
  });

  test('SSM lags only in listings, and catches up by itself', async () => {
    const { account, ssm } = await open();
    const parameter = { Name: '/p/a', Value: 'v', Type: 'String' } as const;
    const listed = async () => (await ssm.getParametersByPath({ Path: '/p' })).Parameters;
    account.setFaults({ staleMs: LONG });
    await ssm.putParameter(parameter);
    expect(await listed()).toEqual([]);
    expect(await outcome(ssm.putParameter(parameter))).toBe('ParameterAlreadyExists');
    expect((await ssm.putParameter({ ...parameter, Overwrite: true })).Version).toBe(2);
    account.setFaults({ staleMs: 200 });
    await vi.waitFor(async () => expect(await listed()).toHaveLength(1), 30_000);
  });
});

describe('passing states', () => {
  test('new resources are pending, also to filters', async () => {
    const { account, ec2, elbv2, autoscaling, make, VpcId } = await withNetwork();
    account.setFaults({ slowMs: LONG });
    const { Vpc } = await ec2.createVpc({ CidrBlock: '10.1.0.0/16' });
    const { Subnet } = await ec2.createSubnet({ VpcId, CidrBlock: '10.0.1.0/24' });
    await Promise.all([make.nat(), make.balancer(), make.template().then(() => make.group())]);
    const { InstanceId } = await make.instance();
    const TargetGroupArn = await make.targets();
    const states = async () => [
      (await ec2.describeVpcs({ VpcIds: [Vpc.VpcId] })).Vpcs[0].State,
      (await ec2.describeSubnets({ SubnetIds: [Subnet.SubnetId] })).Subnets[0].State,
      (await ec2.describeNatGateways({})).NatGateways[0].State,
      (await elbv2.describeLoadBalancers({})).LoadBalancers[0].State.Code,
      (await autoscaling.describeAutoScalingGroups({})).AutoScalingGroups[0].Instances[0].LifecycleState,
      (await ec2.describeInstances({ Filters: [{ Name: 'instance-state-name', Values: ['pending'] }] })).Reservations
        .length,
      await outcome(elbv2.registerTargets({ TargetGroupArn, Targets: [{ Id: InstanceId }] })),
    ];
    expect(await states()).toEqual(['pending', 'pending', 'pending', 'provisioning', 'Pending', 2, 'InvalidTarget']);
    account.setFaults({});
    expect(await states()).toEqual(['available', 'available', 'available', 'active', 'InService', 0, 'ok']);
  });

  test.each(['instance', 'balancer'])('a deleted %s holds its subnet and group for a while', async (kind) => {
    const { account, ec2, elbv2, make, deleteBoth, GroupId } = await withNetwork();
    account.setFaults({ slowMs: LONG });
    if (kind === 'instance') {
      const InstanceIds = [(await make.instance({ SecurityGroupIds: [GroupId] })).InstanceId];
      await ec2.terminateInstances({ InstanceIds });
      expect((await ec2.describeInstances({ InstanceIds })).Reservations[0].Instances[0].State.Name).toBe(
        'shutting-down',
      );
    } else {
      await elbv2.deleteLoadBalancer({ LoadBalancerArn: (await make.balancer()).LoadBalancerArn });
    }
    expect(await deleteBoth()).toEqual(BOTH_IN_USE);
    account.setFaults({ slowMs: 1 });
    expect(await deleteBoth()).toEqual(['ok', 'ok']);
  });
});
