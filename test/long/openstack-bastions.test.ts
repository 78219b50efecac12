import { expect, test } from 'vitest';
import { apply, closeBastion, openBastion } from '../../src/index.ts';
import { describeBastions } from '../contract/bastions.ts';
import { countsOf, openBench } from '../contract/runs.ts';
import { expectSamePoints, MODES, pointNamer, pointsTaken, walk } from '../contract/walk.ts';
import { openstackHarness, openstackSpec } from '../support/openstack/harness.ts';
import { useLab } from '../support/openstack/lab.ts';

useLab();
describeBastions('OpenStack', openstackHarness);

test('a bastion opens and closes with a fault at every write', { timeout: 3_600_000 }, async () => {
  const bench = await openBench(openstackHarness);
  const { account, options, writesOf } = bench;
  account.without.services.push('octavia');
  const spec = openstackSpec('shop', { workers: [] });
  await apply(spec, options);
  const counts = async () => countsOf(await account.inventory());
  const pointOf = pointNamer(openstackHarness);
  const stages = [];
  for (const run of [
    (given) => openBastion(spec, { ...given, allow: ['198.51.100.7/32'] }),
    (given) => closeBastion(spec, given),
  ])
    stages.push({ run, points: pointsTaken(await writesOf(() => run(options)), pointOf), end: await counts() });

  for (const mode of MODES) {
    for (const { run, points, end } of stages) {
      expectSamePoints(await walk(bench, mode, run, { pointOf, most: 3 * points.length }), points);
      expect(await counts(), mode).toEqual(end);
    }
  }
});
