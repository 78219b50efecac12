import type { Command } from 'commander';
import type { BastionStatus, ClusterStatus, PoolStatus } from '../../cluster/types.ts';
import type { Session } from '../session.ts';
import { addTargetFlags, type TargetFlags, targetOf } from '../target.ts';
import { type Paint, printable, table } from '../text.ts';

function bastionText({ id, publicIp, privateIp, expiresAt }: BastionStatus): string {
  return [id, publicIp, privateIp, expiresAt && `expires ${expiresAt}`].filter(Boolean).join('  ');
}

function poolLines({ name, desired, machines }: PoolStatus, paint: Paint): string[] {
  const running = machines.filter((machine) => machine.state === 'running').length;
  const heading = `${paint('bold', printable(name))}: ${paint(running === desired ? 'green' : 'yellow', `${running} of ${desired} running`)}`;
  if (machines.length === 0) return ['', heading];
  const rows = machines.map(({ name, id, zone, state, privateIp, publicIp, upToDate }) => {
    return [name, id, zone, state, privateIp, publicIp, upToDate ? 'yes' : 'no'];
  });
  const columns = ['NAME', 'ID', 'ZONE', 'STATE', 'PRIVATE IP', 'PUBLIC IP', 'UP TO DATE'];
  // Some clouds name a machine by its id.
  const skip = machines.every(({ name, id }) => name === id) ? 1 : 0;
  return ['', heading, ...table([columns, ...rows].map((row) => row.slice(skip))).map((line) => `  ${line}`)];
}

function statusText(status: ClusterStatus, paint: Paint): string {
  const facts = table([
    ['Cluster', `${status.name} (${status.id})`],
    ['Location', `${status.cloud} ${status.region}`],
    ['Phase', status.phase],
    ['Endpoint', status.endpoint],
    ['Bastion', status.bastion && bastionText(status.bastion)],
  ]);
  return [...facts, ...status.pools.flatMap((pool) => poolLines(pool, paint))].join('\n');
}

export function addStatus(program: Command, session: Session): void {
  addTargetFlags(program.command('status'))
    .description("show a cluster's pools and machines")
    .action(async (flags: TargetFlags) => {
      const target = await targetOf(session, flags);
      const { status } = await import('../../cluster/status.ts');
      const found = await session.run((options) => status(target, options));
      session.result(found, () => statusText(found, session.paint));
    });
}
