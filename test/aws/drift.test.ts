// What others do to a living cluster, and what AWS does to a run.
import { expect, test } from 'vitest';
import { apply, destroy, plan } from '../../src/index.ts';
import { countsOf, failureOf, openBench } from '../contract/runs.ts';
import { awsHarness, awsSpec, controlPlaneOf, groupOf, marked } from './harness.ts';

const OWNER_TAGS = ['keelson-cluster', 'keelson-cluster-id', 'keelson-resource'];

async function built(spec = awsSpec('shop')) {
  const bench = await openBench(awsHarness);
  await apply(spec, bench.options);
  return { ...bench, spec, cluster: await bench.identify(spec), direct: bench.account.direct };
}

test('lost marks come back wherever ownership is provable, and nothing is made twice', async () => {
  const { account, direct, options, spec, cluster, empty } = await built();
  const whole = await account.inventory();
  const idsOf = (...kinds: string[]) =>
    kinds.flatMap((kind) =>
      Object.entries(whole[kind])
        .filter(([, item]) => item.Tags?.['keelson-cluster-id'] === cluster.id)
        .map(([id, item]) => (kind === 'addresses' ? item.AllocationId : id)),
    );
  const untag = (Resources: string[], keys = OWNER_TAGS) =>
    direct.ec2.deleteTags({ Resources, Tags: keys.map((Key) => ({ Key })) });
  const repairs = async () => {
    const { changes } = await apply(spec, options);
    expect(changes.filter(({ action }) => action !== 'update')).toEqual([]);
    expect(changes).not.toEqual([]);
  };

  // Each is proved by a neighbour that keeps its marks.
  await untag(idsOf('vpcs', 'security_groups', 'nat_gateways', 'instances', 'internet_gateways', 'launch_templates'), [
    ...OWNER_TAGS,
    'Name',
  ]);
  await direct.elbv2.removeTags({
    ResourceArns: idsOf('load_balancers', 'target_groups', 'listeners'),
    TagKeys: OWNER_TAGS,
  });
  await direct.iam.untagRole({ RoleName: idsOf('iam_roles')[0], TagKeys: OWNER_TAGS });
  const [ResourceId] = idsOf('auto_scaling_groups');
  await direct.autoscaling.deleteTags({
    Tags: OWNER_TAGS.map((Key) => ({ Key, ResourceId, ResourceType: 'auto-scaling-group' })),
  });
  await repairs();
  await untag(idsOf('subnets', 'route_tables', 'addresses'));
  await repairs();
  await untag(idsOf('route_tables'), [...OWNER_TAGS, 'Name']);
  await repairs();
  const tagsIn = (inventory) =>
    Object.entries(inventory)
      .filter(([kind]) => !/ssm|volumes/.test(kind))
      .flatMap(([, items]) => Object.entries(items).map(([id, { Tags }]) => [id, Tags]));
  expect(tagsIn(await account.inventory())).toEqual(tagsIn(whole));

  await untag(idsOf('vpcs', 'security_groups', 'nat_gateways', 'instances'));
  await destroy(spec, options);
  expect(await account.inventory()).toEqual(empty);
});

test('tampering is undone: a stopped control plane is started, and what others added beside ours stays', async () => {
  const {
    account,
    direct: { ec2, iam, autoscaling },
    options,
    spec,
    cluster,
    writesOf,
  } = await built();
  const { InstanceId, VpcId } = await controlPlaneOf(account, cluster);
  const { GroupId } = await groupOf(account, cluster, 'worker');
  const inventory = await account.inventory();
  const [AutoScalingGroupName] = Object.keys(inventory.auto_scaling_groups);
  const RoleName = Object.keys(inventory.iam_roles).find((name) => name.includes('control-plane'));
  const [{ RouteTableId }] = (await ec2.describeRouteTables({ Filters: marked(cluster, 'public') })).RouteTables;
  const [GatewayId] = Object.keys(inventory.internet_gateways);
  await ec2.stopInstances({ InstanceIds: [InstanceId] });
  await ec2.authorizeSecurityGroupIngress({
    GroupId,
    IpProtocol: 'tcp',
    FromPort: 22,
    ToPort: 22,
    CidrIp: '0.0.0.0/0',
  });
  await ec2.modifyVpcAttribute({ VpcId, EnableDnsHostnames: { Value: false } });
  await ec2.createTags({ Resources: [VpcId], Tags: [{ Key: 'cost-centre', Value: '7' }] });
  await ec2.createRoute({ RouteTableId, DestinationCidrBlock: '192.0.2.0/24', GatewayId });
  await iam.deleteRolePolicy({ RoleName, PolicyName: 'keelson' });
  await autoscaling.updateAutoScalingGroup({ AutoScalingGroupName, MaxSize: 9 });

  const { changes } = await apply(spec, options);
  expect(
    changes.map(({ action, kind, fields }) => `${action} ${kind} ${fields.map(({ path }) => path)}`).sort(),
  ).toEqual([
    'update auto-scaling-group maxSize',
    'update instance state',
    'update role policy',
    'update security-rules ingress',
    'update vpc dnsHostnames',
  ]);
  expect(await controlPlaneOf(account, cluster)).toMatchObject({ InstanceId, State: { Name: 'running' } });
  expect(JSON.stringify((await groupOf(account, cluster, 'worker')).IpPermissions)).not.toContain('0.0.0.0/0');
  expect(JSON.stringify(await account.inventory())).toMatch(/192\.0\.2\.0\/24.*cost-centre/s);

  // A second machine in the slot never takes the member's place, whichever id sorts first.
  const { ImageId, SubnetId, Tags } = await controlPlaneOf(account, cluster);
  const copies = await ec2.runInstances({
    ImageId,
    SubnetId,
    MinCount: 4,
    MaxCount: 4,
    TagSpecifications: [{ ResourceType: 'instance', Tags }],
  });
  const doubled = await plan(spec, options);
  expect(doubled.changes).toEqual([]);
  expect(
    doubled.warnings.filter((warning) => /is a second/.test(warning) && !warning.includes(InstanceId)),
  ).toHaveLength(4);

  await ec2.terminateInstances({ InstanceIds: [InstanceId, ...copies.Instances.map((copy) => copy.InstanceId)] });
  await apply(spec, options);
  const { InstanceId: successor } = await controlPlaneOf(account, cluster);
  const groups = Object.values((await account.inventory()).target_groups);
  expect(groups.map(({ Targets }) => Targets.map(({ Id }) => Id))).toEqual([[successor], [successor]]);
  expect(await writesOf(() => apply(spec, options))).toEqual([]);
});

test.each(['CreateVpc', 'AllocateAddress'])(
  'a lost reply to %s under stale reads leaves no duplicate',
  async (action) => {
    const { account, options, empty } = await openBench(awsHarness);
    account.setFaults({ staleMs: 1000, write: { action, nth: 1, mode: 'lost-reply' } });
    await apply(awsSpec('shop'), options);
    const counts = countsOf(await account.inventory());
    expect([counts.vpcs - countsOf(empty).vpcs, counts.addresses]).toEqual([1, 1]);
  },
);

test('destroy waits for lingering interfaces and for an address that answers AuthFailure', async () => {
  const { account, options, spec, cluster, empty } = await built();
  await awsHarness.plantService(account, cluster);
  account.setFaults({ slowMs: 700 });
  let refusals = 0;
  account.refuseWith(({ action }) => action === 'ReleaseAddress' && ++refusals <= 3, {
    status: 401,
    code: 'AuthFailure',
    message: 'You do not have permission.',
  });
  await destroy(spec, options);
  account.setFaults({});
  expect(refusals).toBe(4);
  expect(await account.inventory()).toEqual(empty);
});

test("a pool that cannot launch fails with the cloud's reason, and a missing permission is named", async () => {
  const { account, options } = await openBench(awsHarness);
  account.refuseWith(({ action }) => action === 'CreateNatGateway', {
    status: 403,
    code: 'UnauthorizedOperation',
    message: 'You are not authorized.',
  });
  expect(await failureOf(apply(awsSpec('shop'), options))).toMatchObject({
    code: 'forbidden',
    message: expect.stringContaining('ec2:CreateNatGateway'),
  });
  // Branches that did not need the gateway were finished.
  expect((await plan(awsSpec('shop'), options)).changes.map(({ kind }) => kind)).not.toContain('listener');

  account.setFaults({});
  account.rewrite('DescribeAutoScalingGroups', (result) => {
    for (const group of [result.AutoScalingGroups?.member ?? []].flat()) group.Instances = '';
  });
  account.rewrite('DescribeScalingActivities', (result) => {
    const StatusMessage = 'You have requested more vCPU capacity than your current vCPU limit of 32 allows.';
    result.Activities = { member: { StatusCode: 'Failed', StatusMessage, StartTime: new Date().toISOString() } };
  });
  expect(await failureOf(apply(awsSpec('shop'), options))).toMatchObject({
    code: 'quota',
    message: expect.stringContaining('vCPU limit of 32'),
  });
});

test('destroy names the stranger who holds its address, and a protection that is in its way', async () => {
  const { account, direct, options, spec, cluster } = await built();
  const { NatGateways } = await direct.ec2.describeNatGateways({});
  const [
    {
      NatGatewayId,
      NatGatewayAddresses: [{ AllocationId }],
    },
  ] = NatGateways;
  await direct.ec2.deleteNatGateway({ NatGatewayId });
  const { Subnets } = await direct.ec2.describeSubnets({ Filters: [{ Name: 'default-for-az', Values: ['true'] }] });
  const {
    NetworkInterface: { NetworkInterfaceId },
  } = await direct.ec2.createNetworkInterface({ SubnetId: Subnets[0].SubnetId });
  await direct.ec2.associateAddress({ AllocationId, NetworkInterfaceId });
  await awsHarness.plantService(account, cluster);

  account.refuseWith(({ action }) => action === 'DeleteLoadBalancer', {
    status: 400,
    code: 'OperationNotPermitted',
    message: "Load balancer 'web' cannot be deleted because deletion protection is enabled",
  });
  expect((await failureOf(destroy(spec, options))).hint).toContain('protected it from deletion');
  account.setFaults({});
  account.refuseWith(({ action }) => action === 'ReleaseAddress', { status: 401, code: 'AuthFailure', message: 'No.' });
  expect(await failureOf(destroy(spec, options))).toMatchObject({
    code: 'dependency',
    message: expect.stringContaining(NetworkInterfaceId),
  });
});

test("a volume's snapshot goes only when asked, and those of others stay", async () => {
  const { direct, options, spec, cluster } = await built();
  const { VolumeId } = await direct.ec2.createVolume({ AvailabilityZone: 'us-east-1a', Size: 1 });
  const snapshotOf = async (owner: string) => {
    const Tags = [{ Key: `kubernetes.io/cluster/${owner}`, Value: 'owned' }];
    return (await direct.ec2.createSnapshot({ VolumeId, TagSpecifications: [{ ResourceType: 'snapshot', Tags }] }))
      .SnapshotId;
  };
  const [own, other] = [await snapshotOf(`shop-${cluster.id}`), await snapshotOf('shop')];
  expect(await failureOf(destroy(spec, options))).toMatchObject({
    reason: 'volumes-undecided',
    message: expect.stringMatching(`: snapshot ${own}$`),
  });
  await destroy(spec, { ...options, volumes: 'delete' });
  const { Snapshots } = await direct.ec2.describeSnapshots({ Filters: [{ Name: 'volume-id', Values: [VolumeId] }] });
  expect(Snapshots.map(({ SnapshotId }) => SnapshotId)).toEqual([other]);
});
