// Whether a packet gets through, by the rules that Alibaba Cloud documents for basic security groups.
import { contains, isIpv6 } from '../../src/base/cidr.ts';
import type { AlibabaAccount, Json } from './account.ts';

export interface Endpoint {
  ip: string;
  /** None for a host outside the account. */
  groups: string[];
}

export const outside = (ip: string): Endpoint => ({ ip, groups: [] });

export function endpointOf(instance: Json, family: 4 | 6 = 4): Endpoint {
  const [nic] = instance.NetworkInterfaces.NetworkInterface;
  const ip = family === 4 ? nic.PrimaryIpAddress : nic.Ipv6Sets.Ipv6Set[0].Ipv6Address;
  return { ip, groups: instance.SecurityGroupIds.SecurityGroupId };
}

function matches(rule: Json, peer: Endpoint, protocol: string, port: number): boolean {
  const side = rule.Direction === 'ingress' ? 'Source' : 'Dest';
  const range = rule[`${isIpv6(peer.ip) ? 'Ipv6' : ''}${side}CidrIp`];
  const [first, last] = rule.PortRange.split('/').map(Number);
  const isPeer = range ? contains(range, peer.ip) : peer.groups.includes(rule[`${side}GroupId`]);
  return isPeer && ['ALL', protocol].includes(rule.IpProtocol) && (first === -1 || (port >= first && port <= last));
}

/** `openByDefault` is for a load balancer, whose group lets in whatever it does not drop. */
export async function reachabilityIn(account: AlibabaAccount) {
  const groups: Json = (await account.inventory()).securityGroup;
  function verdict(
    own: Endpoint,
    direction: string,
    peer: Endpoint,
    protocol: string,
    port: number,
  ): boolean | undefined {
    const [first] = own.groups
      .flatMap((id) => groups[id].Permissions.Permission)
      .filter((rule) => rule.Direction === direction && matches(rule, peer, protocol, port))
      .sort((a, b) => a.Priority - b.Priority || Number(b.Policy === 'Drop') - Number(a.Policy === 'Drop'));
    return first && first.Policy === 'Accept';
  }
  return (from: Endpoint, to: Endpoint, protocol: string, port = 0, openByDefault = false): boolean => {
    if (from.groups.some((id) => to.groups.includes(id) && groups[id].InnerAccessPolicy === 'Accept')) return true;
    const leaves = verdict(from, 'egress', to, protocol, port) ?? true;
    return leaves && (verdict(to, 'ingress', from, protocol, port) ?? (openByDefault || to.groups.length === 0));
  };
}
