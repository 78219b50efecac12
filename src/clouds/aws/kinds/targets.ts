import { compareSets } from '../../../base/lists.ts';
import { allFinished } from '../../../base/runtime.ts';
import { unless } from '../../../engine/faults.ts';
import { newLook } from '../../../engine/observation.ts';
import { differences, type Found, type Kind, setDifferences } from '../../../engine/resource.ts';
import type { BalancerHealth, BalancerTarget, TargetState } from '../../../model/balancers.ts';
import type { Scope } from '../scope.ts';
import { apiTargetGroups } from './shared/api-listings.ts';

interface Props {
  targetGroupArn: string;
  instanceIds: string[];
}

const foundOf = (key: string, state: Props): Found<Props> => ({ key, id: `${state.targetGroupArn}/targets`, state });

/** The machines behind one of our target groups. They are apart from it so that a balancer need not wait for them. */
export function targetsKind(scope: Scope): Kind<Props, Props> {
  const { elbv2 } = scope.aws;
  async function send(
    action: 'RegisterTargets' | 'DeregisterTargets',
    TargetGroupArn: string,
    ids: string[],
  ): Promise<void> {
    if (ids.length > 0) await elbv2.call(action, { TargetGroupArn, Targets: ids.map((Id) => ({ Id })) });
  }
  return {
    name: 'targets',
    uses: ['target-group'],
    actions: {
      read: ['elasticloadbalancing:DescribeTargetHealth'],
      write: ['elasticloadbalancing:RegisterTargets', 'elasticloadbalancing:DeregisterTargets'],
    },
    async list(look) {
      if (look.sweeping) return [];
      const groups = await apiTargetGroups.withDetail(scope, look, ({ TargetGroupArn }) =>
        elbv2.call('DescribeTargetHealth', { TargetGroupArn }),
      );
      return groups.map(({ key, item: { TargetGroupArn = '' }, detail: { TargetHealthDescriptions = [] } }) => {
        const registered = TargetHealthDescriptions.filter(({ TargetHealth }) => TargetHealth?.State !== 'draining');
        const instanceIds = registered.flatMap(({ Target }) => Target?.Id ?? []);
        return foundOf(key, { targetGroupArn: TargetGroupArn, instanceIds });
      });
    },
    summary: ({ instanceIds }) => ({ instances: instanceIds }),
    diff: ({ state }, { targetGroupArn, instanceIds }) => [
      ...differences({ ...state }, { targetGroupArn }, { replace: true }),
      ...setDifferences('instances', state.instanceIds, instanceIds),
    ],
    async create(props, { key }) {
      await send('RegisterTargets', props.targetGroupArn, props.instanceIds);
      return foundOf(key, props);
    },
    async update({ state }, { targetGroupArn, instanceIds }) {
      const { add, remove } = compareSets(state.instanceIds, instanceIds, String);
      await send('RegisterTargets', targetGroupArn, add);
      await unless('missing', send('DeregisterTargets', targetGroupArn, remove));
    },
    delete: ({ state }) => send('DeregisterTargets', state.targetGroupArn, state.instanceIds),
  };
}

/** Any other, such as `unused` for a stopped machine, gets no traffic. */
const STATES: Record<string, TargetState> = { healthy: 'healthy', initial: 'unknown', unavailable: 'unknown' };

export async function balancerHealth(scope: Scope): Promise<BalancerHealth[]> {
  const reads = (await apiTargetGroups.own(scope, newLook(false))).map(async ({ key, item: { TargetGroupArn } }) => {
    const reply = await scope.aws.elbv2.call('DescribeTargetHealth', { TargetGroupArn });
    const targets = (reply.TargetHealthDescriptions ?? []).flatMap(({ Target, TargetHealth }): BalancerTarget[] => {
      const { State = 'unavailable', Reason = State } = TargetHealth ?? {};
      if (!Target?.Id || State.endsWith('draining')) return [];
      return [{ machine: Target.Id, state: STATES[State] ?? 'unhealthy', reason: State === 'healthy' ? null : Reason }];
    });
    return { name: key, targets };
  });
  return allFinished(reads);
}
