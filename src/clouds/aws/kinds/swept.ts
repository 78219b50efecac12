// What Kubernetes' controllers made for the cluster, and what its machines left behind. Only `destroy` looks for these.
import type { Filter, SecurityGroup, Volume } from '@aws-sdk/client-ec2';
import { required } from '../../../base/errors.ts';
import { distinct } from '../../../base/lists.ts';
import { allFinished } from '../../../base/runtime.ts';
import { unless } from '../../../engine/faults.ts';
import type { Found, Kind, Look } from '../../../engine/resource.ts';
import { filter, type Scope, type Tagged } from '../scope.ts';
import { instanceFound, ownInstances } from './instance.ts';
import { ownScalingGroups } from './scaling-group.ts';
import { ownGroups } from './security-group.ts';
import { revokeGroupReferences, ruleSetOf } from './security-rules.ts';
import { allClassicBalancers, allNetworkBalancers, allTargetGroups, apiKeyOf } from './shared/balancers.ts';
import { BLOCKER_READS, blockersOf } from './shared/blockers.ts';
import { describeInstances, describeInterfaces, describeTags, groupsIn, homeVpcIds } from './shared/listings.ts';

function found<T>(id: string | undefined, state: T, key = id): Found<T> {
  return { key: required(key, 'a name'), id: required(id, 'an id'), state };
}

const swept = <T>(kind: Kind<never, T>): Kind => ({ ...kind, swept: true });

const elbActions = (read: string, write: string): Kind['actions'] => ({
  read: [`elasticloadbalancing:${read}`, 'elasticloadbalancing:DescribeTags'],
  write: [`elasticloadbalancing:${write}`],
});
const BALANCERS_USE = [
  'service-target-group',
  'service-security-group',
  'security-group',
  'subnet',
  'internet-gateway',
];

function serviceKinds(scope: Scope): Kind[] {
  const { aws } = scope;
  const made = <T extends Tagged>(items: T[]): T[] => items.filter((item) => scope.isKubernetesMade(item));
  return [
    swept({
      name: 'service-load-balancer',
      uses: BALANCERS_USE,
      actions: elbActions('DescribeLoadBalancers', 'DeleteLoadBalancer'),
      list: async (look) =>
        made(await allNetworkBalancers(scope, look))
          .filter(({ LoadBalancerName }) => !apiKeyOf(scope, LoadBalancerName))
          .map((item) => found(item.LoadBalancerArn, item, item.LoadBalancerName)),
      delete: ({ id }) => aws.elbv2.send('DeleteLoadBalancer', { LoadBalancerArn: id }),
    }),
    swept({
      name: 'classic-load-balancer',
      uses: BALANCERS_USE,
      actions: elbActions('DescribeLoadBalancers', 'DeleteLoadBalancer'),
      list: async (look) =>
        made(await allClassicBalancers(scope, look)).map((item) => found(item.LoadBalancerName, item)),
      delete: ({ id }) => aws.elb.send('DeleteLoadBalancer', { LoadBalancerName: id }),
    }),
    swept({
      name: 'service-target-group',
      uses: ['vpc'],
      actions: elbActions('DescribeTargetGroups', 'DeleteTargetGroup'),
      list: async () =>
        made(await allTargetGroups(scope)).map((item) => found(item.TargetGroupArn, item, item.TargetGroupName)),
      delete: ({ id }) => aws.elbv2.send('DeleteTargetGroup', { TargetGroupArn: id }),
    }),
    swept<SecurityGroup>({
      name: 'service-security-group',
      uses: ['security-group', 'vpc'],
      actions: {
        read: BLOCKER_READS,
        write: ['ec2:DeleteSecurityGroup', 'ec2:RevokeSecurityGroupIngress', 'ec2:RevokeSecurityGroupEgress'],
      },
      async list(look) {
        const [all, own] = await allFinished([groupsIn(scope, look), ownGroups(scope, look)]);
        const groups = made(all).filter(
          (group) => !own.some(({ item }) => item === group) && group.GroupName !== 'default',
        );
        return groups.map((item) => found(item.GroupId, item, item.GroupName));
      },
      blockers: ({ id, state }, look) => blockersOf(scope, look, id, state.VpcId),
      async delete({ id, state }) {
        await unless('missing', revokeGroupReferences(aws, ruleSetOf(state)));
        await aws.ec2.call('DeleteSecurityGroup', { GroupId: id });
      },
    }),
  ];
}

/** AWS Backup and Data Lifecycle Manager copy a volume's tags to its snapshots, which stay theirs. */
const isBackup = ({ Tags = [] }: Tagged): boolean => Tags.some(({ Key = '' }) => /^aws:(backup|dlm):/.test(Key));

function storageKinds(scope: Scope): Kind[] {
  const { ec2 } = scope.aws;
  const owned = filter(`tag:${scope.kubernetesTag}`, 'owned');
  const volumes = async (...Filters: Filter[]): Promise<Found<Volume>[]> =>
    (await ec2.all('DescribeVolumes', { Filters, MaxResults: 500 }, 'Volumes'))
      .filter(({ State }) => State !== 'deleted' && State !== 'deleting')
      .map((item) => found(item.VolumeId, item));
  const actions = { read: ['ec2:DescribeVolumes'], write: ['ec2:DeleteVolume'] };
  const deleteVolume = ({ id }: Found): Promise<void> => ec2.send('DeleteVolume', { VolumeId: id });
  return [
    swept<Volume>({
      name: 'volume',
      uses: [],
      holdsData: true,
      actions,
      list: async () => (await volumes(owned)).filter(({ state }) => scope.isKubernetesMade(state)),
      async blockers({ state }, look) {
        const holders = (state.Attachments ?? []).flatMap(({ InstanceId }) => InstanceId ?? []);
        const others = holders.length > 0 ? await describeInstances(scope.aws, filter('instance-id', ...holders)) : [];
        const ours = (await ownInstances(scope, look)).map(({ item }) => item.InstanceId);
        return others.map(({ InstanceId }) => ({
          what: `instance ${InstanceId}`,
          passing: ours.includes(InstanceId),
        }));
      },
      delete: deleteVolume,
    }),
    swept({
      name: 'snapshot',
      uses: [],
      holdsData: true,
      actions: { read: ['ec2:DescribeSnapshots', 'ec2:DescribeTags'], write: ['ec2:DeleteSnapshot'] },
      async list() {
        // The listing below pages through all of the account's snapshots, whatever its filter.
        const tagged = await describeTags(
          scope.aws,
          filter('resource-type', 'snapshot'),
          filter('key', scope.kubernetesTag),
        );
        if (tagged.length === 0) return [];
        const snapshots = await ec2.all(
          'DescribeSnapshots',
          { OwnerIds: ['self'], Filters: [owned], MaxResults: 1000 },
          'Snapshots',
        );
        return snapshots
          .filter((item) => scope.isKubernetesMade(item) && !isBackup(item))
          .map((item) => found(item.SnapshotId, item));
      },
      delete: ({ id }) => ec2.send('DeleteSnapshot', { SnapshotId: id }),
    }),
    swept<Volume>({
      name: 'machine-disk',
      uses: [],
      actions,
      // Machines take their disks with them, so one that is left was kept or restored by somebody.
      holdsData: true,
      list: async () =>
        (await volumes(scope.idFilter)).filter(({ state }) => scope.owns(state) && state.State === 'available'),
      delete: deleteVolume,
    }),
  ];
}

async function looseInterfaces(scope: Scope, look: Look): Promise<Found[]> {
  const home = await homeVpcIds(scope, look);
  const loose = filter('status', 'available');
  const lists =
    home.length > 0
      ? [[loose, filter('vpc-id', ...home)]]
      : [
          [loose, scope.idFilter],
          [loose, filter('tag-key', scope.kubernetesTag)],
        ];
  const all = (await allFinished(lists.map((filters) => describeInterfaces(scope.aws, ...filters)))).flat();
  return distinct(all, ({ NetworkInterfaceId }) => NetworkInterfaceId)
    .filter(
      ({ Status, TagSet: Tags }) =>
        Status === 'available' && (scope.owns({ Tags }) || scope.isKubernetesMade({ Tags })),
    )
    .map((item) => found(item.NetworkInterfaceId, item));
}

/** Machines of ours that no group will take with it, such as one that was detached. */
async function strayWorkers(scope: Scope, look: Look): Promise<Found[]> {
  const [instances, groups] = await allFinished([ownInstances(scope, look), ownScalingGroups(scope, look)]);
  const members = new Set(groups.flatMap(({ item }) => item.Instances ?? []).map(({ InstanceId }) => InstanceId));
  return instances
    .filter(({ key, item }) => !/^(control-plane|bastion)-/.test(key) && !members.has(item.InstanceId))
    .map(({ item }) => instanceFound(item.InstanceId ?? '', item));
}

export function sweptKinds(scope: Scope): Kind[] {
  const { ec2 } = scope.aws;
  return [
    ...serviceKinds(scope),
    ...storageKinds(scope),
    swept({
      name: 'network-interface',
      uses: ['subnet', 'security-group', 'service-security-group'],
      actions: { read: ['ec2:DescribeNetworkInterfaces'], write: ['ec2:DeleteNetworkInterface'] },
      list: (look) => looseInterfaces(scope, look),
      delete: ({ id }) => ec2.send('DeleteNetworkInterface', { NetworkInterfaceId: id }),
    }),
    swept({
      name: 'worker',
      uses: ['volume', 'subnet', 'security-group', 'instance-profile', 'internet-gateway'],
      slow: true,
      machine: true,
      actions: { read: ['ec2:DescribeInstances'], write: ['ec2:TerminateInstances'] },
      list: (look) => strayWorkers(scope, look),
      delete: ({ id }) => ec2.send('TerminateInstances', { InstanceIds: [id] }),
    }),
  ];
}
