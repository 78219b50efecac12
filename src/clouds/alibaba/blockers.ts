// Names what keeps a part of the network from being deleted.
import { allFinished } from '../../base/runtime.ts';
import type { Blocker } from '../../engine/resource.ts';
import type { Parameters } from './api/services.ts';
import { balancers, serverGroups } from './models/balancing.ts';
import { groupReferences, interfaces, securityGroups } from './models/compute.ts';
import { natGateways, type VSwitch, vSwitches } from './models/network.ts';
import type { Marked, Scope } from './scope.ts';

/** What is ours is on its way out, and what a service manages goes with whatever it serves. */
function blockersAmong(
  scope: Scope,
  noun: string,
  items: readonly (Marked & { ServiceManaged?: boolean })[],
): Blocker[] {
  return items.map((item) => ({
    what: `${noun} ${item.id}`,
    passing: item.ServiceManaged || scope.owns(item) || scope.isKubernetesMade(item),
  }));
}

async function interfaceBlockers(scope: Scope, filter: Parameters): Promise<Blocker[]> {
  return (await interfaces(scope.api, filter)).flatMap((nic) =>
    blockersAmong(scope, nic.InstanceId ? 'instance' : 'network interface', [{ ...nic, id: nic.InstanceId ?? nic.id }]),
  );
}

export async function vpcBlockers(scope: Scope, VpcId: string): Promise<Blocker[]> {
  const { api } = scope;
  const [switches, groups, pools] = await allFinished([
    vSwitches(api, { VpcId }),
    securityGroups(api, { VpcId }),
    serverGroups(api, { VpcId }),
  ]);
  return [
    ...blockersAmong(scope, 'vSwitch', switches),
    ...blockersAmong(scope, 'security group', groups),
    ...blockersAmong(scope, 'server group', pools),
  ];
}

export async function switchBlockers(scope: Scope, { id, VpcId }: VSwitch): Promise<Blocker[]> {
  const [nics, inVpc, gateways] = await allFinished([
    interfaceBlockers(scope, { VSwitchId: id }),
    balancers(scope.api, { VpcIds: [VpcId] }),
    natGateways(scope.api, { VpcId }),
  ]);
  const balancersHere = inVpc.filter(({ ZoneMappings }) => ZoneMappings.some(({ VSwitchId }) => VSwitchId === id));
  const gatewaysHere = gateways.filter(({ NatGatewayPrivateInfo }) => NatGatewayPrivateInfo?.VswitchId === id);
  return [
    ...nics,
    ...blockersAmong(scope, 'load balancer', balancersHere),
    ...blockersAmong(scope, 'NAT gateway', gatewaysHere),
  ];
}

export async function groupBlockers(scope: Scope, id: string): Promise<Blocker[]> {
  const [nics, references, own] = await allFinished([
    interfaceBlockers(scope, { SecurityGroupId: id }),
    groupReferences(scope.api, { SecurityGroupId: [id] }),
    securityGroups(scope.api, scope.idFilter),
  ]);
  const naming = references.flatMap(({ ReferencingSecurityGroups }) => ReferencingSecurityGroups);
  return [
    ...nics,
    ...naming.map(({ SecurityGroupId }) => ({
      what: `a rule of security group ${SecurityGroupId}`,
      passing: own.some((group) => group.id === SecurityGroupId),
    })),
  ];
}
