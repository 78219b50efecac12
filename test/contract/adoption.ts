// `apply --adopt` as the cloud sees it. test/long/disaster.test.ts has it on real nodes.
import { describe, expect, test } from 'vitest';
import { resolveTarget } from '../../src/cluster/context/target.ts';
import { withCluster } from '../../src/cluster/state/handle.ts';
import { openSite } from '../../src/cluster/state/site.ts';
import { observe } from '../../src/engine/observation.ts';
import { apply, type ClusterInput, destroy, kubeconfig, plan, type RunOptions, status } from '../../src/index.ts';
import type { Account } from './account.ts';
import type { Harness } from './harness.ts';
import { crash, failureOf, openBench } from './runs.ts';

const stored = (spec: ClusterInput, options: RunOptions) =>
  withCluster(resolveTarget(spec), options, async (cluster) => {
    const { head, body } = await cluster.require();
    const images = Object.entries(body.images).map(([pool, { id }]) => [pool, id]);
    return { id: head.id, secrets: head.secrets, placement: body.placement, images };
  });

const machinesOf = async (spec: ClusterInput, options: RunOptions) =>
  (await status(spec, options)).pools.flatMap(({ machines }) => machines.map(({ id }) => id)).sort();

function edited(cluster: ClusterInput, edit: (spec: ClusterInput['spec']) => unknown): ClusterInput {
  const copy = structuredClone(cluster);
  edit(copy.spec);
  return copy;
}

export function describeAdoption<A extends Account>(cloud: string, harness: Harness<A>): void {
  describe(`a lost record on ${cloud}`, () => {
    test.for(['spec', 'fullSpec', 'borrowingSpec'] as const)('is rebuilt as it was: %s', async (kind) => {
      const { account, options, identify, writesOf } = await openBench(harness);
      const spec = await harness[kind]('shop', account);
      await apply(spec, options);
      const cluster = await identify(spec);
      const before = await Promise.all([stored(spec, options), machinesOf(spec, options)]);
      await harness.loseRecord(account, cluster);

      for (const refused of [apply, kubeconfig]) {
        const { hint } = await failureOf(refused(spec, options));
        expect(hint).toContain(`keelson apply --adopt ${cluster.id}`);
        expect(hint).not.toContain('destroy');
      }
      const { changes } = await apply(spec, { ...options, adopt: cluster.id });
      expect(changes.map(({ action, kind }) => `${action} ${kind}`)).toEqual(['create record']);
      expect(await Promise.all([stored(spec, options), machinesOf(spec, options)])).toEqual(before);
      expect((await plan(spec, options)).changes).toEqual([]);
      expect(await writesOf(() => apply(spec, { ...options, adopt: cluster.id }))).toEqual([]);
    });

    test('keeps the zones and ranges that its history gave it, and finds its images', async () => {
      const { account, options, identify } = await openBench(harness);
      const inZones = (...indexes: number[]) =>
        edited(harness.spec('shop', account), (spec) => {
          spec.zones = [...new Set(indexes.map((index) => harness.zones.at(index)!))];
        });
      await apply(inZones(-1), options);
      const spec = inZones(0, -1);
      await apply(spec, { ...options, allowDisruption: true });
      const [cluster, before] = [await identify(spec), await machinesOf(spec, options)];
      const { images } = await stored(spec, options);
      await harness.loseRecord(account, cluster);

      // Adoption would also find the pinned image by luck, as long as that is the newest.
      const seen = await withCluster(resolveTarget(spec), options, async ({ context, target }) => {
        const site = openSite(context.cloud, cluster, undefined);
        const observation = await observe(site.kinds);
        const recalled = await site.recall(observation, target.document!.spec);
        return [...recalled.images, ...site.view(observation).machines.map(({ actual }) => actual?.image)];
      });
      expect(seen).toEqual(expect.arrayContaining(images.map(([, id]) => id)));
      await apply(spec, { ...options, adopt: cluster.id });
      expect((await plan(spec, options)).changes).toEqual([]);
      expect(await machinesOf(spec, options)).toEqual(before);
    });

    test('is not rebuilt from another spec or id, and survives a kill at every write', async () => {
      const bench = await openBench(harness);
      const { account, options, identify, writesOf, empty } = bench;
      const spec = harness.spec('shop', account);
      await apply(spec, options);
      const [cluster, before] = [await identify(spec), await machinesOf(spec, options)];
      await harness.loseRecord(account, cluster);
      const adopting = { ...options, adopt: cluster.id, allowDisruption: true };

      const wrong: [RegExp, (spec: ClusterInput['spec']) => unknown][] = [
        [/no machine of/, (each) => (each.workers![0].machineType = harness.otherMachineType)],
        [/which the spec lacks/, (each) => (each.workers![0].name = 'other')],
        [/has another/, (each) => (each.network = { ...each.network, cidr: '10.201.0.0/16' })],
        [/its API is public/, (each) => (each.api = { access: 'internal' })],
      ];
      const writes = await writesOf(async () => {
        for (const [why, edit] of wrong)
          expect((await failureOf(apply(edited(spec, edit), adopting), why.source)).message).toMatch(why);
        expect(await failureOf(apply(spec, { ...adopting, adopt: 'abcdefghij' }))).toMatchObject({
          code: 'not-found',
          message: expect.stringContaining(cluster.id),
        });
        await failureOf(apply(spec, { ...adopting, confirm: () => false }));
      });
      expect(writes).toEqual([]);

      let kills = 0;
      while (
        await crash(bench, { write: { nth: kills + 1, mode: 'after' } }, (given) =>
          apply(spec, { ...given, adopt: cluster.id }),
        )
      ) {
        kills++;
        await apply(spec, { ...adopting, lockTimeoutMs: 120_000 });
        expect((await plan(spec, options)).changes).toEqual([]);
        await harness.loseRecord(account, cluster);
      }
      expect(kills).toBeGreaterThan(2);

      // What a spec would remove waits for a run that was asked for it.
      await harness.loseRecord(account, cluster);
      const smaller = edited(spec, (each) => (each.workers![0].count = 0));
      expect((await apply(smaller, adopting)).warnings).toContainEqual(
        expect.stringContaining('only rebuilds the record'),
      );
      expect(await machinesOf(spec, options)).toEqual(before);
      await destroy(spec, options);
      expect(await account.inventory()).toEqual(empty);
    });
  });
}
