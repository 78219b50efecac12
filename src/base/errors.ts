/** Why an operation failed. Programs may switch on these; new ones may be added. */
export type ErrorCode =
  // The request: nothing was written.
  | 'invalid-spec'
  | 'usage'
  | 'refused'
  | 'declined'
  | 'locked'
  | 'not-found'
  // The cloud's answer.
  | 'unauthenticated'
  | 'forbidden'
  | 'quota'
  | 'capacity'
  | 'throttled'
  | 'dependency'
  | 'invalid'
  | 'unavailable'
  // The run.
  | 'interrupted'
  | 'timeout'
  | 'lease-lost'
  | 'corrupt'
  | 'not-converged'
  | 'unreachable'
  | 'kubernetes'
  | 'internal';

/** What exactly would let the run go on, where the code alone does not say. New ones may be added. */
export type ErrorReason =
  | 'disruption-not-allowed'
  | 'ssh-not-allowed'
  | 'volumes-undecided'
  | 'backups-undecided'
  | 'deletion-protected'
  | 'key-in-use'
  | 'rotation-under-way';

/** Every error that the library throws. */
export class KeelsonError extends Error {
  override readonly name: string = 'KeelsonError';
  readonly code: ErrorCode;
  readonly reason: ErrorReason | undefined;
  /** What to do about it. */
  readonly hint: string;

  constructor(code: ErrorCode, message: string, hint: string, options?: { cause?: unknown; reason?: ErrorReason }) {
    super(message, options);
    this.code = code;
    this.reason = options?.reason;
    this.hint = hint;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function asKeelsonError(error: unknown): KeelsonError {
  if (error instanceof KeelsonError) return error;
  const hint = 'This is a fault in Keelson; please report it. Running the command again is safe.';
  return new KeelsonError('internal', messageOf(error), hint, { cause: error });
}

/** Narrows a value that another system promised to send. */
export function required<T>(value: T | null | undefined, what: string): T {
  if (value !== undefined && value !== null) return value;
  throw new KeelsonError('unavailable', `Expected ${what}, but there was none`, 'Run the command again.');
}
