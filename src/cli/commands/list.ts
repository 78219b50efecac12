import type { Command } from 'commander';
import { table } from '../../base/text.ts';
import type { ClusterSummary } from '../../index.ts';
import { nonEmpty } from '../options.ts';
import type { Session } from '../session.ts';
import { addLocationFlags, fileOption, locationOf, namesAPlace, readSpec, type TargetFlags } from '../target.ts';

function listText(clusters: ClusterSummary[]): string {
  if (clusters.length === 0) return 'No clusters here.';
  const rows = clusters.map(({ name, id, cloud, region, onlyBackups }) => [
    name,
    id,
    cloud,
    region,
    ...(onlyBackups ? ['(destroyed; its backups are kept)'] : []),
  ]);
  return table([['NAME', 'ID', 'CLOUD', 'REGION'], ...rows]).join('\n');
}

export function addList(program: Command, session: Session): void {
  addLocationFlags(program.command('list').addOption(fileOption().conflicts(['cloud', 'region', 'project'])))
    .description("list the clusters in a region: the spec's, or the one that flags name")
    .option('--name <name>', 'only clusters of this name', nonEmpty)
    .action(async ({ name, ...flags }: TargetFlags) => {
      const where = namesAPlace(flags) ? locationOf(flags) : await readSpec(session, flags.file);
      const all = await session.run((options, { list }) => list(where, options));
      const clusters = all.filter((cluster) => !name || cluster.name === name);
      session.result(clusters, () => listText(clusters));
    });
}
