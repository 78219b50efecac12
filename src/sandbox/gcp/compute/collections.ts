import type { Entry, Json, Ledger } from '../ledger.ts';
import * as balancing from './balancing.ts';
import type { Collection } from './collection.ts';
import * as groups from './groups.ts';
import { disks, images, instanceTemplates } from './instances.ts';
import * as networking from './networking.ts';

/** By their names in URLs. */
export const COLLECTIONS: ReadonlyMap<string, Collection> = new Map(
  Object.entries({ ...networking, ...balancing, ...groups, disks, images, instanceTemplates }),
);

/** An entry as the API shows it. */
export function viewOf(ledger: Ledger, entry: Entry): Json {
  return { ...entry.body, ...COLLECTIONS.get(entry.kind)?.view?.(ledger, entry) };
}
