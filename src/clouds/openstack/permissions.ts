// OpenStack has no policies of a user's own: access is by roles in a project.
import type { ClusterSpec } from '../../spec/schema/index.ts';
import { type Policy, type PolicyRequest, when } from '../kit/permissions.ts';
import { STEWARD_RULES } from './integrations/policies.ts';

export function policy({ spec, purpose }: PolicyRequest): Policy {
  const reads = purpose === 'plan';
  const notes = [
    'OpenStack grants roles in a project, not single actions. Give the cluster a project of its own.',
    ...when(
      reads,
      'Only services with the newer default policies keep a reader from writing; on others it is a member.',
    ),
    ...when(
      !reads && !spec.cloud.openstack?.controllerCloud,
      "An application credential must be unrestricted, since Keelson makes one for the cluster's controllers; or set cloud.openstack.controllerCloud.",
    ),
    ...when(
      spec.backups,
      reads
        ? "The keys for spec.backups.bucket must list the bucket's objects, versions and uploads."
        : "The keys for spec.backups.bucket must list the bucket's objects, versions and uploads, and read, write and delete them under the cluster's prefix. The steward gets the same keys, so let them reach nothing else.",
    ),
  ];
  const rolesWithOlderPolicies = reads ? ['load-balancer_observer'] : ['load-balancer_member', 'creator'];
  return { document: { roles: [reads ? 'reader' : 'member'], rolesWithOlderPolicies }, notes };
}

export function stewardPolicy(spec: ClusterSpec): Policy {
  const named = spec.cloud.openstack?.controllerCloud;
  const notes = [
    named
      ? `The steward shares the application credential of "${named}" with the cluster's controllers, which need more than this. If it has access rules, they must admit these calls too.`
      : "The steward shares the controllers' application credential. One that Keelson makes admits these calls.",
    ...when(
      spec.workers.some(({ repair }) => repair),
      'On OpenStack the steward only reports a worker that needs repair, so it needs no right to write.',
    ),
    ...when(
      spec.backups,
      'For spec.backups.bucket it gets the keys of the run, with which it lists, writes and deletes.',
    ),
  ];
  return { document: { roles: ['reader'], access_rules: STEWARD_RULES }, notes };
}
