// What a cloud's folder gives the use cases.
import type { ClusterIdentity } from '../base/identity.ts';
import type { Runtime } from '../base/runtime.ts';
import type { Calls } from '../engine/calls.ts';
import type { Graph } from '../engine/graph.ts';
import type { ObjectStore } from '../engine/objects.ts';
import type { Observation } from '../engine/observation.ts';
import type { Kind, Look } from '../engine/resource.ts';
import type { Entries, SecretStore, Store } from '../engine/store.ts';
import type { BalancerHealth } from '../model/balancers.ts';
import type { ControllerCredentials } from '../model/integrations.ts';
import type { KeySet } from '../model/issuer.ts';
import type { Layout, UserDataLimits } from '../model/layout.ts';
import type { ClusterView, Machine, MachineSize } from '../model/machines.ts';
import type { CloudOutputs } from '../model/outputs.ts';
import type { Tunnel } from '../model/tunnel.ts';
import type { Cached, PriceList } from '../model/prices.ts';
import type { MachineFields } from '../spec/schema/common.ts';
import type { CloudSpec, ClusterSpec } from '../spec/schema/index.ts';
import type { Flaw, Prospect } from './kit/inspection.ts';
import type { Policy, PolicyRequest } from './kit/permissions.ts';
import type { Growth, Quota } from './kit/quotas.ts';
import type { RuleLimit } from './kit/rule-limits.ts';

/** Where the cluster goes. It is chosen when the spec changes and kept in the record, so that it never drifts. */
export interface Placement {
  zones: string[];
  /** The machines' IPv4 range. */
  networkCidr: string;
  /** The cloud's own choices and findings, as JSON. It validates them when it reads them back. */
  details: unknown;
}

export interface PlacementRequest {
  cluster: ClusterIdentity;
  spec: ClusterSpec;
  previous: Placement | undefined;
  /** What `previous` was chosen for, so that a newer rule need not refuse what a cluster has already. */
  previousSpec?: ClusterSpec;
  /** Whether everything that `previous` asked for was built, so that what it retired is gone. */
  converged: boolean;
}

/** What a cluster's resources tell of the choices that its lost record held. */
export interface Recalled {
  /** Enough to be `previous` for `place`. Its `networkCidr` is empty unless the network is the cluster's own. */
  placement: Placement;
  /** Images that its machines may have been made from, besides those that they name. */
  images: string[];
  /** The API's public address, if it is one that the spec names. That has no tags, so the view lacks it. */
  existingApiAddress?: string;
}

/** One cluster. `spec` and `placement` are absent when its record is lost; then only tags prove anything. */
export interface SiteScope {
  cluster: ClusterIdentity;
  spec: ClusterSpec | undefined;
  placement: Placement | undefined;
  /** Tag keys that an earlier spec may have put on resources. They come off wherever they are not wanted. */
  retiredTags: readonly string[];
  /** The same for each pool's own tags, which come off that pool's resources alone. */
  retiredPoolTags?: Readonly<Record<string, readonly string[]>>;
  /** An earlier spec had Keelson make a bucket, so `destroy` looks for it. */
  hadBucket?: boolean;
  /** What `noteBeforeDestroy` gave. */
  notes: readonly string[];
  /** The public keys of service account tokens, as the record has them now. */
  tokenKeys?(): KeySet | undefined;
  /** A secret of this cluster's that is the same in every run, for a credential that the cloud shows only once. */
  deriveSecret?(label: string): Promise<string>;
}

/** One cluster's resources in a cloud. */
export interface Site {
  readonly kinds: readonly Kind[];
  /** The kinds that `view` reads. */
  readonly viewKinds: readonly Kind[];
  /** Pure. */
  blueprint(layout: Layout): Graph;
  /** Pure. */
  view(observation: Observation): ClusterView;
  /** Reads only. What is wrong with what the cluster relies on, and with its machines. It needs only `viewKinds` observed. */
  inspect(prospect: Prospect): Promise<Flaw[]>;
  /** Reads only. The results of the API's load balancers' own health checks. */
  balancerHealth(): Promise<BalancerHealth[]>;
  /** Reads only. What others have put into the cluster's own network, which `destroy` will stop at. `look` is the observation's. */
  obstacles(observation: Observation, look: Look): Promise<string[]>;
  /** Reads only. What other tools may refer to. */
  outputs(observation: Observation): Promise<CloudOutputs>;
  /** Where the spec puts backups, or with no spec the cluster's own bucket. It makes no call by itself. */
  backups(): ObjectStore | undefined;
  /** Reads only. For a site that was opened with no record. */
  recall(observation: Observation, spec: ClusterSpec): Promise<Recalled>;
  /** Needs the secrets. For a cloud whose controllers cannot sign in as their machine. */
  controllerCredentials?(): Promise<ControllerCredentials>;
  /** Reads only. Why the API's name would not resolve where it is needed. */
  nameFlaws?(observation: Observation): Promise<Flaw[]>;
  /** Reads only, but needs the secrets. Another placement, if this one names a credential that no longer works. */
  repairedPlacement?(): Promise<Placement | undefined>;
  /**
   * Starts deleting one machine, with its disks; absent is fine. For a worker, `shrink` lowers its pool's size by
   * one; without it the pool makes another, by itself or at the next pass.
   */
  removeMachine(machine: Machine, options: { shrink: boolean }): Promise<void>;
  /** Pure. Whether a resource carries the tag of `deletionProtection`. */
  isProtected(observation: Observation): boolean;
  /** Pure. What Kubernetes made that only our machines link to us. It is recorded before they go. */
  noteBeforeDestroy?(observation: Observation): string[];
}

export interface RecordEntry {
  cluster: string;
  entry: string;
}

/** What a region offers, and within which limits. It only reads. */
export interface Catalog {
  readonly ruleLimit: RuleLimit;
  /** Checks the machine type against the fields, and gives the id of the image to pin. */
  findImage(fields: MachineFields, path: string): Promise<string>;
  /** `findImage` keeps the cloud's answers for the run, so it can be asked ahead of need. */
  readonly remembers?: boolean;
  /** The newest image for a bastion, or undefined if it runs the control plane's. */
  bastionImage?(spec: ClusterSpec): Promise<string | undefined>;
  /** Undefined if the cloud does not describe the type. */
  machineSize(machineType: string): Promise<MachineSize | undefined>;
  /** The cloud does not say for certain whether a type has GPUs, so the spec is believed. */
  readonly hidesGpus?: boolean;
  /** The quotas that the cloud reports, with what `growth` needs of each. */
  quotas(growth: Growth): Promise<Quota[]>;
}

/** One account and region, signed in. */
export interface Cloud {
  /** Who is signed in, in the cloud's words. */
  readonly caller: string;
  /** The id of the account or project. */
  readonly account: string;
  /** For a cloud whose credentials may choose the region in the spec's place. */
  readonly region?: string;
  /** The endpoint is on loopback, so the addresses that it reports are fiction. */
  readonly emulated: boolean;
  /** How long a listing usually takes to show a write. */
  readonly consistencyMs: number;
  readonly userData: UserDataLimits;
  readonly catalog: Catalog;
  /** With `ssh.via: tunnel`, the blueprint must admit its sources. */
  readonly tunnel?: Tunnel;
  /** Absent for a cloud that publishes none. */
  prices?(connection: PriceConnection): Promise<PriceList>;
  /** The cloud's clock, from its last reply. */
  now(): number;
  /** Holds the record and the lease. */
  records(clusterName: string): Store;
  /** That store's entries for the connection's `clusterName`, on a cloud that can list them while it signs in. */
  readonly entriesAtSignIn?: Entries;
  secrets(clusterName: string): SecretStore;
  /** Any bucket of this cloud, by a URL that ends in a slash, with the caller's credentials. */
  objects(url: string): ObjectStore;
  /** The regions that the account or project can use. */
  regions(): Promise<string[]>;
  /** The names of all entries in all clusters' `records`. */
  recordEntries(): Promise<RecordEntry[]>;
  /** Clusters whose tags are on some resource; with `name`, only those. */
  taggedClusters(name?: string): Promise<ClusterIdentity[]>;
  /** Reads only. Checks zones, existing resources and whatever else the cloud would refuse later. */
  place(request: PlacementRequest): Promise<Placement>;
  /** Pure. Where the blueprint publishes the keys, on a cloud that must fetch them in order to trust pods. */
  issuerOf?(cluster: ClusterIdentity): string;
  /** Pure. What is allowed on this cloud, but likely to go wrong. Plans show it. */
  warnings?(spec: ClusterSpec): string[];
  /** This cloud's own spec values that only a new machine can take, by path. Unset ones are left out. */
  rolloutFields?(spec: ClusterSpec, pool: string): Record<string, unknown>;
  /** Reads only. What the machine has lately written to its serial console. */
  consoleOutput(machine: Machine): Promise<string>;
  open(scope: SiteScope): Site;
  /** Frees connections. */
  close(): void;
}

/** For asking prices, apart from the run's own calls. */
export interface PriceConnection extends Omit<Connection, 'cloud'> {
  cached: Cached;
}

export interface Connection {
  cloud: CloudSpec;
  runtime: Runtime;
  calls: Calls;
  /** The cluster whose record is read next. */
  clusterName?: string;
}

export interface Provider {
  /** Signs in, and refuses another account than the spec names. */
  connect(connection: Connection): Promise<Cloud>;
  /** Pure. */
  policy(request: PolicyRequest): Policy;
  /** Pure. What the steward needs of the control plane's identity. */
  stewardPolicy(spec: ClusterSpec, name: string): Policy;
}

/** Follows the `Date` header of a cloud's replies, so that leases do not depend on this machine's clock. */
export class CloudClock {
  readonly #runtime: Runtime;
  #offsetMs = 0;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  saw(dateHeader: string | null | undefined): void {
    const time = Date.parse(dateHeader ?? '');
    if (Number.isFinite(time)) this.#offsetMs = time - this.#runtime.clock.now();
  }

  now(): number {
    return this.#runtime.clock.now() + this.#offsetMs;
  }
}
