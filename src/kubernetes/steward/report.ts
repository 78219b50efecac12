// What the stewards say of themselves, in one ConfigMap. Times are ISO text.
import * as z from 'zod';
import { parseJson } from '../../base/json.ts';
import { type KubernetesApi, pathOf } from '../remote/api.ts';
import { REPORT } from './objects.ts';

const ACTING = 'acting';
const BACKUP_FAILURE = 'backup-failure';
const MACHINE_PREFIX = 'machine.';

const repairsSchema = z.object({
  /** The replacement that is under way. `machine` is its hash in the ledger. */
  current: z.object({ pool: z.string(), machine: z.string(), at: z.string(), sent: z.boolean() }).optional(),
  /** By pool, the replacements in a row, and the time of the last. */
  streaks: z.array(z.object({ pool: z.string(), count: z.number(), at: z.string() })).default([]),
  /** By pool, when much of it was last unwell. */
  troubles: z.array(z.object({ pool: z.string(), at: z.string() })).default([]),
});
/** What the next steward needs in order to go on with repairs. */
export type Repairs = z.output<typeof repairsSchema>;

const actingSchema = z.object({
  machine: z.string(),
  version: z.string(),
  at: z.string(),
  /** When it last found machines in the cloud. */
  lookedUpAt: z.string().optional(),
  /** The newest last. */
  actions: z.array(z.object({ at: z.string(), message: z.string() })).default([]),
  warnings: z.array(z.string()).default([]),
  repairs: repairsSchema.prefault({}),
});
export type ActingReport = z.output<typeof actingSchema>;

const machineSchema = z.object({
  at: z.string(),
  /** The first of kubeadm's certificates there to expire. */
  expiresAt: z.string().optional(),
  renewedAt: z.string().optional(),
  warning: z.string().optional(),
});
export type MachineReport = z.output<typeof machineSchema>;

const failureSchema = z.object({ at: z.string(), message: z.string() });
export type Failure = z.output<typeof failureSchema>;

export interface StewardReport {
  acting?: ActingReport;
  /** Of any steward's last attempt. */
  backupFailure?: Failure;
  /** By node name. */
  machines: Map<string, MachineReport>;
}

/** An entry that cannot be read counts as absent. */
export async function readReport(api: KubernetesApi): Promise<StewardReport> {
  const found = await api.find(pathOf(REPORT), z.object({ data: z.record(z.string(), z.string()).optional() }));
  const machines = new Map<string, MachineReport>();
  for (const [key, text] of Object.entries(found?.data ?? {})) {
    const { data } = machineSchema.safeParse(parseJson(text));
    if (data && key.startsWith(MACHINE_PREFIX)) machines.set(key.slice(MACHINE_PREFIX.length), data);
  }
  const entry = <T>(key: string, schema: z.ZodType<T>): T | undefined =>
    schema.safeParse(parseJson(found?.data?.[key] ?? '')).data;
  return { acting: entry(ACTING, actingSchema), backupFailure: entry(BACKUP_FAILURE, failureSchema), machines };
}

export const reportActing = (api: KubernetesApi, report: ActingReport): Promise<void> =>
  api.merge(REPORT, { data: { [ACTING]: JSON.stringify(report) } });

/** With no failure, the last one goes. */
export const reportBackupFailure = (api: KubernetesApi, failure?: Failure): Promise<void> =>
  api.merge(REPORT, { data: { [BACKUP_FAILURE]: failure ? JSON.stringify(failure) : null } });

/** With no report, the machine's entry goes. */
export const reportMachine = (api: KubernetesApi, nodeName: string, report?: MachineReport): Promise<void> =>
  api.merge(REPORT, { data: { [MACHINE_PREFIX + nodeName]: report ? JSON.stringify(report) : null } });
