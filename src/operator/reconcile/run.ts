import type { Environment } from '../../base/runtime.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Log } from '../log.ts';
import type { Metrics } from '../metrics.ts';
import type { RateLimits } from '../pacing.ts';
import type { Worker } from '../queue.ts';
import type { ClusterObject } from '../resources.ts';
import type { Settings } from '../settings.ts';

export interface Services {
  kube: KubeClient;
  settings: Settings;
  /** The operator's own. */
  env: Environment;
  log: Log;
  metrics: Metrics;
  limits: RateLimits;
}

/** One pass over one object. */
export interface Run extends Services {
  worker: Worker;
  signal: AbortSignal;
  /** This replica's share of the fleet, by `namespace/name`, as last watched. */
  clusters: ReadonlyMap<string, ClusterObject>;
  /** Whether it has begun to write to the cloud. */
  wrote: boolean;
}

/** A reconciler gives the time until it must run again: this, a shorter one, or undefined for never. */
export const AT_RESYNC = Number.POSITIVE_INFINITY;
