// How far a machine has come, as it tells over SSH.
import { KeelsonError } from '../base/errors.ts';
import type { Machine } from './machines.ts';
import { INSPECT, LOG_TAIL } from './remote/scripts.ts';
import type { Session } from './session.ts';
import { MINUTES, NotYet, waitFor } from './wait.ts';

export interface MachineProgress {
  /** Everything but kubeadm has run. */
  prepared: boolean;
  joined: boolean;
  /** Keelson's kubeadm job is running. */
  busy: boolean;
}

export const BOOT_HINT =
  'The machine keeps trying. If the cause lies outside it, correct that; else delete the machine. Then run apply again.';
/** Failures from before we looked may have been mended since, so only new ones count. */
const NEW_FAILURES = 2;

/** Each call looks at the machine once, and throws if its boot keeps failing. */
export function inspector(session: Session, machine: Machine): () => Promise<MachineProgress> {
  let earlier: number | undefined;
  return async () => {
    const words = (await session.shell(machine, INSPECT)).split('\n');
    const failures = Number(words.find((word) => word.startsWith('failures='))?.split('=')[1] ?? 0);
    earlier ??= failures;
    const [prepared, joined, busy] = [words.includes('prepared'), words.includes('join'), words.includes('busy')];
    if (!prepared && (words.includes('abandoned') || failures >= earlier + NEW_FAILURES)) {
      throw new KeelsonError(
        'kubernetes',
        `${machine.name} failed to boot${await session.logOf(machine, LOG_TAIL)}`,
        BOOT_HINT,
      );
    }
    return { prepared, joined, busy };
  };
}

/** Waits until the machine has booted and no kubeadm runs on it. Says whether it has joined. */
export function settle(session: Session, machine: Machine): Promise<boolean> {
  const inspect = inspector(session, machine);
  const explain = (): Promise<string> => session.logOf(machine, LOG_TAIL);
  return waitFor(
    session.run.runtime,
    { what: machine.name, timeoutMs: 20 * MINUTES, explain, hint: BOOT_HINT },
    async () => {
      const { prepared, joined, busy } = await inspect();
      if (!prepared) return new NotYet('it is still booting');
      return busy ? new NotYet('kubeadm is running') : joined;
    },
  );
}
