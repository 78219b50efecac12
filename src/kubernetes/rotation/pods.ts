// What a rotation reads of pods.
import * as z from 'zod';
import type { ClusterConnection } from '../remote/connection.ts';

/** Each namespace has one, with the cluster's CAs. */
export const ROOT_CA = 'kube-root-ca.crt';

const source = z.object({ configMap: z.object({ name: z.string().optional() }).optional() });
const podSchema = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: z.string(),
    uid: z.string(),
    creationTimestamp: z.string(),
    deletionTimestamp: z.string().optional(),
    ownerReferences: z.array(z.object({ kind: z.string(), controller: z.boolean().optional() })).default([]),
  }),
  spec: z.object({
    volumes: z
      .array(source.extend({ projected: z.object({ sources: z.array(source).nullish() }).optional() }))
      .default([]),
  }),
  status: z.object({ phase: z.string().optional() }),
});
export type Pod = z.output<typeof podSchema>;

export const titleOf = ({ metadata }: { metadata: { namespace: string; name: string } }): string =>
  `${metadata.namespace}/${metadata.name}`;

/** Without those that have ended or are stopping. */
export async function livingPods(connection: ClusterConnection): Promise<Pod[]> {
  const pods = await connection.retry('the list of pods', () => connection.api.list('/api/v1/pods', podSchema));
  return pods.filter(
    ({ metadata, status }) => !metadata.deletionTimestamp && status.phase !== 'Succeeded' && status.phase !== 'Failed',
  );
}

/** Most programs read the CAs once. `seconds` is by the control plane's clock. */
export const readCasBefore = ({ metadata, spec }: Pod, seconds: number): boolean =>
  Date.parse(metadata.creationTimestamp) < seconds * 1000 &&
  spec.volumes
    .flatMap((volume) => [volume, ...(volume.projected?.sources ?? [])])
    .some(({ configMap }) => configMap?.name === ROOT_CA);
