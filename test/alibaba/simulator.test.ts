// The simulator refuses what the cloud refuses. Without these, the other tests could pass against a lax one.
import { expect, onTestFinished, test } from 'vitest';
import * as simulator from '../../src/sandbox/alibaba/index.ts';
import { callerFor, openAlibabaAccount, tagList, ZONES } from './account.ts';
import { makeNetwork, runInstance } from './harness.ts';

async function open(given = simulator) {
  const account = await openAlibabaAccount(given);
  onTestFinished(() => account.close());
  return { account, call: callerFor(account.env) };
}
const codeOf = (work: Promise<unknown>) =>
  work.then(
    () => 'success',
    (error) => error.code,
  );
const CidrBlock = '10.0.0.0/16';

test('requests must be signed, and hold exactly the parameters of their action', async () => {
  const { account, call } = await open();
  const signedWith = (changes) => codeOf(callerFor({ ...account.env, ...changes })('vpc:DescribeVpcs'));
  expect(await signedWith({ ALIBABA_CLOUD_ACCESS_KEY_SECRET: 'wrong' })).toBe('SignatureDoesNotMatch');
  expect(await signedWith({ ALIBABA_CLOUD_ACCESS_KEY_ID: 'nobody' })).toBe('InvalidAccessKeyId.NotFound');
  const unsigned = await fetch(account.url, {
    headers: { 'x-acs-action': 'DescribeVpcs', 'x-acs-version': '2016-04-28' },
  });
  expect(await unsigned.json()).toMatchObject({ Code: 'IncompleteSignature' });
  expect(await codeOf(call('vpc:CreateVpc', { CidrBlock, Colour: 'red' }))).toBe('UnsupportedParameter');
  expect(await codeOf(call('vpc:CreateVpc', { CidrBlock, Tag: [{ Name: 'a', Key: 'a' }] }))).toBe(
    'UnsupportedParameter',
  );
  expect(await codeOf(call('vpc:CreateVpc', {}))).toBe('MissingParameter');
  expect(await codeOf(call('vpc:DescribeVpcs', { RegionId: undefined }))).toBe('MissingParameter');
  expect(await codeOf(call('vpc:CreateVpc', { CidrBlock: '10.0.0.1/16' }))).toBe('InvalidParameter');
  expect(await codeOf(call('vpc:constructor'))).toBe('InvalidAction.NotSupported');
  expect(await account.inventory()).toEqual({});
});

test('a client token gives the first reply again, and listings come in pages of ten', async () => {
  const { call } = await open();
  const { VpcId } = await call('vpc:CreateVpc', { CidrBlock, ClientToken: 'one' });
  await call('vpc:DeleteVpc', { VpcId });
  expect(await call('vpc:CreateVpc', { CidrBlock, ClientToken: 'one' })).toMatchObject({ VpcId });
  expect(await codeOf(call('vpc:CreateVpc', { CidrBlock: '10.1.0.0/16', ClientToken: 'one' }))).toBe(
    'IdempotentParameterMismatch',
  );
  for (let count = 0; count < 11; count++) await call('vpc:CreateVpc', { CidrBlock });
  expect(await call('vpc:DescribeVpcs')).toMatchObject({ TotalCount: 11, Vpcs: { Vpc: { length: 10 } } });
  expect(await call('vpc:DescribeVpcs', { RegionId: 'eu-central-1' })).toMatchObject({ TotalCount: 0 });
});

test('passing states, stale reads, dependencies and limits hold writes up', async () => {
  const { account, call } = await open();
  const { VpcId, VSwitchId, SecurityGroupId } = await makeNetwork(account);
  const viaFront = { ...account, call };
  account.setFaults({ slowMs: 600_000 });
  const InstanceId = await runInstance(viaFront, VSwitchId, SecurityGroupId, { Tag: tagList({ a: 'b' }) });
  expect(await account.all('instance')).toMatchObject([{ Status: 'Pending' }]);
  expect(await codeOf(call('ecs:DeleteInstance', { InstanceId, Force: true }))).toBe('IncorrectInstanceStatus');
  const vSwitch = (third: number) =>
    codeOf(call('vpc:CreateVSwitch', { VpcId, ZoneId: ZONES[0], CidrBlock: `10.20.${third}.0/24` }));
  expect([await vSwitch(0), await vSwitch(8), await vSwitch(9)]).toEqual([
    'InvalidCidrBlock.Overlapped',
    'success',
    'TaskConflict',
  ]);

  account.advance(600_000);
  expect(await codeOf(call('ecs:DeleteInstance', { InstanceId }))).toBe('IncorrectInstanceStatus');
  expect(await codeOf(call('ecs:DeleteSecurityGroup', { SecurityGroupId }))).toBe('DependencyViolation');
  expect(await codeOf(call('vpc:DeleteVpc', { VpcId }))).toBe('DependencyViolation.VSwitch');
  const run = (more) => codeOf(runInstance(viaFront, VSwitchId, SecurityGroupId, more));
  expect(await run({ AutoReleaseTime: new Date().toISOString().replace(/\.\d+/, '') })).toBe(
    'InvalidAutoReleaseTime.Malformed',
  );
  expect(await run({ InstanceType: 'ecs.g7.large' })).toBe('InvalidDiskCategory.NotSupported');
  expect(await run({ InstanceType: 'ecs.c8y.small' })).toBe('InvalidImageId.NotSupportInstanceType');

  account.setFaults({ staleMs: 3_600_000 });
  expect((await call('ecs:DescribeInstances')).Instances.Instance).toEqual([]);
  expect(await codeOf(call('ecs:StopInstance', { InstanceId }))).toBe('InvalidInstanceId.NotFound');
});

test('its state survives a trip through JSON', async () => {
  let cloud;
  const { account } = await open({ ...simulator, open: (world) => (cloud = simulator.open(world)) });
  const { VSwitchId, SecurityGroupId } = await makeNetwork(account);
  await runInstance(account, VSwitchId, SecurityGroupId);
  const saved = JSON.parse(JSON.stringify(cloud.save()));
  const { account: copy } = await open({ ...simulator, open: (world) => simulator.open(world, saved) });
  expect(await copy.inventory()).toEqual(await account.inventory());
  expect(await runInstance(copy, VSwitchId, SecurityGroupId)).toBe(
    await runInstance(account, VSwitchId, SecurityGroupId),
  );
});
