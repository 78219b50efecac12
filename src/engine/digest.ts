import { hashOf, stableJson } from '../base/hash.ts';
import { addressOf, placeholder } from './graph.ts';
import type { Observation } from './observation.ts';
import type { Change } from './resource.ts';

/** Names a set of changes. Generated ids are replaced by what they stand for, and order does not count. */
export function digestOf(changes: readonly Change[], observation: Observation, clusterId: string): string {
  const meanings = new Map<string, string>();
  for (const { kind, found } of observation.all) {
    for (const [output, value] of Object.entries({ id: found.id, ...found.outputs })) {
      if (!meanings.has(value)) meanings.set(value, placeholder(addressOf(kind, found.key), output));
    }
  }
  const withoutIds = (change: Change): string =>
    stableJson(change)
      .replace(/[^\s",]+/g, (word) => meanings.get(word) ?? word)
      .replaceAll(clusterId, '<id>');
  return hashOf(changes.map(withoutIds).sort());
}
