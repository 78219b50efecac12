// A running cluster of like pools on the sandbox, and rollouts of it in made-up time.
import { remote } from './remote.ts';
import { onTestFinished, vi } from 'vitest';
import type { Phase } from '../../src/cluster/execution/phase.ts';
import type { ClusterInput, KeelsonEvent } from '../../src/index.ts';
import { CLOUDS } from './clouds.ts';
import { Dice } from './dice.ts';
import { Kubernetes } from './kubernetes.ts';
import { applyPhases, CLOUD_PHASES, initialised, phasesNamed } from './phases.ts';
import { type Options, World } from './world.ts';

const ROLLOUT = [...CLOUD_PHASES, ...phasesNamed('uncordon', 'workers', 'prune')];
const CALL_MS = 50;

/** Assumed milliseconds for a worker to start and to go, and for the calls that ask for that. */
export const OPERATION_MS = {
  'instances.insert': 30_000,
  'instances.delete': 30_000,
  'instanceTemplates.insert': 3000,
  'instanceGroupManagers.patch': 3000,
  'instanceGroupManagers.resize': 3000,
  'instanceGroupManagers.deleteInstances': 3000,
  ModifyScalingGroup: 30_000,
  RemoveInstances: 30_000,
};

export async function runningPools(cloud: string, { pools = 3, size = 4, seed = 1 } = {}) {
  const account = await CLOUDS[cloud].open();
  onTestFinished(() => account.close());
  onTestFinished(() => void vi.useRealTimers());
  const [world, kubernetes, base] = [
    new World(new Dice(seed), account.env, CALL_MS),
    new Kubernetes(),
    CLOUDS[cloud].spec(),
  ];
  remote.api = kubernetes.exchange;
  const names = Array.from({ length: pools }, (_, index) => `pool${index}`);

  /** Each pool whose disk differs from the last run's is outdated. */
  const specWith = (rollout: object, diskGb: (pool: string) => number): ClusterInput => {
    const workers = names.map((name) => ({
      ...base.spec.workers[0],
      name,
      count: size,
      disk: { sizeGb: diskGb(name) },
    }));
    return { ...base, spec: { ...base.spec, workers, rollout } };
  };
  const joined: Phase = { name: 'joined', needs: 'cloud', run: async ({ run }) => kubernetes.register(run, 0) };
  await world.do((options) =>
    applyPhases(
      specWith({}, () => 50),
      options,
      [...CLOUD_PHASES, initialised, joined],
    ),
  );
  account.setFaults({ operationMs: OPERATION_MS });

  const events: KeelsonEvent[] = [];
  const rollout = (spec: ClusterInput) => (options: Options) =>
    applyPhases(spec, { ...options, onEvent: (event) => void events.push(event) }, ROLLOUT);
  return { account, world, kubernetes, names, specWith, events, rollout };
}
