import type { TargetGroup } from '@aws-sdk/client-elastic-load-balancing-v2';
import { required } from '../../../base/errors.ts';
import { differences, type Found, type Kind, type Look } from '../../../engine/resource.ts';
import { API_PORT } from '../../../model/machines.ts';
import { type Scope, type Tagged, tagList } from '../scope.ts';
import { apiTargetGroups } from './shared/api-listings.ts';
import { apiKeyOf, balancerName, ELB_TAGGING, retagElb } from './shared/balancers.ts';

type Group = TargetGroup & Tagged;

interface State {
  group: Group;
  preservesClientIp: boolean;
}

/** With it on, a machine that the balancer routes to itself gets no answer. */
const PRESERVE_CLIENT_IP = 'preserve_client_ip.enabled';

/** An API server fails /readyz before it stops, so it leaves the balancer without dropping requests. */
const HEALTH_CHECK = {
  HealthCheckProtocol: 'HTTPS',
  HealthCheckPath: '/readyz',
  HealthCheckIntervalSeconds: 10,
  HealthCheckTimeoutSeconds: 5,
  HealthyThresholdCount: 2,
  UnhealthyThresholdCount: 2,
} as const;

const foundOf = (key: string, state: State): Found<State> => ({
  key,
  state,
  id: required(state.group.TargetGroupArn, 'a target group ARN'),
});

export function targetGroupKind(scope: Scope): Kind<{ vpcId: string }, State> {
  const { elbv2 } = scope.aws;

  async function preserves({ sweeping }: Look, { TargetGroupArn }: TargetGroup): Promise<boolean> {
    if (sweeping) return false;
    const { Attributes = [] } = await elbv2.call('DescribeTargetGroupAttributes', { TargetGroupArn });
    return !Attributes.some(({ Key, Value }) => Key === PRESERVE_CLIENT_IP && Value === 'false');
  }

  return {
    name: 'target-group',
    uses: ['vpc'],
    actions: {
      read: ['DescribeTargetGroups', 'DescribeTargetGroupAttributes', 'DescribeTags'].map(
        (a) => `elasticloadbalancing:${a}`,
      ),
      write: [
        ...['CreateTargetGroup', 'DeleteTargetGroup', 'ModifyTargetGroup', 'ModifyTargetGroupAttributes'].map(
          (a) => `elasticloadbalancing:${a}`,
        ),
        ...ELB_TAGGING,
      ],
    },
    async list(look) {
      const own = await apiTargetGroups.withDetail(scope, look, (group) => preserves(look, group));
      return own.map(({ key, item, detail }) => foundOf(key, { group: item, preservesClientIp: detail }));
    },
    summary: () => ({ port: API_PORT }),
    diff: ({ key, state: { group, preservesClientIp } }, { vpcId }) => [
      ...differences({ vpcId: group.VpcId }, { vpcId }, { replace: true }),
      ...differences({ ...group, preservesClientIp }, { ...HEALTH_CHECK, preservesClientIp: false }),
      ...scope.tagDifferences(group, scope.tags(key)),
    ],
    async create({ vpcId }, { key }) {
      const Tags = tagList(scope.tags(key));
      const input = { Name: balancerName(scope, key), VpcId: vpcId, Port: API_PORT, ...HEALTH_CHECK, Tags };
      const reply = await elbv2.call('CreateTargetGroup', { ...input, Protocol: 'TCP', TargetType: 'instance' });
      return foundOf(key, {
        group: { ...required(reply.TargetGroups?.[0], 'a target group'), Tags },
        preservesClientIp: true,
      });
    },
    async update({ id: TargetGroupArn, key, state: { group, preservesClientIp } }) {
      await retagElb(scope, TargetGroupArn, group, scope.tags(key));
      if (preservesClientIp)
        await elbv2.call('ModifyTargetGroupAttributes', {
          TargetGroupArn,
          Attributes: [{ Key: PRESERVE_CLIENT_IP, Value: 'false' }],
        });
      if (differences({ ...group }, HEALTH_CHECK).length > 0)
        await elbv2.call('ModifyTargetGroup', { TargetGroupArn, ...HEALTH_CHECK });
    },
    delete: ({ id }) => elbv2.send('DeleteTargetGroup', { TargetGroupArn: id }),
    blockers: async ({ state }) =>
      (state.group.LoadBalancerArns ?? []).map((arn) => ({
        what: `load balancer ${arn}`,
        passing: arn.split('/').some((part) => apiKeyOf(scope, part)),
      })),
  };
}
