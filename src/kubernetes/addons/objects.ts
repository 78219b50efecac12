// Builders for the objects that the built-in add-ons share. All live in kube-system.
import { hashOf } from '../../base/hash.ts';
import { API_PORT } from '../machines.ts';
import { API_NAME } from '../names.ts';

export const NAMESPACE = 'kube-system';
const RBAC = 'rbac.authorization.k8s.io';

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string };
  [field: string]: unknown;
}

export function namespaced(kind: string, name: string, body: object = {}, apiVersion = 'v1'): Manifest {
  return { apiVersion, kind, metadata: { name, namespace: NAMESPACE }, ...body };
}

export type Rule = [apiGroup: string, resources: string[], verbs: string[]];

export function clusterRole(name: string, rules: Rule[]): Manifest {
  return {
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRole',
    metadata: { name },
    rules: rules.map(([group, resources, verbs]) => ({ apiGroups: [group], resources, verbs })),
  };
}

export const serviceAccount = (name: string): object => ({ kind: 'ServiceAccount', name, namespace: NAMESPACE });
export const group = (name: string): object => ({ apiGroup: RBAC, kind: 'Group', name });

export function clusterRoleBinding(name: string, role: string, subject: object): Manifest {
  const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name: role };
  return { apiVersion: `${RBAC}/v1`, kind: 'ClusterRoleBinding', metadata: { name }, roleRef, subjects: [subject] };
}

export function roleBinding(name: string, role: string, subject: object): Manifest {
  const roleRef = { apiGroup: RBAC, kind: 'Role', name: role };
  return namespaced('RoleBinding', name, { roleRef, subjects: [subject] }, `${RBAC}/v1`);
}

export const fromField = (name: string, fieldPath: string): object => ({
  name,
  valueFrom: { fieldRef: { fieldPath } },
});
export const hostPath = (name: string, path: string, type: string): object => ({ name, hostPath: { path, type } });
export const mount = (name: string, mountPath: string, readOnly = false): object => ({ name, mountPath, readOnly });

export interface Daemon {
  name: string;
  /** What it reads only at its start: a change restarts it. */
  config: unknown;
  container: { env: object[]; volumeMounts: object[]; [field: string]: unknown };
  volumes: object[];
  pod?: object;
}

/**
 * A daemon on the host's network. It reaches the API as the kubelet does, so it needs no kube-proxy, and it mounts the
 * host's /etc/hosts because a pod's own copy would not follow a change of address.
 */
export function hostDaemon({ name, config, container, volumes, pod }: Daemon): Manifest {
  const labels = { 'k8s-app': name };
  const env = [
    { name: 'KUBERNETES_SERVICE_HOST', value: API_NAME },
    { name: 'KUBERNETES_SERVICE_PORT', value: String(API_PORT) },
    ...container.env,
  ];
  const volumeMounts = [mount('hosts', '/etc/hosts', true), ...container.volumeMounts];
  const template = {
    metadata: { labels, annotations: { 'keelson.dev/config': hashOf(config) } },
    spec: {
      serviceAccountName: name,
      hostNetwork: true,
      priorityClassName: 'system-node-critical',
      nodeSelector: { 'kubernetes.io/os': 'linux' },
      tolerations: [{ operator: 'Exists' }],
      containers: [{ name, ...container, env, volumeMounts }],
      volumes: [hostPath('hosts', '/etc/hosts', 'File'), ...volumes],
      ...pod,
    },
  };
  return namespaced('DaemonSet', name, { spec: { selector: { matchLabels: labels }, template } }, 'apps/v1');
}
