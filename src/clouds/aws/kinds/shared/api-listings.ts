// The API's own load balancers and target groups. A name cannot change, holds our id and is unique in the region.
import type { LoadBalancer, TargetGroup } from '@aws-sdk/client-elastic-load-balancing-v2';
import { allFinished } from '../../../../base/runtime.ts';
import { unless } from '../../../../engine/faults.ts';
import type { Look } from '../../../../engine/resource.ts';
import type { Claimed } from '../../../kit/scope.ts';
import type { Aws } from '../../api/client.ts';
import type { Scope, Tagged } from '../../scope.ts';
import { API_KEYS, apiKeyOf, balancerName, withTags } from './balancers.ts';

interface Source<T> {
  name: string;
  describe(aws: Aws, Names: string[]): Promise<T[]>;
  arnOf(item: T): string | undefined;
  nameOf(item: T): string | undefined;
}

export interface ApiListing<T> {
  own(scope: Scope, look: Look): Promise<Claimed<T & Tagged>[]>;
  /** `read` does not wait for the tags. One that it finds missing is left out. */
  withDetail<Detail>(
    scope: Scope,
    look: Look,
    read: (item: T) => Promise<Detail>,
  ): Promise<(Claimed<T & Tagged> & { detail: Detail })[]>;
}

function listingOf<T>({ name, describe, arnOf, nameOf }: Source<T>): ApiListing<T> {
  /** Asks for each name apart: one absent name would fail a call for both. */
  const named = (scope: Scope, look: Look): Promise<T[]> =>
    look.once(`named-${name}`, async () => {
      const keys = API_KEYS.filter((key) => key === 'api-private' || scope.spec?.api.access !== 'internal');
      const lists = keys.map((key) => unless('missing', describe(scope.aws, [balancerName(scope, key)])));
      return (await allFinished(lists)).flatMap((list) => list ?? []);
    });
  const own: ApiListing<T>['own'] = (scope, look) =>
    look.once(name, async () => {
      const tagged = await withTags(scope, await named(scope, look), arnOf);
      return scope.claim(look, tagged, (item) => apiKeyOf(scope, nameOf(item)));
    });
  return {
    own,
    async withDetail(scope, look, read) {
      const reads = (await named(scope, look)).map(
        async (item) => [arnOf(item), await unless('missing', read(item))] as const,
      );
      const [claimed, details] = await allFinished([own(scope, look), allFinished(reads)]);
      return claimed.flatMap((each) => {
        const detail = details.find(([arn]) => arn === arnOf(each.item))?.[1];
        return detail === undefined ? [] : [{ ...each, detail }];
      });
    },
  };
}

export const apiBalancers: ApiListing<LoadBalancer> = listingOf({
  name: 'balancers',
  describe: ({ elbv2 }, Names) => elbv2.all('DescribeLoadBalancers', { Names }, 'LoadBalancers'),
  arnOf: ({ LoadBalancerArn }) => LoadBalancerArn,
  nameOf: ({ LoadBalancerName }) => LoadBalancerName,
});

export const apiTargetGroups: ApiListing<TargetGroup> = listingOf({
  name: 'target-groups',
  describe: ({ elbv2 }, Names) => elbv2.all('DescribeTargetGroups', { Names }, 'TargetGroups'),
  arnOf: ({ TargetGroupArn }) => TargetGroupArn,
  nameOf: ({ TargetGroupName }) => TargetGroupName,
});
