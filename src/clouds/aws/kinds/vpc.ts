import type { Vpc } from '@aws-sdk/client-ec2';
import { canonicalCidr } from '../../../base/cidr.ts';
import { required } from '../../../base/errors.ts';
import { allFinished } from '../../../base/runtime.ts';
import { unless } from '../../../engine/faults.ts';
import { type Blocker, differences, type Found, type Kind, type Look } from '../../../engine/resource.ts';
import { blockedBy } from '../../../engine/steps.ts';
import { EC2_TAGGING, type Scope, tagSpec } from '../scope.ts';
import { ownRouteTables } from './route-table.ts';
import { ownGroups } from './security-group.ts';
import { ATTACHMENT_READS, attachmentsOf } from './shared/attachments.ts';
import { BLOCKER_READS, blockersOf } from './shared/blockers.ts';
import { groupsIn, ownVpcs, routeTablesIn, subnetsIn } from './shared/listings.ts';
import { ownSubnets } from './subnet.ts';

interface Props {
  cidr: string;
  ipv6: boolean;
}

interface State {
  vpc: Vpc;
  dnsSupport: boolean;
  dnsHostnames: boolean;
  /** What others have put into it. Only `destroy` looks. */
  strangers: string[];
}

const DNS_ON = { dnsSupport: true, dnsHostnames: true };

export function ipv6BlockOf(vpc: Vpc): { cidr: string | undefined; ready: boolean } | undefined {
  const block = vpc.Ipv6CidrBlockAssociationSet?.find(({ Ipv6CidrBlockState }) =>
    Ipv6CidrBlockState?.State?.startsWith('associat'),
  );
  return (
    block && {
      cidr: block.Ipv6CidrBlock && canonicalCidr(block.Ipv6CidrBlock),
      ready: block.Ipv6CidrBlockState?.State === 'associated',
    }
  );
}

function foundOf(key: string, state: State, inUse = false): Found<State> {
  const block = ipv6BlockOf(state.vpc);
  return {
    key,
    state,
    inUse,
    id: required(state.vpc.VpcId, 'a VPC id'),
    outputs: block?.ready && block.cidr ? { ipv6Cidr: block.cidr } : {},
    status: state.vpc.State === 'pending' || block?.ready === false ? 'pending' : undefined,
  };
}

async function strangersIn(scope: Scope, look: Look, vpcId: string | undefined): Promise<string[]> {
  const own = await allFinished([ownSubnets(scope, look), ownRouteTables(scope, look), ownGroups(scope, look)]);
  const ours = new Set<unknown>(own.flatMap((claimed) => claimed.map(({ item }) => item)));
  const foreign = <T extends { VpcId?: string }>(items: T[]): T[] =>
    items.filter((item) => item.VpcId === vpcId && !ours.has(item));
  return [
    ...foreign(await subnetsIn(scope, look)).map(({ SubnetId }) => `subnet ${SubnetId}`),
    ...foreign(await routeTablesIn(scope, look))
      .filter(({ Associations = [] }) => !Associations.some(({ Main }) => Main))
      .map(({ RouteTableId }) => `route table ${RouteTableId}`),
    ...foreign(await groupsIn(scope, look))
      .filter((group) => group.GroupName !== 'default' && !scope.isKubernetesMade(group))
      .map(({ GroupId, GroupName }) => `security group ${GroupId} (${GroupName})`),
  ];
}

export const allBlockersOf = async (scope: Scope, look: Look, id: string): Promise<Blocker[]> =>
  (await allFinished([blockersOf(scope, look, id, id), attachmentsOf(scope, id)])).flat();

export function vpcKind(scope: Scope): Kind<Props, State> {
  const { ec2 } = scope.aws;

  async function read(look: Look, key: string, vpc: Vpc): Promise<Found<State>> {
    const { VpcId } = vpc;
    if (look.sweeping) return foundOf(key, { vpc, ...DNS_ON, strangers: await strangersIn(scope, look, VpcId) });
    const [support, hostnames, subnets, groups] = await allFinished([
      ec2.call('DescribeVpcAttribute', { VpcId, Attribute: 'enableDnsSupport' }),
      ec2.call('DescribeVpcAttribute', { VpcId, Attribute: 'enableDnsHostnames' }),
      subnetsIn(scope, look),
      groupsIn(scope, look),
    ]);
    const dns = { dnsSupport: !!support.EnableDnsSupport?.Value, dnsHostnames: !!hostnames.EnableDnsHostnames?.Value };
    const inUse = [...subnets, ...groups].some((item) => item.VpcId === VpcId && scope.owns(item));
    return foundOf(key, { vpc, ...dns, strangers: [] }, inUse);
  }

  return {
    name: 'vpc',
    uses: [],
    actions: {
      read: ['ec2:DescribeVpcs', 'ec2:DescribeVpcAttribute', ...BLOCKER_READS, ...ATTACHMENT_READS],
      write: ['ec2:CreateVpc', 'ec2:ModifyVpcAttribute', 'ec2:DeleteVpc', ...EC2_TAGGING],
    },
    async list(look) {
      const vpcs = await ownVpcs(scope, look);
      return (await allFinished(vpcs.map(({ key, item }) => unless('missing', read(look, key, item))))).flatMap(
        (found) => found ?? [],
      );
    },
    summary: (props) => ({ ...props }),
    diff: ({ key, state }) => [
      ...differences({ ...state }, DNS_ON),
      ...scope.tagDifferences(state.vpc, scope.tags(key)),
    ],
    async create({ cidr, ipv6 }, { key }) {
      const TagSpecifications = tagSpec('vpc', scope.tags(key));
      const reply = await ec2.call('CreateVpc', {
        CidrBlock: cidr,
        AmazonProvidedIpv6CidrBlock: ipv6 || undefined,
        TagSpecifications,
      });
      const vpc = required(reply.Vpc, 'a VPC');
      const found = foundOf(key, { vpc, dnsSupport: true, dnsHostnames: false, strangers: [] });
      scope.lastVpcIds = [found.id];
      return found;
    },
    async update({ id: VpcId, key, state }) {
      await scope.retagEc2(VpcId, state.vpc, scope.tags(key));
      if (!state.dnsSupport) await ec2.call('ModifyVpcAttribute', { VpcId, EnableDnsSupport: { Value: true } });
      if (!state.dnsHostnames) await ec2.call('ModifyVpcAttribute', { VpcId, EnableDnsHostnames: { Value: true } });
    },
    async delete({ id, state }) {
      // AWS's own refusal would not say what is in the way.
      const attached = (await attachmentsOf(scope, id)).filter(({ passing }) => !passing);
      const foreign = [...state.strangers.map((what) => ({ what })), ...attached];
      if (foreign.length > 0) throw blockedBy(id, foreign);
      await ec2.call('DeleteVpc', { VpcId: id });
      scope.lastVpcIds = [];
    },
    blockers: ({ id }, look) => allBlockersOf(scope, look, id),
  };
}
