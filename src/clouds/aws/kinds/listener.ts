import type { Action, Listener } from '@aws-sdk/client-elastic-load-balancing-v2';
import { required } from '../../../base/errors.ts';
import { differences, type Found, type Kind } from '../../../engine/resource.ts';
import { API_PORT } from '../../../model/machines.ts';
import { type Scope, type Tagged, tagList } from '../scope.ts';
import { apiBalancers } from './shared/api-listings.ts';
import { ELB_TAGGING, retagElb, withTags } from './shared/balancers.ts';

interface Props {
  balancerArn: string;
  targetGroupArn: string;
}

type State = Listener & Tagged;

const foundOf = (key: string, listener: State): Found<State> => ({
  key,
  id: required(listener.ListenerArn, 'a listener ARN'),
  state: listener,
});
const forwardTo = (TargetGroupArn: string): Action[] => [{ Type: 'forward', TargetGroupArn }];

function targetOf({ DefaultActions: [action] = [] }: Listener): string | undefined {
  return action?.TargetGroupArn ?? action?.ForwardConfig?.TargetGroups?.[0]?.TargetGroupArn;
}

/** The API port of one of our balancers, to which it belongs. */
export function listenerKind(scope: Scope): Kind<Props, State> {
  const { elbv2 } = scope.aws;
  return {
    name: 'listener',
    uses: ['load-balancer', 'target-group'],
    actions: {
      read: ['elasticloadbalancing:DescribeListeners', 'elasticloadbalancing:DescribeTags'],
      write: [
        ...['CreateListener', 'ModifyListener', 'DeleteListener'].map((a) => `elasticloadbalancing:${a}`),
        ...ELB_TAGGING,
      ],
    },
    async list(look) {
      // A listener goes with its balancer.
      if (look.sweeping) return [];
      const balancers = await apiBalancers.withDetail(scope, look, ({ LoadBalancerArn }) =>
        elbv2.all('DescribeListeners', { LoadBalancerArn }, 'Listeners'),
      );
      const onApiPort = balancers.flatMap(({ key, detail }) =>
        detail.filter(({ Port }) => Port === API_PORT).map((listener) => ({ key, ...listener })),
      );
      const listeners = await withTags(scope, onApiPort, ({ ListenerArn }) => ListenerArn);
      return listeners.map((listener) => foundOf(listener.key, listener));
    },
    summary: () => ({ port: API_PORT }),
    diff: ({ key, state }, { balancerArn, targetGroupArn }) => [
      ...differences({ balancerArn: state.LoadBalancerArn }, { balancerArn }, { replace: true }),
      ...differences(
        { targetGroupArn: targetOf(state), protocol: state.Protocol },
        { targetGroupArn, protocol: 'TCP' },
      ),
      ...scope.tagDifferences(state, scope.tags(key)),
    ],
    async create({ balancerArn, targetGroupArn }, { key }) {
      const Tags = tagList(scope.tags(key));
      const input = { LoadBalancerArn: balancerArn, Port: API_PORT, DefaultActions: forwardTo(targetGroupArn), Tags };
      const reply = await elbv2.call('CreateListener', { ...input, Protocol: 'TCP' });
      return foundOf(key, { ...required(reply.Listeners?.[0], 'a listener'), Tags });
    },
    async update({ id: ListenerArn, key, state }, { targetGroupArn }) {
      await retagElb(scope, ListenerArn, state, scope.tags(key));
      if (targetOf(state) === targetGroupArn && state.Protocol === 'TCP') return;
      await elbv2.call('ModifyListener', { ListenerArn, Protocol: 'TCP', DefaultActions: forwardTo(targetGroupArn) });
    },
    delete: ({ id }) => elbv2.send('DeleteListener', { ListenerArn: id }),
  };
}
