// The rig's view of a simulated Alibaba Cloud account.
import type { AlibabaAccount, Json } from '../../alibaba/account.ts';
import type { CloudAdapter, WorldMachine } from './world.ts';

export function alibabaAdapter(account: AlibabaAccount): CloudAdapter {
  function machineOf({
    InstanceId: id,
    RegionId,
    ZoneId,
    HostName,
    VpcAttributes,
    PublicIpAddress,
  }: Json): WorldMachine {
    return {
      id,
      zone: ZoneId,
      // The lab takes no capitals.
      hostname: HostName.toLowerCase(),
      privateIp: VpcAttributes.PrivateIpAddress.IpAddress[0],
      publicIp: PublicIpAddress.IpAddress[0],
      nodeName: `${RegionId}.${id}`,
      providerId: `${RegionId}.${id}`,
      userData: async () =>
        Buffer.from((await account.call('ecs:DescribeUserData', { InstanceId: id })).UserData, 'base64'),
    };
  }

  return {
    env: account.env,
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
          .map(({ ListenerPort, ServerGroupId }) => ({ port: ListenerPort, targets: targetsOf(ServerGroupId) })),
      }));
      return { machines, balancers };
    },
  };
}
