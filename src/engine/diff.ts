// Pure: a graph and an observation in, the work out.
import { addressOf, type Graph, type Resource, refTo } from './graph.ts';
import type { Observation, Observed } from './observation.ts';
import type { Change, Difference, FieldChange, Found, Kind } from './resource.ts';

export interface Declared {
  resource: Resource;
  found: Found | undefined;
  change: Change | undefined;
  /** Outside the focus: neither changed nor awaited. */
  frozen: boolean;
}

export interface Surplus extends Observed {
  change: Change;
  /** Another resource with its key is being kept. */
  duplicate: boolean;
}

export interface Diff {
  declared: Declared[];
  surplus: Surplus[];
  changes: Change[];
  warnings: string[];
}

/** What must change for `found` to match. One that is broken or on its way out can only be replaced. */
export function differencesOf(kind: Kind, found: Found, props: unknown): Difference[] {
  const state = found.status === 'deleting' ? 'deleting' : found.failure && `failed: ${found.failure.message}`;
  if (state) return [{ path: 'state', from: state, to: 'ready', replace: true }];
  return kind.diff?.(found, props) ?? [];
}

export const needsReplacing = (fields: readonly Difference[]): boolean => fields.some((field) => field.replace);

export function deletionOf({ kind, found }: Observed): Change {
  const fields = [{ path: 'id', from: found.id, to: null }];
  return { action: 'delete', kind: kind.name, name: found.key, disruptive: found.disruptive ?? false, fields };
}

function changeOf({ kind, key }: Resource, found: Found | undefined, props: unknown): Change | undefined {
  const subject = { kind: kind.name, name: key };
  if (!found) {
    const shown = Object.entries(kind.summary?.(props) ?? {}).filter(([, to]) => to !== undefined);
    const fields = shown.map(([path, to]): FieldChange => ({ path, from: null, to }));
    return { action: 'create', ...subject, disruptive: false, fields };
  }
  const all = differencesOf(kind, found, props);
  if (all.length === 0) return undefined;
  const replace = needsReplacing(all);
  const fields = all.map(({ path, from, to }) => ({ path, from, to }));
  const disruptive = replace ? !!found.disruptive : all.some((field) => field.disruptive);
  return { action: replace ? 'replace' : 'update', ...subject, disruptive, fields };
}

/** Of several with one key: the one this run already built on, else one that fits, else the one in use. */
export function keeperOf(
  kind: Kind,
  candidates: readonly Found[],
  props: unknown,
  preferredId?: string,
): Found | undefined {
  if (candidates.length < 2) return candidates[0];
  const rank = (found: Found): number =>
    (found.id === preferredId ? 4 : 0) +
    (needsReplacing(differencesOf(kind, found, props)) ? 0 : 2) +
    (found.inUse ? 1 : 0);
  return candidates.toSorted((a, b) => rank(b) - rank(a) || (a.id < b.id ? -1 : 1))[0];
}

export interface DiffOptions {
  /** By address, the id that wins over its duplicates. */
  preferred?: ReadonlyMap<string, string>;
  /** Only these addresses may change. The rest are taken as they are. */
  focus?: ReadonlySet<string>;
}

export function diff(graph: Graph, observation: Observation, { preferred, focus }: DiffOptions = {}): Diff {
  const candidates = new Map<string, Found[]>();
  for (const { kind, found } of observation.all) {
    const address = addressOf(kind, found.key);
    candidates.set(address, [...(candidates.get(address) ?? []), found]);
  }

  const kept = new Map<string, Found | undefined>();
  const lasting = new Map<Resource, Found | undefined>();
  const ref = refTo((resource) => lasting.get(resource));
  const declared = graph.resources.map((resource): Declared => {
    const { kind, address } = resource;
    const props = resource.props(ref);
    const found = keeperOf(kind, candidates.get(address) ?? [], props, preferred?.get(address));
    const frozen = focus !== undefined && !focus.has(address);
    const change = frozen ? undefined : changeOf(resource, found, props);
    kept.set(address, found);
    if (change?.action !== 'replace') lasting.set(resource, found);
    return { resource, found, change, frozen };
  });

  const surplus: Surplus[] = [];
  const warnings: string[] = [];
  for (const item of observation.all) {
    const address = addressOf(item.kind, item.found.key);
    if (kept.get(address) === item.found || item.found.status === 'deleting' || focus?.has(address) === false) continue;
    if (item.kind.holdsBackups) continue;
    const duplicate = kept.has(address);
    if (item.kind.holdsData) {
      const why = duplicate ? 'is a second' : 'is not in the spec as';
      warnings.push(`${item.found.id} ${why} ${address}. It may hold data, so it is left for you to remove.`);
    } else {
      surplus.push({ ...item, duplicate, change: deletionOf(item) });
    }
  }

  const changes = [...declared, ...surplus].flatMap(({ change }) => change ?? []);
  return { declared, surplus, changes, warnings };
}
