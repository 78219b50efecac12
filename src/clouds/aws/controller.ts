import { controllerName } from '../../base/identity.ts';
import type { CloudController } from '../../kubernetes/machines.ts';
import type { ClusterSpec } from '../../spec/schema.ts';
import type { Scope } from './scope.ts';

const IMAGE = 'registry.k8s.io/provider-aws/cloud-controller-manager';
/** Each minor release of Kubernetes has its own; a newer Kubernetes takes the newest here. */
const NEWEST = { minor: 36, tag: 'v1.36.1' };

/** The cloud controller manager signs in as the control plane's instance role. */
export function controllerFor({ cluster, aws }: Scope, spec: ClusterSpec): CloudController {
  const minor = Number(spec.kubernetes.version.split('.')[1]);
  const families = spec.network.ipFamily === 'dual-stack' ? ['ipv4', 'ipv6'] : ['ipv4'];
  return {
    provider: 'aws',
    image: `${IMAGE}:${minor < NEWEST.minor ? `v1.${minor}.0` : NEWEST.tag}`,
    args: [],
    env: { AWS_REGION: aws.region },
    config: [
      '[Global]',
      `KubernetesClusterID=${controllerName(cluster)}`,
      ...families.map((family) => `NodeIPFamilies=${family}`),
      '',
    ].join('\n'),
  };
}
