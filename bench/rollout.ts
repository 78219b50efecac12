// Ten pools of 30 workers roll side by side in made-up time, and are compared with one of them alone.
import { runningPools } from '../test/simulation/pools.ts';
import { expect, it } from 'vitest';
import type { ClusterInput } from '../src/index.ts';
import { middleRun, table, target } from './support/report.ts';

const [POOLS, SIZE] = [10, 30];
const PACE = { maxSurge: '25%', parallelPools: POOLS };

async function bothRollouts(cloud: string, seed: number) {
  const { world, kubernetes, names, specWith, events, rollout } = await runningPools(cloud, {
    pools: POOLS,
    size: SIZE,
    seed,
  });
  kubernetes.deploy('everywhere', names, (POOLS * SIZE) / 4);
  for (const name of names) kubernetes.deploy(name, [name], Math.ceil(SIZE / 4));

  async function measure(spec: ClusterInput, replaced: number) {
    const [start, before, { nodeListings, evictions }] = [Date.now(), [...kubernetes.nodes.keys()], kubernetes];
    events.length = evictions.length = 0;
    await world.do(rollout(spec));
    expect(before.filter((name) => !kubernetes.nodes.has(name))).toHaveLength(replaced);
    expect(kubernetes.nodes.size).toBe(before.length);
    const calls = events.filter(({ type }) => type === 'call');
    return {
      seconds: Math.round((Date.now() - start) / 1000),
      'cloud reads': calls.filter(({ write }) => !write).length,
      'cloud writes': calls.filter(({ write }) => write).length,
      'listings of nodes': kubernetes.nodeListings - nodeListings,
      evictions: evictions.length,
    };
  }
  const together = await measure(
    specWith(PACE, () => 60),
    POOLS * SIZE,
  );
  // The pools are alike, and the slowest of them takes at least as long as this one.
  const alone = await measure(
    specWith(PACE, (pool) => (pool === names[0] ? 70 : 60)),
    SIZE,
  );
  return { together, alone, ratio: together.seconds / alone.seconds };
}

it.for(['gcp', 'alibaba'])('a rollout of ten pools on %s against one alone', async (cloud) => {
  const { together, alone, ratio } = await middleRun((seed) => bothRollouts(cloud, seed));
  table(`Rollouts on ${cloud}`, { 'ten pools': together, 'one pool': alone });
  target(`${cloud}: ${together.seconds} s against ${alone.seconds} s`, ratio, 1.3);
});
