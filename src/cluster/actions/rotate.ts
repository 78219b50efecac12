import * as z from 'zod';
import { checked } from '../../base/checked.ts';
import { KeelsonError } from '../../base/errors.ts';
import { same } from '../../base/hash.ts';
import { someOf } from '../../base/lists.ts';
import { abandonedSlots, membersOf } from '../../kubernetes/control-plane/slots.ts';
import { acceptsOldToken } from '../../kubernetes/joins/method.ts';
import { userDataProblem } from '../../kubernetes/node/templates.ts';
import { keyEntries } from '../../kubernetes/rotation/entries.ts';
import { withNewKeys } from '../../kubernetes/rotation/keys.ts';
import { advance, refuseOutOfTurn, type Rotator } from '../../kubernetes/rotation/stages.ts';
import type { KubernetesFacts } from '../../model/facts.ts';
import { hasOlderBoot } from '../../model/fingerprint.ts';
import { ENTRY } from '../../model/journal.ts';
import { isActive } from '../../model/machines.ts';
import {
  KEY_KINDS,
  type KeyKind,
  type Rotation,
  ROTATION_STEPS,
  type RotationStage,
  type RotationStep,
} from '../../model/rotation.ts';
import type { Secrets } from '../../model/secrets.ts';
import { poolsOf } from '../../spec/pools.ts';
import type { RotateOptions, Target } from '../context/options.ts';
import type { RotationResult } from '../context/results.ts';
import { execute } from '../execution/execution.ts';
import { lockForSsh, refuseUnlessRunning } from '../execution/maintenance.ts';
import { rotationOperations } from '../execution/rotation.ts';
import { wayInOf } from '../planning/preflight/access.ts';
import { repairRequest } from '../planning/request.ts';
import { type Snapshot, takeSnapshot } from '../planning/snapshot.ts';
import { type ClusterHandle, type LockedCluster, replaceSecrets } from '../state/handle.ts';
import { planRepair, refusePending, withKeys } from './certs.ts';

const WORK: Record<RotationStage, string> = {
  trusting: 'every machine learns to trust the new keys',
  switching: 'the new keys are put to use',
  started: 'looking for what still depends on the old keys',
  reissuing: 'every machine gets certificates from the new CAs',
  retiring: 'the old keys are removed',
  reverting: 'the old keys are put to use again',
  discarding: 'the new keys are removed',
};

const refusal = (message: string, hint: string): KeelsonError => new KeelsonError('refused', message, hint);

/** Says whether the step has anything to do. */
function isDue(step: RotationStep, { rotation }: Secrets, only: KeyKind[] | undefined): boolean {
  if (!rotation) return step === 'start';
  if (only && !same(only, rotation.keys)) {
    const message = `The rotation that is under way is of ${rotation.keys.join(', ')}, not of ${only.join(', ')}`;
    const hint = 'Leave out { only }. Other keys can be rotated once this rotation has ended.';
    throw new KeelsonError('refused', message, hint, { reason: 'rotation-under-way' });
  }
  refuseOutOfTurn(step, rotation);
  return step !== 'start' || rotation.stage !== 'started';
}

/** A machine that missed a stage would be locked out by the next. */
export function refuseUnlessWhole(facts: KubernetesFacts): void {
  const members = membersOf(facts).map(({ name }) => name);
  const vacant = [...facts.controlPlanes.filter((slot) => !members.includes(slot)), ...abandonedSlots(facts)];
  const first = 'Run `keelson apply` first.';
  if (vacant.length > 0) throw refusal(`The control plane lacks a member in ${vacant.join(', ')}`, first);
  if (facts.journal.has(ENTRY.restoredKeys('data'))) throw refusal('The last restore has not ended', first);
  const down = facts.view.machines.filter(({ state }) => state === 'stopped' || state === 'failed');
  if (down.length === 0) return;
  const names = down.map(({ name, state }) => `${name} is ${state}`);
  throw refusal(`Every machine must be given the keys, and ${someOf(names, ', ')}`, 'Start or replace each.');
}

/** Those that a new rotation is of. */
function chosenKeys({ backupKeys, bootstrapTokens }: Secrets, only: KeyKind[] | undefined): KeyKind[] {
  if (only?.includes('backup') && !backupKeys) {
    throw refusal(
      'The cluster has no backup key to rotate',
      'It gets one with spec.backups, or from `keelson backup key`.',
    );
  }
  const keys = only ?? KEY_KINDS.filter((kind) => kind !== 'backup' || backupKeys);
  if (keys.includes('ca') && bootstrapTokens.length > 1) {
    throw refusal('A change of the join token has not ended', 'Run `keelson certs rotate-token` first.');
  }
  return keys;
}

function refuseUnfit({ facts, cluster }: Snapshot, keys: readonly KeyKind[]): void {
  const { spec, view } = facts;
  if (acceptsOldToken(facts))
    throw refusal('The cluster still joins workers as 0.1.0 did', 'Run `keelson apply` first.');
  const older = view.machines.filter(isActive).filter(hasOlderBoot);
  if (keys.includes('ca') && older.length > 0) {
    const names = older.map(({ name }) => name);
    const message = `An earlier Keelson made ${someOf(names, ', ')}, which cannot trust two CAs`;
    throw refusal(message, 'Run `keelson upgrade` first.');
  }
  if (!keys.includes('ca') && !keys.includes('ssh')) return;
  const limits = cluster.context.cloud.userData;
  const problems = poolsOf(spec).flatMap(({ name }) => userDataProblem(spec, name, limits, { rotating: true }) ?? []);
  if (problems.length > 0) throw refusal(problems.join('\n'), 'During a rotation it holds the old and the new keys.');
}

const snapshotOf = (cluster: ClusterHandle): Promise<Snapshot> =>
  takeSnapshot(cluster, { ...repairRequest(cluster), holdsLease: true });

function rotatorOf(locked: LockedCluster, options: RotateOptions): Rotator {
  const { cluster } = locked;
  const { runtime } = cluster.context;
  return {
    secrets: cluster.secrets,
    save: (secrets) => replaceSecrets(locked, secrets, keyEntries(secrets)),
    async connected({ stage }, work) {
      const snapshot = await snapshotOf(cluster);
      refuseUnlessWhole(snapshot.facts);
      runtime.emit({ type: 'info', message: `Stage ${stage}: ${WORK[stage]}` });
      await execute(locked, snapshot, wayInOf(options), (execution) => work(rotationOperations(execution)));
    },
    object(error) {
      if (!options.force) throw error;
      runtime.emit({ type: 'warning', message: error.message });
    },
  };
}

async function begin({ cluster }: LockedCluster, only: KeyKind[] | undefined): Promise<Secrets> {
  const secrets = await cluster.secrets();
  const keys = chosenKeys(secrets, only);
  const { plan, snapshot } = await planRepair(cluster);
  refusePending(plan.changes.filter(({ kind }) => kind !== 'record'));
  refuseUnlessWhole(snapshot.facts);
  refuseUnfit(snapshot, keys);
  return withNewKeys(secrets, keys, cluster.identity, new Date(cluster.context.cloud.now()));
}

/**
 * Replaces the cluster's keys while it runs. `start` adds new ones, `finish` removes the old, and `cancel` the new.
 * Each can be interrupted and repeated, and one that has nothing left to do writes nothing.
 */
export async function rotateKeys(
  target: Target,
  step: RotationStep,
  options: RotateOptions = {},
): Promise<RotationResult> {
  checked('The step', z.enum(ROTATION_STEPS), step, `Name one of ${ROTATION_STEPS.join(', ')}.`);
  const kinds = z.array(z.enum(KEY_KINDS)).min(1).optional();
  const named = checked('The keys to rotate', kinds, options.only, `Name some of ${KEY_KINDS.join(', ')}.`);
  const only = named && KEY_KINDS.filter((kind) => named.includes(kind));

  return withKeys(target, options, async (cluster) => {
    const resultOf = async (worked: Rotation | undefined): Promise<RotationResult> => ({
      keys: worked?.keys ?? [],
      rotation: (await cluster.secrets()).rotation ?? null,
    });
    const before = await cluster.secrets();
    if (!isDue(step, before, only)) return resultOf(before.rotation);
    if (!before.rotation) chosenKeys(before, only);
    refuseUnlessRunning(cluster, 'rotate keys');

    return lockForSsh(cluster, `certs rotate ${step}`, options, async (locked) => {
      const [rotator, secrets] = [rotatorOf(locked, options), await cluster.secrets()];
      if (!isDue(step, secrets, only)) return resultOf(secrets.rotation);
      if (!secrets.rotation) await rotator.save(await begin(locked, only));
      else if (step === 'cancel') refuseUnlessWhole((await snapshotOf(cluster)).facts);
      const { rotation } = await cluster.secrets();
      const { file } = cluster.secretStore();
      const message = `Each stage changes ${file}. Back it up and hand it out again: earlier copies no longer work.`;
      if (file) cluster.context.runtime.emit({ type: 'warning', message });
      await advance(step, rotator);
      return resultOf(rotation);
    });
  });
}
