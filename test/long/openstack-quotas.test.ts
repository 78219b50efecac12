import { expect, test } from 'vitest';
import { plan } from '../../src/index.ts';
import { failureOf, openBench } from '../contract/runs.ts';
import { machineType, openstackHarness, openstackSpec } from '../support/openstack/harness.ts';
import { useLab } from '../support/openstack/lab.ts';

useLab();

test("a plan is held against Nova's, Neutron's and Cinder's quotas", async () => {
  const { account, options } = await openBench(openstackHarness);
  const { admin, direct } = account;
  const spec = openstackSpec('shop', { controlPlane: { count: 1, machineType, stateDisk: { sizeGb: 20 } } });
  const planned = await plan(spec, options);
  expect(planned.unchecked.filter((line) => line.startsWith('quotas'))).toEqual([]);
  expect(planned.billed).toContainEqual({ item: 'machine', detail: machineType, count: 2 });

  await admin.call('nova', 'PUT', `os-quota-sets/${direct.projectId}`, { quota_set: { instances: 1 } });
  await admin.call('cinder', 'PUT', `os-quota-sets/${direct.projectId}`, { quota_set: { gigabytes: 19 } });
  await admin.call('neutron', 'PUT', `quotas/${direct.projectId}`, { quota: { floatingip: 0, router: 1 } });
  expect((await failureOf(plan(spec, options))).message.split('\n')).toEqual([
    'The quota instances is 1 with 0 in use, and the plan needs 2 more',
    'The quota gigabytes is 19 with 0 in use, and the plan needs 20 more',
    'The quota floatingip is 0 with 0 in use, and the plan needs 1 more',
  ]);
});
