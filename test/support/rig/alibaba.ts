// The rig's view of a simulated Alibaba Cloud account.
import { onTestFinished } from 'vitest';
import { type AlibabaAccount, type Json, openAlibabaAccount } from '../../alibaba/account.ts';
import { alibabaMachineSide } from './alibaba-metadata.ts';
import { Rig } from './rig.ts';
import type { MachineSide } from './token-metadata.ts';
import type { CloudAdapter, HealthCheck, WorldMachine } from './world.ts';

/** Unless told otherwise, a server group connects to each backend's own port. */
function checkOf(group: Json | undefined): HealthCheck | undefined {
  const {
    HealthCheckEnabled,
    HealthCheckType = 'TCP',
    HealthCheckConnectPort,
    HealthCheckUrl,
  } = group?.HealthCheck ?? {};
  if (HealthCheckEnabled === false) return undefined;
  return { protocol: HealthCheckType, port: HealthCheckConnectPort || undefined, path: HealthCheckUrl };
}

/** This controller compares the whole annotation with each single address, and knows of IPv6 only behind a gate. */
function nodeAddresses({ privateIp, ipv6 }: WorldMachine, provided: string | undefined, config: string) {
  const gates: string[] = JSON.parse(config).Global.featureGates?.split(',') ?? [];
  const own = ipv6 && gates.includes('IPv6DualStack=true') ? [privateIp, ipv6] : [privateIp];
  if (provided === undefined) return own;
  return own.includes(provided) ? [provided] : undefined;
}

export function alibabaAdapter(account: AlibabaAccount): CloudAdapter & MachineSide {
  function machineOf({
    InstanceId: id,
    RegionId,
    ZoneId,
    HostName,
    VpcAttributes,
    PublicIpAddress,
    NetworkInterfaces,
  }: Json): WorldMachine {
    return {
      id,
      zone: ZoneId,
      // The lab takes no capitals.
      hostname: HostName.toLowerCase(),
      privateIp: VpcAttributes.PrivateIpAddress.IpAddress[0],
      publicIp: PublicIpAddress.IpAddress[0],
      ipv6: NetworkInterfaces.NetworkInterface[0].Ipv6Sets?.Ipv6Set[0].Ipv6Address,
      nodeName: `${RegionId}.${id}`,
      providerId: `${RegionId}.${id}`,
      userData: async () =>
        Buffer.from((await account.call('ecs:DescribeUserData', { InstanceId: id })).UserData, 'base64'),
    };
  }

  return {
    env: account.env,
    ...alibabaMachineSide(account),
    nodeAddresses,
    async observe() {
      const inventory = await account.inventory();
      const all = (kind: string): Json[] => Object.values(inventory[kind] ?? {});
      const machines = all('instance')
        .filter(({ Status }) => Status === 'Running')
        .map(machineOf);
      const targetsOf = (groupId: string) =>
        all('backendServer')
          .filter(({ ServerGroupId }) => ServerGroupId === groupId)
          .flatMap(({ ServerId, Port }) =>
            machines.filter(({ id }) => id === ServerId).map(({ privateIp }) => ({ address: privateIp, port: Port })),
          );
      const balancers = all('loadBalancer').map(({ LoadBalancerId, DNSName, AddressType }) => ({
        host: DNSName,
        internal: AddressType === 'Intranet',
        listeners: all('listener')
          .filter((listener) => listener.LoadBalancerId === LoadBalancerId)
          .map(({ ListenerPort, ServerGroupId }) => ({
            port: ListenerPort,
            targets: targetsOf(ServerGroupId),
            check: checkOf(all('serverGroup').find((group) => group.ServerGroupId === ServerGroupId)),
          })),
      }));
      return { machines, balancers };
    },
  };
}

/** A new account and its rig, which last until the test ends. */
export async function startAlibabaRig(): Promise<{ account: AlibabaAccount; rig: Rig }> {
  const account = await openAlibabaAccount();
  onTestFinished(() => account.close());
  const rig = await Rig.start(alibabaAdapter(account));
  onTestFinished(() => rig.close(), 120_000);
  return { account, rig };
}
