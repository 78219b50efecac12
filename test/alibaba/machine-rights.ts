// Holds the calls of a machine's session to the policies of its RAM role, which the sandbox itself does not.
import { ACCOUNT_ID } from '../../src/sandbox/alibaba/context.ts';
import type { Row, Saved } from '../../src/sandbox/alibaba/ledger.ts';
import type { Received, Request, SimulatedCloud, Simulator } from '../../src/sandbox/cloud.ts';
import { ossNeed } from './oss.ts';
import { allows } from './ram.ts';

/** ECS names a machine's session with this and its id. */
export const MACHINE_SESSION = 'vm-ram-';

function roleOf({ headers }: Request): string | undefined {
  const holder = /Credential=STS\.\d+\.([\w-]+)[,/]/.exec(headers.authorization ?? '')?.[1] ?? '';
  const [, role, session] = Buffer.from(holder, 'base64url').toString().split('/');
  return session?.startsWith(MACHINE_SESSION) ? role : undefined;
}

/** Only custom policies count, and only a call that names one instance or a bucket is judged by its resource. */
function isAllowed(cloud: SimulatedCloud, role: string, { url }: Request, received: Received): boolean {
  const { service, action } = received;
  const { rows } = (cloud.save() as { ledger: Saved }).ledger;
  const rowOf = (id: string | null): Row | undefined => rows.find((row) => row.id === id);
  const attached = (rowOf(`role/${role}`)?.inner.attached ?? []) as { PolicyName: string }[];
  const Statement = attached
    .flatMap(({ PolicyName }) => rowOf(`policy/${PolicyName}`) ?? [])
    .flatMap(({ inner }) => JSON.parse(String(inner.PolicyDocument)).Statement);
  if (service === 'oss') {
    const need = ossNeed({ action, request: received.describe() });
    return allows({ Statement }, need.action, [need], need.keys);
  }
  const instance = rowOf(url.searchParams.get('InstanceId'));
  const region = instance?.region ?? url.searchParams.get('RegionId');
  const arn = `acs:${service}:${region}:${ACCOUNT_ID}:${instance ? `instance/${instance.id}` : '*'}`;
  return allows({ Statement }, `${service}:${action}`, [{ arn, tags: instance?.tags }]);
}

export function withMachineRights(simulator: Simulator): Simulator {
  return {
    ...simulator,
    open(world, saved) {
      const cloud = simulator.open(world, saved);
      return {
        inventory: () => cloud.inventory(),
        save: () => cloud.save(),
        receive(request) {
          const [received, role] = [cloud.receive(request), roleOf(request)];
          if (!received || !role) return received;
          const perform = () =>
            isAllowed(cloud, role, request, received) ? received.perform() : received.refuse('forbidden');
          return { ...received, perform };
        },
      };
    },
  };
}
