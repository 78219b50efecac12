// What a steward needs in order to take backups. With no such file on its machine, it takes none.
import { createHmac } from 'node:crypto';
import * as z from 'zod';
import { parseJson } from '../../base/json.ts';
import type { Manifest } from '../../model/integrations.ts';
import { CONFIG_DIR } from '../node/paths.ts';
import { type KubernetesApi, pathOf } from '../remote/api.ts';
import { SEALED_STATE } from './objects.ts';

export const ORDERS_FILE = `${CONFIG_DIR}/backups.json`;

const sealedSchema = z.object({ at: z.number(), state: z.base64() });
/** The record and the secrets, encrypted to the backup key, and when that was done. */
export type Sealed = z.output<typeof sealedSchema>;

export const ordersSchema = z.object({
  /** It is a secret: it would let someone who can write to the bucket encrypt a backup. */
  recipient: z.string(),
  everyMs: z.number().positive(),
  keep: z.object({ hourly: z.number(), daily: z.number() }),
  /** When backups began, or began again after a restore. Older ones are never removed. */
  since: z.number(),
  /** Its place in the line of those who step in for the acting steward. */
  rank: z.number(),
  sealed: sealedSchema,
  /** Vouches for a newer sealed copy in the cluster. It changes with the secrets. */
  token: z.string(),
});
export type BackupOrders = z.output<typeof ordersSchema>;

// A change of the record alone comes through the API, so that it needs no SSH.

const postedSchema = sealedSchema.extend({ mac: z.string() });
export type Posted = z.output<typeof postedSchema>;

const macOf = ({ at, state }: Sealed, token: string): string =>
  createHmac('sha256', token).update(`${at} ${state}`).digest('hex');

export const posting = (sealed: Sealed, token: string): Manifest => ({
  ...SEALED_STATE,
  data: { sealed: JSON.stringify({ ...sealed, mac: macOf(sealed, token) }) },
});

export async function readPosted(api: KubernetesApi): Promise<Posted | undefined> {
  const found = await api.find(pathOf(SEALED_STATE), z.object({ data: z.record(z.string(), z.string()).optional() }));
  return postedSchema.safeParse(parseJson(found?.data?.sealed)).data;
}

export const newestSealed = ({ sealed, token }: BackupOrders, posted: Posted | undefined): Sealed =>
  posted && posted.at >= sealed.at && posted.mac === macOf(posted, token) ? posted : sealed;
