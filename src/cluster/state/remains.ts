// What the record's store keeps of a destroyed cluster whose backups stay: its spec, which says where they and their key are.
import * as z from 'zod';
import { type ClusterIdentity, randomId } from '../../base/identity.ts';
import { type Entries, readChunks, valueNames, writeChunks } from '../../engine/store.ts';
import type { Cluster } from '../../spec/schema/index.ts';
import type { RunContext } from '../context/run-context.ts';
import { entryTags } from './record.ts';
import { readStoredSpec, SPEC_VERSION } from './stored-spec.ts';

const ENTRY = /^kept-([a-z0-9]{10})-[a-z0-9]{10}-\d+of\d+$/;

/** `document` is absent if the record was lost already. */
const remainsSchema = z.object({
  document: z.unknown().optional(),
  specVersion: z.int(),
  formerBuckets: z.array(z.string()).default([]),
  isNameReused: z.boolean().default(false),
});

export interface Remains {
  id: string;
  document: Cluster | undefined;
  formerBuckets: string[];
  /** A later cluster has had the name, so a command that gives no id may mean that one. */
  isNameReused: boolean;
}

const idIn = (entry: string): string | undefined => ENTRY.exec(entry)?.[1];

export const idsInRemains = (entryNames: readonly string[]): string[] => [
  ...new Set(entryNames.flatMap((entry) => idIn(entry) ?? [])),
];

const chunksOf = (entries: Entries, id: string): string[] => [...entries.keys()].filter((entry) => idIn(entry) === id);

/** Undefined if there are none, or a killed run wrote only a part. */
export function readRemains(entries: Entries, id: string): Remains | undefined {
  const [stored] = valueNames(chunksOf(entries, id)).flatMap(
    (name) => remainsSchema.safeParse(readChunks(entries, name)).data ?? [],
  );
  return stored && { ...stored, id, document: readStoredSpec(stored.document, stored.specVersion) };
}

export const allRemains = (entries: Entries): Remains[] =>
  idsInRemains([...entries.keys()]).flatMap((id) => readRemains(entries, id) ?? []);

/** In place of those in `entries`. */
export async function writeRemains(
  context: RunContext,
  name: string,
  { id, ...remains }: Remains,
  entries: Entries,
): Promise<void> {
  const tags = entryTags({ name, id }, 'record', remains.document?.spec.tags);
  const chunks = `kept-${id}-${randomId(context.runtime.random)}`;
  await writeChunks(context.cloud.records(name), chunks, { ...remains, specVersion: SPEC_VERSION }, tags);
  await eraseRemains(context, { name, id }, entries);
}

export async function eraseRemains({ cloud }: RunContext, cluster: ClusterIdentity, entries: Entries): Promise<void> {
  const names = chunksOf(entries, cluster.id);
  if (names.length > 0) await cloud.records(cluster.name).delete(names);
}
