// The proxy of the spec, as the variables that machines and built-in add-ons get.
import type { ClusterSpec } from '../spec/schema.ts';
import { API_NAME } from './names.ts';

/** AWS, GCP and OpenStack; Alibaba; AWS over IPv6; GCP over IPv6. */
export const METADATA_ADDRESSES: string[] = ['169.254.169.254', '100.100.100.200', 'fd00:ec2::254', 'fd20:ce::254'];
const LOCAL = ['localhost', '127.0.0.1', '::1', API_NAME, '.svc', '.cluster.local', 'metadata.google.internal'];

/** In both cases, since curl and apt read the lower one and some programs only the upper. */
export function proxyVariables({ proxy, network }: ClusterSpec, networkCidr: string): Record<string, string> {
  if (!proxy) return {};
  const ranges = [networkCidr, ...network.podCidrs, ...network.serviceCidrs];
  const direct = [...new Set([...LOCAL, ...METADATA_ADDRESSES, ...ranges, ...(proxy.noProxy ?? [])])].join(',');
  const lower = Object.entries({ http_proxy: proxy.url, https_proxy: proxy.url, no_proxy: direct });
  return Object.fromEntries([...lower, ...lower.map(([name, value]) => [name.toUpperCase(), value])]);
}
