// The process: it stands for election, and runs the controller for as long as it leads.
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import type { Environment } from '../base/runtime.ts';
import { Controller } from './controller.ts';
import { type Address, serveEndpoints } from './endpoints.ts';
import { instanceName } from './instance.ts';
import { KubeClient } from './kube/client.ts';
import { findApi } from './kube/config.ts';
import { Election } from './kube/election.ts';
import type { Log } from './log.ts';
import { Metrics } from './metrics.ts';
import { RateLimits } from './pacing.ts';
import type { Services } from './reconcile/run.ts';
import type { Settings } from './settings.ts';

export interface OperatorOptions {
  settings: Settings;
  kubeconfig?: string;
  listen?: Address;
  env: Environment;
  log: Log;
  signal: AbortSignal;
}

/** Holds the Lease until the last run has ended, so that a successor meets none of them. */
async function lead(controller: Controller, election: Election, stop: AbortSignal): Promise<void> {
  const [lost, drained] = [new AbortController(), new AbortController()];
  const keeping = election.keep(drained.signal).then(() => lost.abort());
  const signal = AbortSignal.any([stop, lost.signal]);
  setMaxListeners(0, signal);
  await controller.run(signal);
  drained.abort();
  await keeping;
}

/** Returns after a clean shutdown. */
export async function runOperator({ settings, env, log, signal, ...where }: OperatorOptions): Promise<void> {
  let controller: Controller | undefined;
  const metrics = new Metrics({
    leader: () => controller !== undefined,
    runs: () => controller?.runCounts ?? { queued: 0, working: 0, waiting: 0 },
    clusters: () => controller?.clusterCounts ?? { ready: 0, failing: 0, pending: 0 },
  });
  const kube = new KubeClient(findApi(where.kubeconfig, env), (method, path) =>
    metrics.apiCalls.inc({ method, lease: String(path.startsWith('/apis/coordination.k8s.io/')) }),
  );
  const identity = `${hostname()}_${randomUUID()}`;
  const { namespace, selector, leaseDurationMs: durationMs } = settings;
  const election = new Election(kube, { namespace, name: instanceName(selector), identity, durationMs }, log);
  const services: Services = { kube, settings, env, log, metrics, limits: new RateLimits(settings.rate) };
  const isReady = (): boolean => election.inTouch && (controller?.current ?? true);
  const server = where.listen && (await serveEndpoints(where.listen, metrics.registry, isReady));
  log('info', 'Started', { identity, selector, listening: server?.address() });

  while (await election.win(signal)) {
    log('info', 'Leading');
    controller = new Controller(services);
    await lead(controller, election, signal);
    controller = undefined;
    if (signal.aborted) await election.resign();
    else log('warn', 'Lost the leader lease; standing by');
  }
  server?.close();
  server?.closeAllConnections();
  kube.close();
  log('info', 'Stopped');
}
