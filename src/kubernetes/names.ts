// Names that running clusters depend on. None may change.
import type { Role } from './machines.ts';
import type { KubernetesFacts } from './run.ts';

/** The API's name inside every cluster. Each machine maps it in /etc/hosts. */
export const API_NAME = 'api.keelson.internal';
/** Bound to cluster-admin by RBAC, so that access can be cut by removing the binding. */
export const ADMIN_GROUP = 'keelson:admins';
export const POOL_LABEL = 'keelson.dev/pool';
export const SSH_USER = 'keelson';

/** Whose host key a machine has: a slot's, a pool's or a bastion's. */
export const hostKeyOwner = (kind: Role | 'bastion', name: string): string => `${kind}/${name}`;

/** What the API servers' certificates must name, besides what kubeadm adds. */
export function apiNames({ spec, view }: KubernetesFacts): string[] {
  const names = [API_NAME, 'localhost', '127.0.0.1', view.api.public, view.api.private, spec.api.dnsName];
  const all = [...names, ...spec.api.extraNames].flatMap((name) =>
    name ? [name.toLowerCase().replace(/\.$/, '')] : [],
  );
  return [...new Set(all)].sort();
}
