// Every steward renews its own machine's certificates, and can take backups. The one that holds the Lease does the other
// duties too.
import { KeelsonError } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import type { Fleet, FleetConnection } from '../clouds/kit/fleet.ts';
import { Calls } from '../engine/calls.ts';
import { KubernetesApi } from '../kubernetes/remote/api.ts';
import type { StewardConfig } from '../kubernetes/steward/config.ts';
import { LEASES } from '../kubernetes/steward/objects.ts';
import { readReport } from '../kubernetes/steward/report.ts';
import { MINUTES, SECONDS, unreachable } from '../kubernetes/wait.ts';
import { admitting } from './duties/admitting.ts';
import { type BackupTaker, backingUp } from './duties/backing-up.ts';
import { draining } from './duties/draining.ts';
import { renewing } from './duties/renewing.ts';
import { surveying } from './duties/surveying.ts';
import { ClusterLease } from './lease.ts';
import { Lookups } from './lookups.ts';
import { type Duty, logging, repeat } from './repeat.ts';
import type { Root } from './root.ts';
import { type Surroundings, Term } from './term.ts';

const TERM_MS = 15 * SECONDS;
/** It stops in good time before another can take over. */
const ACTS_FOR_MS = 12 * SECONDS;
const CLAIM_EVERY_MS = 3 * SECONDS;
/** A steward in another zone may still reach the cloud. */
const YIELD_AFTER_MS = MINUTES;

export interface StewardOptions extends Pick<Surroundings, 'api' | 'runtime' | 'connect'>, Pick<BackupTaker, 'orders'> {
  config: StewardConfig;
  root: Root;
  openFleet(connection: FleetConnection): Fleet;
}

function cloudFor(
  { config, runtime, openFleet }: StewardOptions,
  isActing: () => boolean,
): Pick<Surroundings, 'lookups' | 'replace'> {
  const lookups = new Lookups(() => fleet.machines(), runtime);
  const counting: Runtime = {
    ...runtime,
    emit: (event) => (event.type === 'call' ? lookups.noteCall() : runtime.emit(event)),
  };
  const calls = new Calls(counting);
  calls.writeGuard = () => {
    if (!isActing()) throw new KeelsonError('lease-lost', 'another steward may be acting by now', '');
  };
  const { cluster, settings, credentials } = config;
  const fleet = openFleet({ cluster, settings, credentials, runtime: counting, calls });
  return { lookups, replace: fleet.replace?.bind(fleet) };
}

/** Its calls need no Lease, and do not delay the lookups. */
function bucketFor({ config, runtime, openFleet }: StewardOptions): BackupTaker['store'] {
  const calls = new Calls(runtime);
  calls.writeGuard = () => {};
  const { cluster, settings, credentials } = config;
  let fleet: Fleet | undefined;
  return () => (fleet ??= openFleet({ cluster, settings, credentials, runtime, calls })).backups;
}

/** Does the acting steward's duties until the signal aborts. */
async function act(surroundings: Surroundings, { nodeName, version }: StewardConfig): Promise<void> {
  const { api, runtime } = surroundings;
  const term = new Term(surroundings, { machine: nodeName, version }, (await readReport(api)).acting);
  const duties = [admitting(term), draining(term), surveying(term)];
  const reporting: Duty = { what: 'report', round: () => term.report().then(() => SECONDS) };
  await Promise.all([
    ...duties.map((duty) => repeat(runtime, duty, (failure) => term.warn(duty.what, failure ? [failure] : []))),
    repeat(runtime, reporting, logging(runtime)),
  ]);
}

/** Returns once the runtime has stopped. */
export async function runSteward(options: StewardOptions): Promise<void> {
  const { config, runtime, api, root, connect, orders } = options;
  const { clock } = runtime;
  const lease = new ClusterLease(api, clock, LEASES.acting);
  let claimedAt = -Infinity;
  let spell: AbortController | undefined;
  const isActing = (): boolean => clock.now() - claimedAt < ACTS_FOR_MS;
  const cloud = cloudFor(options, isActing);

  const begin = (): void => {
    const own = (spell = new AbortController());
    const signal = AbortSignal.any([runtime.signal, own.signal]);
    // A duty that was in the middle of a round must not go on beside the next steward.
    const fenced = new KubernetesApi((call) =>
      signal.aborted || !isActing() ? Promise.reject(unreachable('it has lost its Lease')) : api.exchange(call),
    );
    runtime.emit({ type: 'info', message: 'This steward acts now' });
    act({ ...cloud, api: fenced, runtime: { ...runtime, signal }, connect }, config).catch(() => own.abort());
  };
  const election: Duty = {
    what: 'use its Lease',
    async round() {
      const askedAt = clock.now();
      if (cloud.lookups.takeFailure(YIELD_AFTER_MS)) {
        claimedAt = -Infinity;
        spell?.abort();
        await lease.release(config.nodeName);
        return 2 * CLAIM_EVERY_MS;
      }
      if (!isActing()) spell?.abort();
      if (await lease.claim(config.nodeName, TERM_MS)) claimedAt = askedAt;
      if (isActing() && spell?.signal.aborted !== false) begin();
      return CLAIM_EVERY_MS;
    },
  };

  const own = { api, runtime, root, nodeName: config.nodeName };
  const backups = backingUp({ ...own, cluster: config.cluster, orders, store: bucketFor(options), isActing });
  for (const duty of [renewing(own), backups]) void repeat(runtime, duty, logging(runtime));
  await repeat(runtime, election, logging(runtime));
  await lease.release(config.nodeName).catch(() => {});
}
