// What the API says of the cluster's health. Each question is asked once, through the load balancer.
import * as z from 'zod';
import { messageOf } from '../../base/errors.ts';
import { KubernetesApi } from '../remote/api.ts';
import type { KubernetesReader } from '../run.ts';
import { dialBalancer } from '../session.ts';

const ETCD_PODS = '/api/v1/namespaces/kube-system/pods?labelSelector=component%3Detcd,tier%3Dcontrol-plane';

const conditions = z.array(z.object({ type: z.string(), status: z.string() })).default([]);
const listOf = <T extends z.ZodType>(item: T): z.ZodObject<{ items: z.ZodArray<T> }> =>
  z.object({ items: z.array(item) });
const nodesSchema = listOf(
  z.object({
    metadata: z.object({ name: z.string() }),
    status: z.object({ conditions, nodeInfo: z.object({ kubeletVersion: z.string() }) }),
  }),
);
const podsSchema = listOf(
  z.object({ spec: z.object({ nodeName: z.string().default('') }), status: z.object({ conditions }) }),
);

const isReady = (status: { conditions: z.output<typeof conditions> }): boolean =>
  status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
const bare = (version: string): string => version.replace(/^v/, '');

/** What could not be learnt is undefined, and `unchecked` says why. */
export interface Health {
  apiVersion?: string;
  nodes?: Map<string, { ready: boolean; version: string }>;
  /** The names of the nodes whose etcd passes its readiness probe. */
  readyEtcd?: Set<string>;
  unchecked: string[];
}

/** Never throws. It ends when the reader's signal does. */
export async function probeHealth(reader: KubernetesReader): Promise<Health> {
  const api = new KubernetesApi(reader, () => dialBalancer(reader));
  const answers = await Promise.allSettled([
    api.get('/version', z.object({ gitVersion: z.string() })),
    api.get('/api/v1/nodes', nodesSchema),
    api.get(ETCD_PODS, podsSchema),
  ]);
  const health: Health = { unchecked: [] };
  const [version, nodes, pods] = answers;
  if (version.status === 'fulfilled') health.apiVersion = bare(version.value.gitVersion);
  if (nodes.status === 'fulfilled') {
    health.nodes = new Map(
      nodes.value.items.map(({ metadata, status }) => [
        metadata.name,
        { ready: isReady(status), version: bare(status.nodeInfo.kubeletVersion) },
      ]),
    );
  }
  if (pods.status === 'fulfilled') {
    const ready = pods.value.items.filter(({ status }) => isReady(status));
    health.readyEtcd = new Set(ready.map(({ spec }) => spec.nodeName));
  }
  const failed = answers.find((answer) => answer.status === 'rejected');
  if (failed) health.unchecked.push(`Nodes and etcd: ${messageOf(failed.reason)}`);
  return health;
}
