// Keeps a working kubeconfig in <cluster>-kubeconfig.
import { KeelsonError } from '../../base/errors.ts';
import { hashOf } from '../../base/hash.ts';
import { kubeconfig } from '../../index.ts';
import { base64, type Metadata, type Secret, secretPath, secretSchema, secretsPath } from '../kube/objects.ts';
import { API_VERSION, type ClusterStatus, GROUP } from '../resources.ts';
import type { Access } from './access.ts';
import type { Run } from './run.ts';
import type { StatusWriter } from './status-writer.ts';

const TTL_MS = 24 * 3_600_000;
const RENEW_AT = `${GROUP}/renew-at`;
/** Of what the kubeconfig is for and of its text, so that an edit is put right. */
const DIGEST = `${GROUP}/digest`;

const nameOf = ({ name }: Metadata): string => `${name}-kubeconfig`;
const pathOf = (cluster: Metadata): string => secretPath({ ...cluster, name: nameOf(cluster) });
const belongsTo = ({ name }: Metadata, { metadata }: Secret): boolean =>
  metadata.ownerReferences.some((owner) => owner.apiVersion === API_VERSION && owner.name === name);

/** Gives the time until it must be renewed. */
export async function refreshKubeconfig(
  run: Run,
  writer: StatusWriter<ClusterStatus>,
  access: Access,
): Promise<number> {
  const { metadata: cluster, status } = writer;
  const [name, path] = [nameOf(cluster), pathOf(cluster)];
  const secret = await run.kube.find(path, secretSchema);
  if (secret && !belongsTo(cluster, secret)) {
    const message = `The Secret ${name}, where the kubeconfig should go, is not this cluster's`;
    throw new KeelsonError('refused', message, 'Delete or rename it.');
  }
  // Each stage of a rotation may change the CAs in it, and the one that signs it.
  const stage = status.rotation ? [status.rotation] : [];
  const digestOf = (value: string | undefined): string =>
    hashOf([cluster.uid, status.id, status.endpoint, value, ...stage]);
  const noted = secret?.metadata.annotations ?? {};
  const leftMs = Date.parse(noted[RENEW_AT] ?? '') - Date.now();
  writer.status = { ...writer.status, ...(secret && { kubeconfigSecret: name }) };
  if (leftMs > 0 && noted[DIGEST] === digestOf(secret?.data.value)) return leftMs;

  const user = `keelson:${cluster.namespace}:${cluster.name}`;
  const value = base64(await kubeconfig(access.at, { ...access.options, user, ttlMs: TTL_MS }));
  const annotations = { [RENEW_AT]: new Date(Date.now() + TTL_MS / 2).toISOString(), [DIGEST]: digestOf(value) };
  const owner = { apiVersion: API_VERSION, kind: 'Cluster', name: cluster.name, uid: cluster.uid, controller: true };
  const body = { metadata: { name, annotations, ownerReferences: [owner] }, data: { value } };
  await run.kube.send(
    secret ? { method: 'PATCH', path, body } : { method: 'POST', path: secretsPath(cluster.namespace), body },
  );
  writer.status = { ...writer.status, kubeconfigSecret: name };
  return TTL_MS / 2;
}

export async function removeKubeconfig({ kube }: Run, cluster: Metadata): Promise<void> {
  const secret = await kube.find(pathOf(cluster), secretSchema);
  if (secret && belongsTo(cluster, secret)) await kube.remove(pathOf(cluster), secret.metadata.uid);
}
