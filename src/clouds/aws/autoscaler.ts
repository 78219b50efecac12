// How the cluster autoscaler finds our groups, and learns what an empty one would give it.
import { type ClusterIdentity, controllerName } from '../../base/identity.ts';
import type { Tags } from '../../engine/store.ts';
import { emptyNodeOf } from '../../kubernetes/addons/autoscaler.ts';
import type { Autoscaler } from '../../kubernetes/addons/drivers.ts';
import type { WorkerPool } from '../../spec/schema.ts';
import type { Scope } from './scope.ts';

export const AUTOSCALER_TAGS = 'k8s.io/cluster-autoscaler/';
const TEMPLATE = `${AUTOSCALER_TAGS}node-template/`;

/** Only autoscaled groups carry it, and the autoscaler may change no others. */
export const discoveryTag = (cluster: ClusterIdentity): string => AUTOSCALER_TAGS + controllerName(cluster);

export function autoscalerTags(cluster: ClusterIdentity, pool: WorkerPool | undefined): Tags {
  if (!pool?.autoscale) return {};
  const { labels, taints } = emptyNodeOf(pool);
  return Object.fromEntries([
    [discoveryTag(cluster), 'owned'],
    [`${TEMPLATE}resources/ephemeral-storage`, `${(pool.stateDisk ?? pool.disk).sizeGb}G`],
    ...labels.map(([key, value]) => [`${TEMPLATE}label/${key}`, value]),
    ...taints.map(([key, value]) => [`${TEMPLATE}taint/${key}`, value]),
  ]);
}

/** It takes each group's bounds from the group, so a change to them needs no restart. */
export function autoscalerFor({ cluster, aws }: Scope): Autoscaler {
  return {
    provider: 'aws',
    args: [`--node-group-auto-discovery=asg:tag=${discoveryTag(cluster)}`],
    env: { AWS_REGION: aws.region },
  };
}
