// The earliest end of the machines' certificates, kept in the record so that a plan needs no access to them.
import type { Change } from '../../engine/resource.ts';
import { ENTRY, type Journal } from '../../model/journal.ts';

export const DAY_MS = 86_400_000;
const RENEW_WITHIN_MS = 60 * DAY_MS;
/** No renewal helps against that, so it needs longer notice. */
const CA_NOTICE_DAYS = 365;

export interface Expiry {
  expiresAt: string;
  /** Its node's name. */
  machine: string;
}

type Ending = Pick<Expiry, 'expiresAt'>;
export const isDue = ({ expiresAt }: Ending, now: number): boolean => Date.parse(expiresAt) - now <= RENEW_WITHIN_MS;
/** Negative once it has expired. */
export const daysLeft = ({ expiresAt }: Ending, now: number): number =>
  Math.floor((Date.parse(expiresAt) - now) / DAY_MS);

function dueExpiry(journal: Journal, now: number): Expiry[] {
  const expiry = journal.get(ENTRY.certificateExpiry);
  return expiry && isDue(expiry, now) ? [expiry] : [];
}

const ending = (end: Ending, now: number): string =>
  `${daysLeft(end, now) < 0 ? 'expired' : 'expires'} on ${end.expiresAt.slice(0, 10)}`;

export function expiryWarnings(journal: Journal, now: number): string[] {
  const warnings = dueExpiry(journal, now).map(
    (expiry) => `A certificate on ${expiry.machine} ${ending(expiry, now)}; \`keelson apply\` renews it.`,
  );
  const expiresAt = journal.get(ENTRY.caExpiry);
  if (expiresAt && daysLeft({ expiresAt }, now) < CA_NOTICE_DAYS) {
    warnings.push(
      `The cluster's CA ${ending({ expiresAt }, now)}. \`keelson certs rotate start\` begins to replace it.`,
    );
  }
  return warnings;
}

export function renewalChanges(journal: Journal, now: number): Change[] {
  return dueExpiry(journal, now).map(({ expiresAt }) => ({
    action: 'update',
    kind: 'certificates',
    name: 'machines',
    disruptive: false,
    fields: [{ path: 'expiresAt', from: expiresAt, to: 'renewed' }],
  }));
}
