// Takes the step of a rotation that a Cluster's annotations ask for.
import { type KeyKind, rotateKeys } from '../../index.ts';
import { annotationsOf, type ClusterStatus } from '../resources.ts';
import type { Access } from './access.ts';
import type { StatusWriter } from './status-writer.ts';

const DONE = {
  start: ['RotationStarted', 'The cluster trusts the old and the new keys'],
  finish: ['RotationFinished', 'The old keys are retired'],
  cancel: ['RotationCancelled', 'The new keys are discarded'],
} as const;

/** The annotations may stay, since a step that has been taken has nothing more to do. */
export async function rotateAsAnnotated(writer: StatusWriter<ClusterStatus>, access: Access): Promise<void> {
  const { rotate: step, 'rotate-only': only, 'rotate-force': force } = annotationsOf(writer.metadata);
  if (!step) return;
  const wasStarted = writer.status.rotation?.stage === 'started';
  const options = { ...access.options, only: only?.split(',') as KeyKind[] | undefined, force: force === 'true' };
  const { keys } = await rotateKeys(access.at, step, options);
  if (keys.length === 0 || (step === 'start' && wasStarted)) return;
  const [reason, message] = DONE[step];
  await writer.tell('Normal', reason, `${message}: ${keys.join(', ')}`);
}
