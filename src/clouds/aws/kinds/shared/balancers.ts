// Load balancers and target groups with their tags, which these APIs neither filter by nor list.
import type { LoadBalancerDescription } from '@aws-sdk/client-elastic-load-balancing';
import type { LoadBalancer, TargetGroup } from '@aws-sdk/client-elastic-load-balancing-v2';
import { resourceName } from '../../../../base/identity.ts';
import { batches } from '../../../../base/lists.ts';
import { allFinished } from '../../../../base/runtime.ts';
import { unless } from '../../../../engine/faults.ts';
import type { Look } from '../../../../engine/resource.ts';
import type { Tags } from '../../../../engine/store.ts';
import { type Scope, type Tagged, tagList } from '../../scope.ts';
import { homeVpcIds } from './listings.ts';

export const API_KEYS = ['api-public', 'api-private'] as const;
export const ELB_TAGGING: readonly string[] = ['elasticloadbalancing:AddTags', 'elasticloadbalancing:RemoveTags'];
const TAGS_PER_CALL = 20;
const NAME_LENGTH = 32;

export function balancerName({ cluster }: Scope, key: string): string {
  // AWS keeps the prefix `internal-` for itself.
  return resourceName({ ...cluster, name: cluster.name.replace(/^internal/, 'k$&') }, key, NAME_LENGTH);
}

type TagReader = (ids: string[]) => Promise<[id: string | undefined, tags: Tagged['Tags']][]>;

/** One item deleted meanwhile fails its whole batch, which is then asked about one by one. */
async function attachTags<T>(
  items: readonly T[],
  idOf: (item: T) => string | undefined,
  read: TagReader,
): Promise<(T & Tagged)[]> {
  const readBatch: TagReader = async (ids) =>
    (await unless('missing', read(ids))) ??
    (ids.length > 1 ? (await allFinished(ids.map((id) => readBatch([id])))).flat() : []);
  const ids = items.flatMap((item) => idOf(item) ?? []);
  const tags = new Map((await allFinished(batches(ids, TAGS_PER_CALL).map(readBatch))).flat());
  return items.filter((item) => tags.has(idOf(item))).map((item) => ({ ...item, Tags: tags.get(idOf(item)) }));
}

export function withTags<T>(
  { aws }: Scope,
  items: readonly T[],
  arnOf: (item: T) => string | undefined,
): Promise<(T & Tagged)[]> {
  return attachTags(items, arnOf, async (ResourceArns) => {
    const { TagDescriptions = [] } = await aws.elbv2.call('DescribeTags', { ResourceArns });
    return TagDescriptions.map(({ ResourceArn, Tags }) => [ResourceArn, Tags]);
  });
}

export async function retagElb(scope: Scope, arn: string, item: Tagged, wanted: Tags): Promise<void> {
  const { set, removed } = scope.tagChanges(item, wanted);
  if (removed.length > 0) await scope.aws.elbv2.call('RemoveTags', { ResourceArns: [arn], TagKeys: removed });
  if (Object.keys(set).length > 0) await scope.aws.elbv2.call('AddTags', { ResourceArns: [arn], Tags: tagList(set) });
}

async function atHome<T>(scope: Scope, look: Look, items: T[], vpcOf: (item: T) => string | undefined): Promise<T[]> {
  const home = await homeVpcIds(scope, look);
  return items.filter((item) => home.length === 0 || !vpcOf(item) || home.includes(vpcOf(item) ?? ''));
}

/** Everyone's, in the cluster's VPC. */
export function allNetworkBalancers(scope: Scope, look: Look): Promise<(LoadBalancer & Tagged)[]> {
  return look.once('all-balancers', async () => {
    const all = await scope.aws.elbv2.all('DescribeLoadBalancers', { PageSize: 400 }, 'LoadBalancers');
    return withTags(
      scope,
      await atHome(scope, look, all, ({ VpcId }) => VpcId),
      ({ LoadBalancerArn }) => LoadBalancerArn,
    );
  });
}

export function allClassicBalancers(scope: Scope, look: Look): Promise<(LoadBalancerDescription & Tagged)[]> {
  return look.once('all-classic-balancers', async () => {
    const { elb } = scope.aws;
    const all = await elb.all('DescribeLoadBalancers', { PageSize: 400 }, 'LoadBalancerDescriptions');
    return attachTags(
      await atHome(scope, look, all, ({ VPCId }) => VPCId),
      ({ LoadBalancerName }) => LoadBalancerName,
      async (LoadBalancerNames) => {
        const { TagDescriptions = [] } = await elb.call('DescribeTags', { LoadBalancerNames });
        return TagDescriptions.map(({ LoadBalancerName, Tags }) => [LoadBalancerName, Tags]);
      },
    );
  });
}

/** In every VPC, because a target group outlives its own. */
export async function allTargetGroups(scope: Scope): Promise<(TargetGroup & Tagged)[]> {
  const all = await scope.aws.elbv2.all('DescribeTargetGroups', { PageSize: 400 }, 'TargetGroups');
  return withTags(scope, all, ({ TargetGroupArn }) => TargetGroupArn);
}

export function apiKeyOf(scope: Scope, name: string | undefined): string | undefined {
  return API_KEYS.find((key) => balancerName(scope, key) === name);
}
