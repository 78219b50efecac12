import { Argument, type Command, InvalidArgumentError } from 'commander';
import type { KeyKind, RotationResult, RotationStep } from '../../index.ts';
import { KEY_KINDS, ROTATION_STEPS } from '../../model/rotation.ts';
import { addMaintenanceFlags, type MaintenanceFlags, maintenanceOptions } from '../maintenance.ts';
import type { Session } from '../session.ts';
import { targetOf } from '../target.ts';

interface RotateFlags extends MaintenanceFlags {
  only?: KeyKind[];
  force?: boolean;
}

function keyKinds(text: string, earlier: KeyKind[] = []): KeyKind[] {
  const kinds = text.split(',').map((name) => KEY_KINDS.find((kind) => kind === name));
  if (kinds.includes(undefined)) throw new InvalidArgumentError(`Name some of ${KEY_KINDS.join(',')}.`);
  return [...earlier, ...kinds.filter((kind) => kind !== undefined)];
}

function resultText(step: RotationStep, { keys }: RotationResult): string {
  if (keys.length === 0) return 'No rotation is under way.';
  const about = (kind: KeyKind, advice: string): string[] => (keys.includes(kind) ? [advice] : []);
  const lines = {
    start: [
      `The cluster trusts the old and the new keys: ${keys.join(', ')}.`,
      ...about('ca', 'Give everyone a new kubeconfig, and restart your pods.'),
      ...about('backup', 'Export the new backup key with `keelson backup key`.'),
      'Then run `keelson certs rotate finish`.',
    ],
    finish: [
      `The old keys are retired: ${keys.join(', ')}.`,
      'Take a backup, since no earlier one has only the new keys.',
    ],
    cancel: [
      `The rotation is cancelled: ${keys.join(', ')}.`,
      ...about('ca', 'Kubeconfigs that were issued during it no longer work.'),
      ...about('backup', 'The new backup key stays in use.'),
    ],
  };
  return lines[step].join('\n');
}

export function addRotate(certs: Command, session: Session): void {
  const step = new Argument('<step>', 'start adds new keys, finish removes the old ones, and cancel the new ones');
  addMaintenanceFlags(certs.command('rotate'))
    .description('replace the CAs and the other keys, in stages, while the cluster runs')
    .addArgument(step.choices(ROTATION_STEPS))
    .option('--only <keys>', `only some of ${KEY_KINDS.join(',')}`, keyKinds)
    .option('--force', 'go on although pods, token Secrets or the published keys are not ready')
    .action(async (chosen: RotationStep, flags: RotateFlags) => {
      const [target, { only, force }] = [await targetOf(session, flags), flags];
      const result = await session.run((options, { rotateKeys }) =>
        rotateKeys(target, chosen, { ...options, ...maintenanceOptions(flags), only, force }),
      );
      session.result(result, () => resultText(chosen, result));
    });
}
