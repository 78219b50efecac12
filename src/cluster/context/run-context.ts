// One call of the library: its runtime, its time limit and its connection to the cloud.
import { setMaxListeners } from 'node:events';
import { asKeelsonError, KeelsonError } from '../../base/errors.ts';
import { type Runtime, systemClock, systemRandom } from '../../base/runtime.ts';
import type { Cloud } from '../../clouds/provider.ts';
import { providerOf } from '../../clouds/registry.ts';
import { Calls } from '../../engine/calls.ts';
import { refuseUnsimulated, withEnvironment } from '../../sandbox/index.ts';
import { cloudOf } from '../../spec/clouds/index.ts';
import type { CloudName, CloudSpec } from '../../spec/schema/index.ts';
import type { OperatorHooks, OperatorOptions } from './operator-hooks.ts';

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface RunContext {
  runtime: Runtime;
  calls: Calls;
  cloud: Cloud;
  where: { cloud: CloudName; region: string };
  /** The run may connect to machines and to the API server. An emulator's addresses are made up. */
  canConnect: boolean;
  /** What the spec's paths are relative to. */
  directory: string;
  operator?: OperatorHooks;
  operatorSecrets?: OperatorHooks['secrets'];
  stop(reason: KeelsonError): void;
  /**
   * Runs work that must happen even after an interrupt or a timeout, with a time limit of its own. The whole run goes
   * by that limit meanwhile, since the work needs the cloud's connection and the lease's renewal.
   */
  cleanUp(limitMs: number, work: () => Promise<void>): Promise<void>;
  /** Puts the phase's name on the steps of this work. */
  inPhase<T>(phase: string, work: () => Promise<T>): Promise<T>;
}

function timeLimit(timeoutMs: number): KeelsonError {
  const message = `The time limit of ${Math.round(timeoutMs / 1000)} s passed`;
  return new KeelsonError(
    'timeout',
    message,
    'Run the command again to continue, with a longer { timeoutMs } if need be.',
  );
}

function whilePushed<Item, T>(stack: Item[], item: Item, work: () => Promise<T>): Promise<T> {
  stack.push(item);
  return work().finally(() => stack.pop());
}

export function withContext<T>(
  spec: CloudSpec,
  options: OperatorOptions,
  use: (context: RunContext) => Promise<T>,
  clusterName?: string,
): Promise<T> {
  return withEnvironment(options, (env) => connected(spec, { ...options, env }, use, clusterName)).catch(
    (error: unknown) => {
      throw asKeelsonError(error);
    },
  );
}

async function connected<T>(
  spec: CloudSpec,
  options: OperatorOptions & Pick<Runtime, 'env'>,
  use: (context: RunContext) => Promise<T>,
  clusterName: string | undefined,
): Promise<T> {
  const stopper = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, stopper.signal]) : stopper.signal;
  setMaxListeners(0, signal);
  const { env, clock = systemClock, random = systemRandom, timeoutMs, operator } = options;
  const [cleanUps, phases]: [AbortSignal[], string[]] = [[], []];
  const runtime: Runtime = {
    get signal() {
      return cleanUps.at(-1) ?? signal;
    },
    env,
    clock,
    random,
    pacer: operator?.pacer,
    askMfaCode: options.askMfaCode,
    emit(event) {
      if (event.type !== 'step') return options.onEvent?.(event);
      const [phase, interrupted] = [event.phase ?? phases.at(-1), event.state === 'failed' && options.signal?.aborted];
      options.onEvent?.({ ...event, ...(phase && { phase }), ...(interrupted && { interrupted }) });
    },
  };

  const finished = new AbortController();
  if (timeoutMs !== undefined) {
    clock.sleep(Math.min(timeoutMs, LONGEST_TIMER_MS), finished.signal).then(
      () => stopper.abort(timeLimit(timeoutMs)),
      () => undefined,
    );
  }

  let cloud: Cloud | undefined;
  try {
    const { name, region } = cloudOf(spec);
    refuseUnsimulated(name, env.KEELSON_SANDBOX_CLOUDS?.split(','));
    const calls = new Calls(runtime);
    cloud = await (await providerOf(spec)).connect({ cloud: spec, runtime, calls, clusterName });
    operator?.signedIn(cloud.caller);
    const canConnect = !cloud.emulated || env.KEELSON_DIAL_MACHINES === '1';
    return await use({
      runtime,
      calls,
      cloud,
      canConnect,
      directory: options.directory ?? '.',
      operator,
      operatorSecrets: options.operatorSecrets,
      where: { cloud: name, region: cloud.region ?? region },
      stop: (why) => stopper.abort(why),
      cleanUp: (limitMs, work) => whilePushed(cleanUps, AbortSignal.timeout(limitMs), work),
      inPhase: (phase, work) => whilePushed(phases, phase, work),
    });
  } finally {
    finished.abort();
    cloud?.close();
  }
}

/** `what` completes "Cannot …". */
export function refuseIfEmulated(
  { canConnect }: RunContext,
  what: string,
  hint = 'No machine runs there; use a real cloud.',
): void {
  if (canConnect) return;
  throw new KeelsonError(
    'refused',
    `Cannot ${what}: the cloud endpoint is on loopback, so its machines' addresses are made up`,
    hint,
  );
}
