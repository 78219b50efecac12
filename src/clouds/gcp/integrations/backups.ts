// What the control plane needs in order to write backups.
import { someOf } from '../../../base/lists.ts';
import type { BucketPlace } from '../../../spec/buckets.ts';
import type { Flaw } from '../../kit/inspection.ts';
import type { Instance } from '../api/resources.ts';

/** Google's own, since a custom role could not come and go with `backups`: its name stays taken for weeks. */
const BACKUP_ROLE = 'roles/storage.objectUser';
export const BACKUP_PERMISSIONS: readonly string[] = ['create', 'delete', 'list'].map(
  (verb) => `storage.objects.${verb}`,
);

/** Every control plane machine gets it, so that `backups` can be added with no new machine. Roles still decide. */
export const WRITE_SCOPE = 'devstorage.read_write';

/** IAM judges a listing by its bucket alone. */
export function backupGrants(place: BucketPlace | undefined): { role: string; condition: string }[] {
  if (!place) return [];
  const bucket = `projects/_/buckets/${place.bucket}`;
  const condition = `(resource.name == "${bucket}" || resource.name.startsWith("${bucket}/objects/${place.prefix}"))`;
  return [{ role: BACKUP_ROLE, condition }];
}

const canWrite = ({ serviceAccounts: [account] }: Instance): boolean =>
  !account || account.scopes.some((scope) => scope.endsWith(WRITE_SCOPE) || scope.endsWith('/cloud-platform'));

/** The machines of 0.1.0 lack the scope, and only a stopped machine can be given another. */
export function scopeFlaws(controlPlanes: readonly Instance[], areReplaced: boolean): Flaw[] {
  const older = controlPlanes.filter((instance) => !canWrite(instance)).map(({ name }) => name);
  if (older.length === 0 || areReplaced) return [];
  return [
    {
      message: `spec.backups: the access scopes of ${someOf(older, ', ')} allow no writing to Cloud Storage`,
      hint: '`keelson upgrade` replaces them with machines that can write.',
      fatal: older.length === controlPlanes.length,
    },
  ];
}
