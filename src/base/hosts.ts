// Hosts that mean something only to the computer that names them.

/** AWS, GCP and OpenStack; Alibaba; AWS over IPv6; GCP over IPv6. */
export const METADATA_ADDRESSES: string[] = ['169.254.169.254', '100.100.100.200', 'fd00:ec2::254', 'fd20:ce::254'];
export const METADATA_HOSTS: string[] = ['metadata.google.internal', ...METADATA_ADDRESSES];

export function isLoopback(hostname: string): boolean {
  return /^(localhost|.+\.localhost|127(\.\d+){3}|0\.0\.0\.0|\[?::1\]?)\.?$/i.test(hostname);
}
