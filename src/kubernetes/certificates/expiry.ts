// The earliest end of the machines' certificates, kept in the record so that a plan needs no access to them.
import type { Change } from '../../engine/resource.ts';
import type { Progress } from '../run.ts';

export const DAY_MS = 86_400_000;
export const RENEW_WITHIN_MS = 60 * DAY_MS;
export const EXPIRY_KEY = 'certificates/expiry';

export interface Expiry {
  expiresAt: string;
  /** Its node's name. */
  machine: string;
}

export const expiryText = ({ expiresAt, machine }: Expiry): string => `${expiresAt} ${machine}`;

export function recordedExpiry({ applied }: Pick<Progress, 'applied'>): Expiry | undefined {
  const [expiresAt, machine] = applied[EXPIRY_KEY]?.split(' ') ?? [];
  return expiresAt && machine ? { expiresAt, machine } : undefined;
}

type Ending = Pick<Expiry, 'expiresAt'>;
export const isDue = ({ expiresAt }: Ending, now: number): boolean => Date.parse(expiresAt) - now <= RENEW_WITHIN_MS;
/** Negative once it has expired. */
export const daysLeft = ({ expiresAt }: Ending, now: number): number =>
  Math.floor((Date.parse(expiresAt) - now) / DAY_MS);

function dueExpiry(progress: Pick<Progress, 'applied'>, now: number): Expiry[] {
  const expiry = recordedExpiry(progress);
  return expiry && isDue(expiry, now) ? [expiry] : [];
}

export function expiryWarnings(progress: Pick<Progress, 'applied'>, now: number): string[] {
  return dueExpiry(progress, now).map((expiry) => {
    const ends = daysLeft(expiry, now) < 0 ? 'expired' : 'expires';
    return `A certificate on ${expiry.machine} ${ends} on ${expiry.expiresAt.slice(0, 10)}; \`keelson apply\` renews it.`;
  });
}

export function renewalChanges(progress: Pick<Progress, 'applied'>, now: number): Change[] {
  return dueExpiry(progress, now).map(({ expiresAt }) => ({
    action: 'update',
    kind: 'certificates',
    name: 'machines',
    disruptive: false,
    fields: [{ path: 'expiresAt', from: expiresAt, to: 'renewed' }],
  }));
}
