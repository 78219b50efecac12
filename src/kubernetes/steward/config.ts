// The file that a run gives each steward.
import * as z from 'zod';

export const stewardConfigSchema = z.object({
  version: z.string(),
  cluster: z.object({ name: z.string(), id: z.string() }),
  nodeName: z.string(),
  /** For the cloud's `Fleet`. */
  settings: z.unknown(),
  credentials: z.unknown().optional(),
  /** On this machine. */
  apiPort: z.number(),
  rootSocket: z.string(),
  backupOrders: z.string(),
});

export type StewardConfig = z.output<typeof stewardConfigSchema>;
