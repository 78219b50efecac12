// KEELSON_SEEDS names the seeds, as in 1-2000 or 17,404. KEELSON_TRACE=1 prints the calls of one that fails.
import { beforeAll, expect, test, vi } from 'vitest';
import { simulate } from './story.ts';

// Making keys takes longer than a whole story, and for a time that no seed decides. So all clusters get the same ones.
vi.mock('../../src/kubernetes/pki/secrets.ts', async (original) => {
  const real = await original<typeof import('../../src/kubernetes/pki/secrets.ts')>();
  const secrets = await real.generateSecrets({ name: 'shop', id: 'abcdefghij' }, new Date());
  return { ...real, generateSecrets: async () => secrets };
});

// In 46, a listing lacks the head that a killed run has just made.
// In 674, a group is making a lost worker again when its template changes.
// In 952, the first listings lack a whole cluster, and a later one shows its NAT.
// In 953, a queued run sees nothing to do while another holds the lease.
// In 1035, a scaling configuration that was just made shows between two listings.
const SEEDS = (process.env.KEELSON_SEEDS ?? '1-6,46,674,952,953,1035').split(',').flatMap((range) => {
  const [first, last = first] = range.split('-').map(Number);
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
});

// Nor may a story wait for a module to load.
beforeAll(async () => {
  await Promise.all([
    import('../../src/clouds/gcp/index.ts'),
    import('../../src/clouds/alibaba/index.ts'),
    import('../../src/kubernetes/pki/ssh-keys.ts'),
  ]);
});

test.for(SEEDS)('seed %i', async (seed) => void (await simulate(seed)));

test('a seed replays call for call', async () => {
  expect(await simulate(SEEDS[0])).toEqual(await simulate(SEEDS[0]));
});
