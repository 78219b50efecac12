// What the reader of each format takes and gives.
import type { ClusterIdentity } from '../../base/identity.ts';
import type { Secrets } from '../../model/secrets.ts';
import type { BackupManifest, ClusterState } from './format.ts';

export interface Backup extends Partial<Pick<ClusterState, 'place' | 'record'>> {
  manifest: BackupManifest;
  secrets: Secrets;
  /** etcd's snapshot, gzipped, read anew from the file. */
  snapshot(): AsyncGenerator<Buffer>;
}

/** Gives the key that a cluster's record holds for backups with no passphrase. Only format 1 says whose that is. */
export type KeyFinder = (owner?: ClusterIdentity) => Promise<string | undefined>;

/** Each is used only if the backup needs it. */
export interface BackupKeys {
  passphrase?: string;
  /** Backup keys, which are age identities. */
  identities?: readonly string[] | (() => Promise<readonly string[]>);
  findKey?: KeyFinder;
}
