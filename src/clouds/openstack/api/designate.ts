// Designate's objects, as far as Keelson reads them.
import * as z from 'zod';
import type { Collection } from './client.ts';
import { text } from './neutron.ts';

const zone = z.object({ id: z.string(), name: z.string() });
const recordSet = zone.extend({
  zone_id: z.string(),
  type: z.string(),
  description: text,
  records: z.array(z.string()),
  status: z.string(),
  action: text,
});
export type RecordSet = z.output<typeof recordSet>;

export const ZONES: Collection<z.output<typeof zone>> = {
  service: 'designate',
  path: 'zones',
  many: 'zones',
  schema: zone,
};

/** With no zone, those of all the project's zones. */
export const recordSetsIn = (zoneId?: string): Collection<RecordSet> => ({
  service: 'designate',
  path: zoneId ? `zones/${zoneId}/recordsets` : 'recordsets',
  many: 'recordsets',
  schema: recordSet,
});
