import { messageOf } from '../../base/errors.ts';
import { throwIfStopped } from '../../base/runtime.ts';
import { unreachable } from '../wait.ts';

export interface Bound {
  signal: AbortSignal;
  timeoutMs: number;
  /** Names the other end. */
  peer: string;
}

/**
 * One exchange over a network. It ends early if the run stops or the peer is silent, and any failure is `unreachable`.
 * `start` returns what undoes it. The limit is a socket's, so it runs on the real clock.
 */
export async function bounded<T>(
  { signal, timeoutMs, peer }: Bound,
  start: (resolve: (value: T) => void, reject: (error: unknown) => void) => () => void,
): Promise<T> {
  throwIfStopped(signal);
  let [undo, release] = [(): void => {}, (): void => {}];
  try {
    return await new Promise<T>((resolve, reject) => {
      const stop = (): void => reject(new Error('no answer'));
      const timer = setTimeout(stop, timeoutMs);
      signal.addEventListener('abort', stop);
      release = () => {
        clearTimeout(timer);
        signal.removeEventListener('abort', stop);
      };
      undo = start(resolve, reject);
    });
  } catch (error) {
    undo();
    throwIfStopped(signal);
    throw unreachable(`cannot reach ${peer}: ${messageOf(error)}`, error);
  } finally {
    release();
  }
}
