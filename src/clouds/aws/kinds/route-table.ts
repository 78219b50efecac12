import type { RouteTable } from '@aws-sdk/client-ec2';
import { required } from '../../../base/errors.ts';
import { differences, type Found, type Kind, type Look } from '../../../engine/resource.ts';
import { routeTablesIn } from '../listings.ts';
import { type Claimed, EC2_TAGGING, type Scope, tagSpec, tagsOf } from '../scope.ts';
import { ownSubnets } from './subnet.ts';

/** An unmarked table is ours if it has our name and routes one of our subnets. */
export async function ownRouteTables(scope: Scope, look: Look): Promise<Claimed<RouteTable>[]> {
  const tables = await routeTablesIn(scope, look);
  const keyOf = (table: RouteTable): string | undefined => scope.keyInName(tagsOf(table).Name);
  const subnets = tables.some((table) => keyOf(table) && !scope.isMarked(table)) ? await ownSubnets(scope, look) : [];
  return scope.claim(look, tables, (table) =>
    table.Associations?.some(({ SubnetId }) => subnets.some(({ item }) => item.SubnetId === SubnetId))
      ? keyOf(table)
      : undefined,
  );
}

function foundOf(key: string, table: RouteTable): Found<RouteTable> {
  return {
    key,
    id: required(table.RouteTableId, 'a route table id'),
    state: table,
    inUse: !!table.Associations?.length,
  };
}

export function routeTableKind(scope: Scope): Kind<{ vpcId: string }, RouteTable> {
  const { ec2 } = scope.aws;
  return {
    name: 'route-table',
    uses: ['vpc'],
    actions: {
      read: ['ec2:DescribeRouteTables'],
      write: ['ec2:CreateRouteTable', 'ec2:DeleteRouteTable', ...EC2_TAGGING],
    },
    list: async (look) => (await ownRouteTables(scope, look)).map(({ key, item }) => foundOf(key, item)),
    diff: ({ key, state }, { vpcId }) => [
      ...differences({ vpcId: state.VpcId }, { vpcId }, { replace: true }),
      ...scope.tagDifferences(state, scope.tags(key)),
    ],
    async create({ vpcId }, { key, token }) {
      const TagSpecifications = tagSpec('route-table', scope.tags(key));
      const reply = await ec2.call('CreateRouteTable', { VpcId: vpcId, ClientToken: token, TagSpecifications });
      return foundOf(key, required(reply.RouteTable, 'a route table'));
    },
    update: ({ id, key, state }) => scope.retagEc2(id, state, scope.tags(key)),
    async delete({ id }) {
      await ec2.call('DeleteRouteTable', { RouteTableId: id });
    },
    async blockers({ id }, look) {
      const ours = (await ownSubnets(scope, look)).map(({ item }) => item.SubnetId);
      const table = (await routeTablesIn(scope, look)).find(({ RouteTableId }) => RouteTableId === id);
      return (table?.Associations ?? []).map(({ SubnetId, GatewayId }) => ({
        what: `its association with ${SubnetId ?? GatewayId ?? 'the VPC as its main table'}`,
        passing: ours.includes(SubnetId),
      }));
    },
  };
}
