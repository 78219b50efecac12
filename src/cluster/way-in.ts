// Whether a run will be able to reach the machines that it is about to make.
import { contains, PRIVATE_RANGES } from '../base/cidr.ts';
import { KeelsonError } from '../base/errors.ts';
import { hasRouteTo } from '../base/routes.ts';
import { checkProxyCommand, PROXY_COMMAND } from '../kubernetes/remote/proxy-command.ts';
import type { Via } from '../kubernetes/run.ts';
import { borrowsNetwork } from '../spec/defaults.ts';
import type { ClusterSpec } from '../spec/schema.ts';
import { runSshSources } from '../spec/ssh-sources.ts';
import type { Session } from './session.ts';

const CONNECT_FIRST = `Or set ${PROXY_COMMAND}; or apply with --only infrastructure, connect the network to yours, and apply again.`;

/** Why a computer on the internet could not get in, and what would let it. */
function obstacle(spec: ClusterSpec, via: Via): [string, string] | undefined {
  const sources = runSshSources(spec);
  if (via === 'direct' && spec.network.topology === 'private') {
    return ['--via direct needs a route to their private addresses', 'Use --via bastion.'];
  }
  if (!sources.every((source) => PRIVATE_RANGES.some((range) => contains(range, source)))) return undefined;
  return [
    `SSH admits only the private ranges ${sources.join(', ')}`,
    "Add this computer's public address to ssh.allowedCidrs.",
  ];
}

/**
 * Refuses only what is certain: nothing is connected to a network that does not exist yet, unless a route to its range
 * is laid already. An operator's run goes on, since it tries again until someone has connected it.
 */
export function refuseNoWayIn({ runtime, host }: Session, spec: ClusterSpec, run: { isNew: boolean; via?: Via }): void {
  if (checkProxyCommand(runtime.env) || host || !run.isNew || borrowsNetwork(spec)) return;
  const [why, remedy] = obstacle(spec, run.via ?? 'auto') ?? [];
  if (!why || (spec.network.cidr && hasRouteTo(spec.network.cidr))) return;
  const message = `This run could not reach the machines: ${why}, and their network does not exist yet`;
  throw new KeelsonError('refused', message, `${remedy} ${CONNECT_FIRST}`);
}
