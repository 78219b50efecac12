import type { ClusterIdentity } from '../../base/identity.ts';
import { distinct } from '../../base/lists.ts';
import { allFinished } from '../../base/runtime.ts';
import { cloudSpecAt } from '../../spec/clouds/index.ts';
import type { ClusterInput } from '../../spec/schema/index.ts';
import { validateSpec } from '../../spec/validate.ts';
import type { Location, RunOptions } from '../context/options.ts';
import type { ClusterSummary } from '../context/results.ts';
import { withContext } from '../context/run-context.ts';
import { idsInHeads } from '../state/record.ts';
import { idsInRemains } from '../state/remains.ts';

/** All clusters in a region, with those whose records are lost and those of which only backups are left. */
export async function list(where: Location | ClusterInput, options: RunOptions = {}): Promise<ClusterSummary[]> {
  const spec = 'cloud' in where ? cloudSpecAt(where) : validateSpec(where, 'find').spec.cloud;
  return withContext(spec, options, async (context) => {
    const [entries, tagged] = await allFinished([context.cloud.recordEntries(), context.cloud.taggedClusters()]);
    const recorded = entries.flatMap(({ cluster: name, entry }) => idsInHeads([entry]).map((id) => ({ name, id })));
    const clusters = new Map<string, ClusterIdentity>([...tagged, ...recorded].map((found) => [found.id, found]));
    const kept = entries.flatMap(({ cluster: name, entry }) => idsInRemains([entry]).map((id) => ({ name, id })));
    return distinct([...clusters.values(), ...kept], ({ id }) => id)
      .map(
        ({ name, id }): ClusterSummary => ({
          name,
          id,
          ...context.where,
          ...(!clusters.has(id) && { onlyBackups: true }),
        }),
      )
      .sort((a, b) => a.name.localeCompare(b.name, 'en') || a.id.localeCompare(b.id, 'en'));
  });
}
