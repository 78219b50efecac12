// What all Kubernetes objects share, and Secrets.
import * as z from 'zod';
import { hasStatus, type KubeClient } from './client.ts';

const texts = z.record(z.string(), z.string());

export const metadataSchema = z.object({
  name: z.string(),
  namespace: z.string(),
  uid: z.string(),
  resourceVersion: z.string(),
  generation: z.number().default(0),
  creationTimestamp: z.string(),
  deletionTimestamp: z.string().optional(),
  annotations: texts.default({}),
  finalizers: z.array(z.string()).default([]),
  ownerReferences: z.array(z.object({ apiVersion: z.string(), kind: z.string(), name: z.string() })).default([]),
});
export type Metadata = z.output<typeof metadataSchema>;
export interface Named {
  namespace: string;
  name: string;
}

const objectSchema = z.object({ metadata: metadataSchema });
export const secretSchema = objectSchema.extend({ data: texts.default({}) });
export type Secret = z.output<typeof secretSchema>;

export const keyOf = ({ namespace, name }: Named): string => `${namespace}/${name}`;
export const secretsPath = (namespace: string): string => `/api/v1/namespaces/${namespace}/secrets`;
export const secretPath = ({ namespace, name }: Named): string =>
  `${secretsPath(namespace)}/${encodeURIComponent(name)}`;

export const base64 = (text: string): string => Buffer.from(text).toString('base64');
export const valuesOf = ({ data }: Secret): Record<string, string> =>
  Object.fromEntries(Object.entries(data).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]));

const ATTEMPTS = 8;

/** Says whether the object, that very one, was there to take the change. Others' finalizers are kept. */
export async function setFinalizer(
  kube: KubeClient,
  { path, uid }: { path: string; uid?: string },
  finalizer: string,
  wanted: boolean,
): Promise<boolean> {
  for (let attempt = 1; ; attempt++) {
    const metadata = (await kube.find(path, objectSchema))?.metadata;
    if (!metadata || (uid && uid !== metadata.uid)) return false;
    if (metadata.finalizers.includes(finalizer) === wanted) return true;
    if (wanted && metadata.deletionTimestamp) return false;
    const finalizers = [...metadata.finalizers.filter((other) => other !== finalizer), ...(wanted ? [finalizer] : [])];
    try {
      const body = { metadata: { finalizers, resourceVersion: metadata.resourceVersion } };
      await kube.send({ method: 'PATCH', path, body });
      return true;
    } catch (error) {
      if (attempt === ATTEMPTS || !(hasStatus(error, 409) || hasStatus(error, 404))) throw error;
    }
  }
}
