// The EC2 listings that several kinds read. Each is made once per look.
import type {
  Filter,
  Instance,
  NatGateway,
  NetworkInterface,
  RouteTable,
  SecurityGroup,
  Subnet,
  TagDescription,
  Vpc,
} from '@aws-sdk/client-ec2';
import { same } from '../../../../base/hash.ts';
import { batches, distinct } from '../../../../base/lists.ts';
import { allFinished } from '../../../../base/runtime.ts';
import type { Look } from '../../../../engine/resource.ts';
import type { Claimed } from '../../../kit/scope.ts';
import type { Aws } from '../../api/client.ts';
import { filter, type Scope, type Tagged } from '../../scope.ts';
import { liveIn, NOT_TERMINATED } from './hosts.ts';

export const VPC_KEY = 'network';

export const describeVpcs = (aws: Aws, ...Filters: Filter[]): Promise<Vpc[]> =>
  aws.ec2.all('DescribeVpcs', { Filters, MaxResults: 1000 }, 'Vpcs');

export const describeSubnets = (aws: Aws, ...Filters: Filter[]): Promise<Subnet[]> =>
  aws.ec2.all('DescribeSubnets', { Filters, MaxResults: 1000 }, 'Subnets');

export const describeRouteTables = (aws: Aws, ...Filters: Filter[]): Promise<RouteTable[]> =>
  aws.ec2.all('DescribeRouteTables', { Filters, MaxResults: 100 }, 'RouteTables');

export const describeGroups = (aws: Aws, ...Filters: Filter[]): Promise<SecurityGroup[]> =>
  aws.ec2.all('DescribeSecurityGroups', { Filters, MaxResults: 1000 }, 'SecurityGroups');

export const describeInterfaces = (aws: Aws, ...Filters: Filter[]): Promise<NetworkInterface[]> =>
  aws.ec2.all('DescribeNetworkInterfaces', { Filters, MaxResults: 1000 }, 'NetworkInterfaces');

export async function describeInstances(aws: Aws, ...filters: Filter[]): Promise<Instance[]> {
  const input = { Filters: [...filters, NOT_TERMINATED], MaxResults: 1000 };
  return liveIn(await aws.ec2.all('DescribeInstances', input, 'Reservations'));
}

export async function describeNatGateways(aws: Aws, ...Filter: Filter[]): Promise<NatGateway[]> {
  const gateways = await aws.ec2.all('DescribeNatGateways', { Filter, MaxResults: 1000 }, 'NatGateways');
  return gateways.filter(({ State }) => State !== 'deleted');
}

export const describeTags = (aws: Aws, ...Filters: Filter[]): Promise<TagDescription[]> =>
  aws.ec2.all('DescribeTags', { Filters, MaxResults: 1000 }, 'Tags');

const VALUES_PER_FILTER = 200;

/** The tags that resources have now, by id. */
export async function ec2TagsOn(aws: Aws, ids: readonly string[]): Promise<Map<string, TagDescription[]>> {
  const lists = await allFinished(
    batches(ids, VALUES_PER_FILTER).map((some) => describeTags(aws, filter('resource-id', ...some))),
  );
  const tags = new Map<string, TagDescription[]>(ids.map((id) => [id, []]));
  for (const tag of lists.flat()) tags.get(tag.ResourceId ?? '')?.push(tag);
  return tags;
}

/** A VPC that lost its tags is ours if the record says that we made the network and it holds our planned subnets. */
async function untaggedVpcs(scope: Scope): Promise<Vpc[]> {
  const { details } = scope;
  if (!details || details.borrowedVpc) return [];
  const planned = new Set(details.subnets.map(({ cidr }) => cidr));
  const subnets = await describeSubnets(scope.aws, scope.idFilter);
  const ids = subnets
    .filter((subnet) => scope.owns(subnet) && planned.has(subnet.CidrBlock ?? ''))
    .map(({ VpcId }) => VpcId ?? '');
  if (ids.length === 0) return [];
  const vpcs = await describeVpcs(scope.aws, filter('vpc-id', ...new Set(ids)));
  return vpcs.filter(
    (vpc) => ids.includes(vpc.VpcId ?? '') && vpc.CidrBlock === scope.placement?.networkCidr && !vpc.IsDefault,
  );
}

export function ownVpcs(scope: Scope, look: Look): Promise<Claimed<Vpc>[]> {
  return look.once('vpcs', async () => {
    if (scope.details?.borrowedVpc) return [];
    const tagged = (await describeVpcs(scope.aws, scope.idFilter)).filter((vpc) => scope.owns(vpc));
    const own = scope.claim(look, tagged.length > 0 ? tagged : await untaggedVpcs(scope), () => VPC_KEY);
    scope.lastVpcIds = own.map(({ item }) => item.VpcId ?? '');
    return own;
  });
}

export async function ownVpcIds(scope: Scope, look: Look): Promise<string[]> {
  return (await ownVpcs(scope, look)).map(({ item }) => item.VpcId ?? '');
}

/** The VPCs that the cluster lives in, own or existing. Empty if that is not known. */
export async function homeVpcIds(scope: Scope, look: Look): Promise<string[]> {
  const borrowed = scope.details?.borrowedVpc;
  return borrowed ? [borrowed.id] : ownVpcIds(scope, look);
}

/** What carries our id, and in an existing VPC what has only our name left, for a proof to judge. */
async function taggedOrNamed<T extends Tagged>(
  scope: Scope,
  describe: (aws: Aws, ...filters: Filter[]) => Promise<T[]>,
): Promise<T[]> {
  const vpcId = scope.details?.borrowedVpc?.id;
  const [tagged, named] = await allFinished([
    describe(scope.aws, scope.idFilter),
    vpcId ? describe(scope.aws, filter('vpc-id', vpcId), filter('tag:Name', scope.name('*'))) : [],
  ]);
  return [...tagged.filter((item) => scope.owns(item)), ...named.filter((item) => !scope.owns(item))];
}

/** In our own VPC everything is listed, so that what lost its tags shows too. An existing one may be vast. */
function inNetwork<T extends Tagged>(
  name: string,
  describe: (aws: Aws, ...filters: Filter[]) => Promise<T[]>,
  elsewhere: (scope: Scope) => Promise<T[]> = (scope) => taggedOrNamed(scope, describe),
): (scope: Scope, look: Look) => Promise<T[]> {
  return (scope, look) =>
    look.once(name, async () => {
      const inside = (vpcIds: readonly string[]): Promise<T[]> => describe(scope.aws, filter('vpc-id', ...vpcIds));
      const guess = scope.lastVpcIds;
      const [ids, guessed] = await allFinished([ownVpcIds(scope, look), guess.length > 0 ? inside(guess) : []]);
      if (ids.length === 0) return elsewhere(scope);
      return same(ids, guess) ? guessed : inside(ids);
    });
}

type Listing<T> = (scope: Scope, look: Look) => Promise<T[]>;

export const subnetsIn: Listing<Subnet> = inNetwork('subnets', describeSubnets);
export const routeTablesIn: Listing<RouteTable> = inNetwork('route-tables', describeRouteTables);
export const natGatewaysIn: Listing<NatGateway> = inNetwork('nat-gateways', describeNatGateways);

/** With the groups that Kubernetes made, whose rules in ours must stay. */
export const groupsIn: Listing<SecurityGroup> = inNetwork('security-groups', describeGroups, async (scope) => {
  const lists = await allFinished([
    describeGroups(scope.aws, filter('group-name', scope.name('*'))),
    describeGroups(scope.aws, filter('tag-key', scope.kubernetesTag)),
    describeGroups(scope.aws, filter('tag:elbv2.k8s.aws/cluster', `${scope.cluster.name}-${scope.cluster.id}`)),
  ]);
  return distinct(lists.flat(), ({ GroupId }) => GroupId);
});

export const instancesIn: Listing<Instance> = inNetwork('instances', describeInstances, async (scope) => {
  const groups = ['control-plane', 'worker'].map((key) => scope.name(key));
  const lists = await allFinished([
    describeInstances(scope.aws, scope.idFilter),
    describeInstances(scope.aws, filter('instance.group-name', ...groups)),
  ]);
  return distinct(lists.flat(), ({ InstanceId }) => InstanceId);
});
