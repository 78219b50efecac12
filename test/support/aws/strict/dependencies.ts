import { type Doc, docs, text, texts } from '../document.ts';
import { type AwsError, error, succeeded } from '../reply.ts';
import type { Params } from '../request.ts';
import { BALANCER, EGRESS_GATEWAY, GROUP, INSTANCE, listAll, NAT } from './kinds.ts';
import { guard, type Layer, type Passing, type View } from './layer.ts';
import { templateData } from './templates.ts';

/** Something with an interface in a VPC. */
export interface Tenant {
  id: string;
  vpc: string;
  subnets: string[];
  groups: string[];
  isPublic: boolean;
}

async function balancers(view: View): Promise<Tenant[]> {
  const classic = await view.list('elb', 'DescribeLoadBalancers', 'LoadBalancerDescriptions.member');
  return [...classic, ...(await listAll(view, BALANCER))].map((balancer) => ({
    id: text(balancer, 'LoadBalancerArn') || text(balancer, 'LoadBalancerName'),
    vpc: text(balancer, 'VpcId') || text(balancer, 'VPCId'),
    subnets: [...texts(balancer, 'Subnets.member'), ...texts(balancer, 'AvailabilityZones.member.SubnetId')],
    groups: texts(balancer, 'SecurityGroups.member'),
    isPublic: balancer.Scheme !== 'internal',
  }));
}

/** moto launches a scaling group's instances without their template's security groups. */
async function templateGroups(view: View, instance: Doc): Promise<string[]> {
  const tag = (key: string): string =>
    text(docs(instance, 'tagSet.item').find((each) => each.key === `aws:ec2launchtemplate:${key}`) ?? {}, 'value');
  const data = await templateData(view, { id: tag('id'), version: tag('version') });
  return [...texts(data, 'securityGroupIdSet.item'), ...texts(data, 'networkInterfaceSet.item.groupSet.groupId')];
}

async function instances(view: View): Promise<Tenant[]> {
  const tenants: Tenant[] = [];
  for (const instance of await listAll(view, INSTANCE)) {
    if (text(instance, 'instanceState.name') === 'terminated') continue;
    tenants.push({
      id: text(instance, 'instanceId'),
      vpc: text(instance, 'vpcId'),
      subnets: texts(instance, 'subnetId'),
      groups: [...texts(instance, 'groupSet.item.groupId'), ...(await templateGroups(view, instance))],
      isPublic: text(instance, 'ipAddress') !== '',
    });
  }
  return tenants;
}

async function natGateways(view: View): Promise<Tenant[]> {
  return (await listAll(view, NAT))
    .filter((nat) => nat.state !== 'deleted')
    .map((nat) => ({
      id: text(nat, 'natGatewayId'),
      vpc: text(nat, 'vpcId'),
      subnets: texts(nat, 'subnetId'),
      groups: [],
      isPublic: nat.connectivityType !== 'private',
    }));
}

const violation = (message: string): AwsError => error('DependencyViolation', message);
const NOT_YOURS = error('AuthFailure', 'You do not have permission to access the specified resource.');

/** Refuses deletes that come out of order. A deleted balancer's interfaces stay in `lingering` for a while. */
export function dependencies(view: View, lingering: Passing<Tenant>): Layer {
  async function anyTenant(uses: (tenant: Tenant) => boolean, ...sources: (typeof balancers)[]): Promise<boolean> {
    if (lingering.values.some(uses)) return true;
    for (const source of sources) if ((await source(view)).some(uses)) return true;
    return false;
  }
  const addresses = (): Promise<Doc[]> => view.list('ec2', 'DescribeAddresses', 'addressesSet.item');

  const checks: Record<string, (params: Params) => Promise<AwsError | false>> = {
    'ec2:DeleteSubnet': async ({ SubnetId = '' }) =>
      (await anyTenant((tenant) => tenant.subnets.includes(SubnetId), balancers, instances)) &&
      violation(`The subnet '${SubnetId}' has dependencies and cannot be deleted.`),
    'ec2:DeleteSecurityGroup': async ({ GroupId = '' }) =>
      (await anyTenant((tenant) => tenant.groups.includes(GroupId), balancers, instances)) &&
      violation(`resource ${GroupId} has a dependent object`),
    'ec2:DetachInternetGateway': async ({ VpcId }) =>
      (await anyTenant((tenant) => tenant.isPublic && tenant.vpc === VpcId, natGateways, balancers, instances)) &&
      violation(
        `Network ${VpcId} has some mapped public address(es). Please unmap those public address(es) before detaching the gateway.`,
      ),
    'ec2:DeleteVpc': async ({ VpcId = '' }) => {
      const groups = await view.list('ec2', 'DescribeSecurityGroups', 'securityGroupInfo.item');
      const gateways = await listAll(view, EGRESS_GATEWAY);
      const used =
        groups.some((group) => group.vpcId === VpcId && group.groupName !== 'default') ||
        gateways.some((gateway) => text(gateway, 'attachmentSet.item.vpcId') === VpcId);
      return used && violation(`The vpc '${VpcId}' has dependencies and cannot be deleted.`);
    },
    'ec2:ReleaseAddress': async ({ AllocationId }) =>
      (await addresses()).some((address) => address.allocationId === AllocationId && address.associationId) &&
      NOT_YOURS,
    'ec2:DisassociateAddress': async ({ AssociationId = '' }) =>
      (await listAll(view, NAT)).some(
        (nat) =>
          nat.state !== 'deleted' && texts(nat, 'natGatewayAddressSet.item.associationId').includes(AssociationId),
      ) && NOT_YOURS,
    'autoscaling:DeleteAutoScalingGroup': async ({ AutoScalingGroupName = '', ForceDelete }) =>
      ForceDelete !== 'true' &&
      (await listAll(view, GROUP, { 'AutoScalingGroupNames.member.1': AutoScalingGroupName })).some(
        (group) => docs(group, 'Instances.member').length > 0,
      ) &&
      error('ResourceInUse', 'You cannot delete an AutoScalingGroup while there are instances still in the group.'),
  };
  const refuse = guard(async (request) => (await checks[request.name]?.(request.params)) || undefined);

  return async (request, next) => {
    if (request.action !== 'DeleteLoadBalancer' || !view.faults().slowMs) return refuse(request, next);
    const id = request.params.LoadBalancerArn ?? request.params.LoadBalancerName;
    const balancer = (await balancers(view)).find((tenant) => tenant.id === id);
    const reply = await next(request);
    if (balancer && succeeded(reply)) lingering.add(balancer.id, balancer);
    return reply;
  };
}
