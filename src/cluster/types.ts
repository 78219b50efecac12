// The library's public options and results.
import type { KeelsonEvent } from '../base/events.ts';
import type { Clock, Environment } from '../base/runtime.ts';
import type { Change } from '../engine/resource.ts';
import type { MachineState, Role } from '../kubernetes/machines.ts';
import type { Via } from '../kubernetes/run.ts';
import type { CloudName, ClusterInput } from '../spec/schema.ts';

/** Where clusters live. */
export interface Location {
  cloud: CloudName;
  region: string;
  project?: string;
}

/** A living cluster: its spec, or its name and location. */
export type Target = ClusterInput | (Location & { name: string });

export interface RunOptions {
  /** Aborting lets the calls in flight finish, frees the lease and throws `interrupted`. */
  signal?: AbortSignal;
  onEvent?: (event: KeelsonEvent) => void;
  /** Credentials, endpoints and switches. Default: `process.env`. */
  env?: Environment;
  timeoutMs?: number;
  clock?: Clock;
  /** In [0, 1). Used for ids and jitter, never for keys. */
  random?: () => number;
}

export interface Plan {
  cluster: string;
  /** Equal for equal changes, whatever ids the cloud generates. */
  digest: string;
  changes: Change[];
  warnings: string[];
  /** What this run could not or may not compare. */
  unchecked: string[];
}

export interface PlanOptions extends RunOptions {
  /**
   * `apply`, the default, reads the files that `spec.addons` names and runs helm. `skip` leaves add-ons as they are.
   * `refuse` is for specs from people who may not read this computer's files.
   */
  addons?: 'apply' | 'skip' | 'refuse';
  /** What the paths in `spec.addons` are relative to. Default: the working directory. */
  directory?: string;
  /** `infrastructure` dials no machine. `repair` mends the cluster by its recorded spec, and removes no machine. */
  only?: 'infrastructure' | 'repair';
}

export interface LockOptions extends RunOptions {
  /** How long to wait for another run's lease. Default: not at all. */
  lockTimeoutMs?: number;
}

export interface WriteOptions extends LockOptions {
  /** Sees the plan before any write, and again if it has changed by the time the lease is held. False throws `declined`. */
  confirm?: (plan: Plan) => boolean | Promise<boolean>;
}

export interface ApplyOptions extends PlanOptions, WriteOptions {
  /** Without it, a plan with a disruptive change is refused. */
  allowDisruption?: boolean;
  /** Refuses any plan with another digest. */
  expect?: string;
  via?: Via;
}

export type UpgradeOptions = Omit<ApplyOptions, 'only'>;
export type ReplaceOptions = Omit<ApplyOptions, 'only'>;

export interface DestroyOptions extends WriteOptions {
  /** What happens to persistent volumes' disks. Needed if there are any. */
  volumes?: 'delete' | 'keep';
  /** Picks one of several clusters of this name whose records are lost. */
  id?: string;
}

export interface BastionOptions extends LockOptions {
  /** Default: an hour. An open bastion is kept if between half and all of this is left of its life. */
  ttlMs?: number;
  /** Who may reach it, in place of `ssh.allowedCidrs`. */
  allow?: string[];
  /** OpenSSH public keys that may sign in to it, besides `ssh.authorizedKeys`. */
  sshKeys?: string[];
  /** Gives a public key, when a new bastion would otherwise have none. */
  makeSshKey?: () => Promise<string>;
}

export interface MachineStatus {
  id: string;
  name: string;
  zone: string;
  state: MachineState;
  privateIp: string | null;
  publicIp: string | null;
  upToDate: boolean;
}

export interface PoolStatus {
  name: string;
  role: Role;
  desired: number;
  machines: MachineStatus[];
}

export interface BastionStatus {
  id: string;
  publicIp: string | null;
  privateIp: string | null;
  expiresAt: string | null;
}

export interface ClusterSummary {
  name: string;
  id: string;
  cloud: CloudName;
  region: string;
}

export interface ClusterStatus extends ClusterSummary {
  /** `lost`: resources carry its marks, but its record is gone. */
  phase: 'new' | 'initialising' | 'initialised' | 'deleting' | 'lost';
  endpoint: string | null;
  pools: PoolStatus[];
  bastion: BastionStatus | null;
}

export interface KubeconfigOptions extends RunOptions {
  /** Default: 24 hours. */
  ttlMs?: number;
  /** Default: the caller's name in the cloud. */
  user?: string;
  /** Default: a group that RBAC binds to cluster-admin. */
  groups?: string[];
}
