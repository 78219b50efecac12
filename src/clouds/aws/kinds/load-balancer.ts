import type { LoadBalancer } from '@aws-sdk/client-elastic-load-balancing-v2';
import { required } from '../../../base/errors.ts';
import { same } from '../../../base/hash.ts';
import { CloudError } from '../../../engine/faults.ts';
import { differences, type Found, type Kind, type Look, setDifferences } from '../../../engine/resource.ts';
import { type Scope, type Tagged, tagList } from '../scope.ts';
import { apiBalancers } from './shared/api-listings.ts';
import { balancerName, ELB_TAGGING, retagElb } from './shared/balancers.ts';

interface Props {
  scheme: 'internet-facing' | 'internal';
  subnetIds: string[];
  groupId: string;
  dualStack: boolean;
}

type Balancer = LoadBalancer & Tagged;

interface State {
  balancer: Balancer;
  crossZone: boolean;
}

/** Without it, an address in a zone with no healthy control plane answers nobody. */
const CROSS_ZONE = 'load_balancing.cross_zone.enabled';

function foundOf(key: string, state: State): Found<State> {
  const { LoadBalancerArn, DNSName = '', CanonicalHostedZoneId = '', State: progress } = state.balancer;
  const reason = `The load balancer failed: ${progress?.Reason}`;
  return {
    key,
    state,
    id: required(LoadBalancerArn, 'a load balancer ARN'),
    outputs: { dnsName: DNSName, hostedZoneId: CanonicalHostedZoneId },
    status: progress?.Code === 'provisioning' ? 'pending' : undefined,
    failure:
      progress?.Code === 'failed'
        ? new CloudError('invalid', reason, { hint: 'Run the command again, which replaces it.' })
        : undefined,
  };
}

const subnetsOf = ({ AvailabilityZones = [] }: LoadBalancer): string[] =>
  AvailabilityZones.map(({ SubnetId }) => SubnetId ?? '');

export function loadBalancerKind(scope: Scope): Kind<Props, State> {
  const { elbv2 } = scope.aws;

  async function isCrossZone({ sweeping }: Look, { LoadBalancerArn, State: progress }: LoadBalancer): Promise<boolean> {
    if (sweeping || progress?.Code === 'provisioning') return sweeping;
    const { Attributes = [] } = await elbv2.call('DescribeLoadBalancerAttributes', { LoadBalancerArn });
    return Attributes.some(({ Key, Value }) => Key === CROSS_ZONE && Value === 'true');
  }

  return {
    name: 'load-balancer',
    billed: ({ scheme, subnetIds }) => [
      { item: 'load-balancer', count: 1 },
      { item: 'address', count: scheme === 'internal' ? 0 : subnetIds.length },
    ],
    uses: ['target-group', 'subnet', 'security-group', 'internet-gateway'],
    usableEarly: true,
    actions: {
      read: ['DescribeLoadBalancers', 'DescribeLoadBalancerAttributes', 'DescribeTags'].map(
        (a) => `elasticloadbalancing:${a}`,
      ),
      write: [
        ...[
          'CreateLoadBalancer',
          'DeleteLoadBalancer',
          'ModifyLoadBalancerAttributes',
          'SetSubnets',
          'SetSecurityGroups',
        ].map((a) => `elasticloadbalancing:${a}`),
        // Creating one checks these as its caller.
        'ec2:GetSecurityGroupsForVpc',
        'iam:CreateServiceLinkedRole',
        ...ELB_TAGGING,
      ],
    },
    async list(look) {
      const own = await apiBalancers.withDetail(scope, look, (balancer) => isCrossZone(look, balancer));
      return own.map(({ key, item, detail }) => foundOf(key, { balancer: item, crossZone: detail }));
    },
    summary: ({ scheme }) => ({ type: 'network', scheme }),
    diff: ({ key, state: { balancer, crossZone } }, { subnetIds, groupId }) => [
      ...differences({ crossZone }, { crossZone: true }),
      ...setDifferences('subnets', subnetsOf(balancer), subnetIds),
      ...setDifferences('securityGroups', balancer.SecurityGroups ?? [], [groupId]),
      ...scope.tagDifferences(balancer, scope.tags(key)),
    ],
    async create({ scheme, subnetIds, groupId, dualStack }, { key }) {
      const Tags = tagList(scope.tags(key));
      const reply = await elbv2.call('CreateLoadBalancer', {
        Name: balancerName(scope, key),
        Type: 'network',
        Scheme: scheme,
        Subnets: subnetIds,
        SecurityGroups: [groupId],
        IpAddressType: dualStack ? 'dualstack' : 'ipv4',
        Tags,
      });
      return foundOf(key, {
        balancer: { ...required(reply.LoadBalancers?.[0], 'a load balancer'), Tags },
        crossZone: false,
      });
    },
    async update({ id: LoadBalancerArn, key, state: { balancer, crossZone } }, { subnetIds, groupId }) {
      await retagElb(scope, LoadBalancerArn, balancer, scope.tags(key));
      if (!crossZone)
        await elbv2.call('ModifyLoadBalancerAttributes', {
          LoadBalancerArn,
          Attributes: [{ Key: CROSS_ZONE, Value: 'true' }],
        });
      if (!same(subnetsOf(balancer).sort(), subnetIds.toSorted()))
        await elbv2.call('SetSubnets', { LoadBalancerArn, Subnets: subnetIds });
      if (!same(balancer.SecurityGroups, [groupId]))
        await elbv2.call('SetSecurityGroups', { LoadBalancerArn, SecurityGroups: [groupId] });
    },
    delete: ({ id }) => elbv2.send('DeleteLoadBalancer', { LoadBalancerArn: id }),
  };
}
