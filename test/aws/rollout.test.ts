// What the shared day-two suite cannot ask of every cloud.
import { expect, test } from 'vitest';
import { apply, plan, status, upgrade } from '../../src/index.ts';
import { failureOf, openBench } from '../contract/runs.ts';
import { UBUNTU_IMAGE } from '../support/aws/account.ts';
import { awsHarness, awsSpec } from './harness.ts';

test('an autoscaled pool keeps its size through a rollout, and is brought within new bounds', {
  timeout: 600_000,
}, async () => {
  const bench = await openBench(awsHarness);
  const { autoscaling } = bench.account.direct;
  const options = { ...bench.options, allowDisruption: true };
  const pool = (machineType: string, max: number) =>
    awsSpec('shop', { workers: [{ name: 'general', machineType, autoscale: { min: 0, max } }] });
  const group = async () => (await autoscaling.describeAutoScalingGroups({})).AutoScalingGroups[0];
  await apply(pool('m5.large', 2), options);
  await autoscaling.setDesiredCapacity({
    AutoScalingGroupName: (await group()).AutoScalingGroupName,
    DesiredCapacity: 2,
  });

  await apply(pool('c5.large', 2), options);
  expect(await group()).toMatchObject({ MinSize: 0, DesiredCapacity: 2, MaxSize: 2 });
  expect((await status(pool('c5.large', 2), options)).pools[1].machines.map(({ upToDate }) => upToDate)).toEqual([
    true,
    true,
  ]);

  const { changes } = await apply(pool('c5.large', 1), options);
  expect(changes).toContainEqual(expect.objectContaining({ action: 'delete', kind: 'machines', disruptive: true }));
  expect(await group()).toMatchObject({ MinSize: 0, DesiredCapacity: 1, MaxSize: 1 });
  expect((await plan(pool('c5.large', 1), options)).changes).toEqual([]);
});

test('a newer image rolls nothing until upgrade is asked for', { timeout: 600_000 }, async () => {
  const { account, options } = await openBench(awsHarness);
  const { ec2 } = account.direct;
  const publish = async (Name: string) =>
    (await ec2.copyImage({ Name, SourceImageId: UBUNTU_IMAGE, SourceRegion: 'us-east-1' })).ImageId;
  const first = await publish('golden-1');
  const { OwnerId } = (await ec2.describeImages({ ImageIds: [first] })).Images[0];
  const cluster = awsSpec('shop', {
    workers: [{ name: 'general', count: 1, machineType: 'm5.large', image: `${OwnerId}/golden-*` }],
  });
  expect((await failureOf(upgrade(cluster, options))).code).toBe('not-found');
  await apply(cluster, options);
  const second = await publish('golden-2');
  expect((await plan(cluster, options)).changes).toEqual([]);

  const { changes } = await upgrade(cluster, { ...options, allowDisruption: true });
  expect(changes.filter(({ disruptive }) => disruptive)).toMatchObject([
    {
      name: 'general',
      fields: [
        { from: 1, to: 1 },
        { path: 'spec.workers[general].image', from: first, to: second },
      ],
    },
  ]);
  const [worker] = (await status(cluster, options)).pools[1].machines.filter(({ state }) => state === 'running');
  expect((await ec2.describeInstances({ InstanceIds: [worker.id] })).Reservations[0].Instances[0].ImageId).toBe(second);
  expect((await upgrade(cluster, options)).changes).toEqual([]);
});
