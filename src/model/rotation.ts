// A rotation replaces some of the cluster's keys, in stages. The names are stored, and shown in JSON.
import * as z from 'zod';

export const KEY_KINDS = ['ca', 'service-account', 'encryption', 'ssh', 'backup'] as const;
export type KeyKind = (typeof KEY_KINDS)[number];

/**
 * `start` goes through `trusting` and `switching`, and rests at `started`. `finish` goes through `reissuing` and
 * `retiring`, and `cancel` through `reverting` and `discarding`.
 */
export type RotationStage =
  'trusting' | 'switching' | 'started' | 'reissuing' | 'retiring' | 'reverting' | 'discarding';

export const ROTATION_STEPS = ['start', 'finish', 'cancel'] as const;
export type RotationStep = (typeof ROTATION_STEPS)[number];

/** The step that goes on from each stage. */
export const NEXT_STEP: Record<RotationStage, RotationStep> = {
  trusting: 'start',
  switching: 'start',
  started: 'finish',
  reissuing: 'finish',
  retiring: 'finish',
  reverting: 'cancel',
  discarding: 'cancel',
};

export interface Rotation {
  stage: RotationStage;
  keys: KeyKind[];
  startedAt: string;
}

export const rotationSchema = z.object({
  stage: z.enum(Object.keys(NEXT_STEP) as [RotationStage, ...RotationStage[]]),
  keys: z.array(z.enum(KEY_KINDS)),
  startedAt: z.string(),
});
