// What the steward, which runs on control plane machines, asks of a cloud.
import type { ClusterIdentity } from '../../base/identity.ts';
import type { Runtime } from '../../base/runtime.ts';
import type { Calls } from '../../engine/calls.ts';
import type { ObjectStore } from '../../engine/objects.ts';
import type { Machine } from '../../model/machines.ts';

/** Names another metadata service than the cloud's, on a machine. */
export const METADATA_VARIABLE = 'KEELSON_METADATA_URL';

export interface FleetConnection {
  cluster: ClusterIdentity;
  /** What `CloudDrivers.fleet` gave, read back from a file. */
  settings: unknown;
  /** The same for `ControllerCredentials.fleet`. */
  credentials?: unknown;
  runtime: Runtime;
  calls: Calls;
}

/** One cluster's machines, as the control plane's own identity may see them. It signs in at its first call. */
export interface Fleet {
  /**
   * Every control plane machine and worker that is provably the cluster's, as `Site.view` gives them. It takes a few
   * calls for each hundred machines, and holds one page of the cloud's answer at a time.
   */
  machines(): Promise<Machine[]>;
  /** Deletes a worker with its disks, and its group makes another. Safe to repeat. Absent where there are no groups. */
  replace?(machine: Machine): Promise<void>;
  /** Present while the spec has `backups`. It may list, write and remove, but not read. */
  readonly backups?: ObjectStore;
}
