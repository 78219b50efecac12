// The addresses of the API and of machines, on the real services.
import { expect, test } from 'vitest';
import { resolveTarget } from '../../src/cluster/context/target.ts';
import { takeSnapshot } from '../../src/cluster/planning/snapshot.ts';
import { withCluster } from '../../src/cluster/state/handle.ts';
import { apply, destroy, plan, validateSpec } from '../../src/index.ts';
import { failureOf, openBench } from '../contract/runs.ts';
import { marked, openstackHarness, openstackSpec } from '../support/openstack/harness.ts';
import { useLab } from '../support/openstack/lab.ts';
import { expectTakenAddressSpared } from '../support/openstack/taken-address.ts';

useLab();

test("without Octavia, the API's address stays with the serving machine, though its successor has the lower slot", async () => {
  const { account, options } = await openBench(openstackHarness);
  account.without.services.push('octavia');
  const document = validateSpec(openstackSpec('shop', { workers: [] }));
  await apply(document, options);
  await withCluster(resolveTarget(document), options, async (cluster) => {
    const { site, layout } = await takeSnapshot(cluster, { document, newId: '', mode: 'full' });
    const holderWith = (...recorded: boolean[]) => {
      const controlPlanes = recorded.map((each, n) => ({
        ...layout.controlPlanes[0],
        name: `control-plane-${n}`,
        recorded: each,
      }));
      const { needs } = site
        .blueprint({ ...layout, controlPlanes })
        .resources.find(({ address }) => address === 'address/api');
      return needs.map(({ key }) => key).filter((key) => key.startsWith('control-plane'));
    };
    expect(holderWith(false, true)).toEqual(['control-plane-1']);
    expect(holderWith(true, false)).toEqual(['control-plane-0']);
    expect(holderWith(false)).toEqual(['control-plane-0']);
  });
  await destroy(document, options);
});

test('a balancer in ERROR may still serve, so its replacement needs consent', async () => {
  const { account, options, writesOf } = await openBench(openstackHarness);
  const spec = openstackSpec('shop', { workers: [] });
  await apply(spec, options);
  const [balancer] = await account.direct.list('octavia', 'loadbalancers');
  account.without.listings = { 'octavia loadbalancers': [{ ...balancer, provisioning_status: 'ERROR' }] };
  const { changes } = await plan(spec, options);
  expect(changes.filter(({ kind }) => kind === 'load-balancer')).toMatchObject([
    { action: 'replace', disruptive: true },
  ]);
  expect(
    await writesOf(async () => expect((await failureOf(apply(spec, options))).hint).toContain('allowDisruption')),
  ).toEqual([]);
  account.without.listings = undefined;
  await destroy(spec, options);
});

test("a machine's address that a stranger took stays theirs", async () => {
  const bench = await openBench(openstackHarness);
  const { account, options, identify } = bench;
  const spec = openstackSpec('shop', { network: { topology: 'public' }, workers: [] });
  await apply(spec, options);
  const { id } = await marked(account, await identify(spec), ['neutron', 'floatingips'], 'control-plane-0');
  await expectTakenAddressSpared(bench, spec, id, `floatingips?id=${id}`);
});
