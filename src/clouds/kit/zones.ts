import { poolsOf } from '../../spec/pools.ts';
import type { ClusterSpec } from '../../spec/schema/index.ts';
import { refusal } from './refusals.ts';

const DEFAULT_ZONES = 3;

export interface ZoneFacts {
  spec: ClusterSpec;
  region: string;
  /** The region's zones. */
  all: readonly string[];
  /** Those chosen earlier, which hold unless the spec names others. */
  pinned: readonly string[] | undefined;
  offers(machineType: string, zone: string): boolean;
}

function defaultZones({ spec, all, offers }: ZoneFacts, named: readonly string[]): string[] {
  const everywhere = [spec.controlPlane, ...spec.workers.filter(({ zones }) => !zones)];
  const fitting = all.toSorted().filter((zone) => everywhere.every(({ machineType }) => offers(machineType, zone)));
  return [...new Set([...named, ...(fitting.length > 0 ? fitting : all.toSorted())])]
    .slice(0, Math.max(DEFAULT_ZONES, named.length))
    .sort();
}

/** The cluster's zones. It refuses one that does not exist, or lacks a machine type that would be asked of it. */
export function chooseZones(facts: ZoneFacts): string[] {
  const { spec, region, all, pinned, offers } = facts;
  const named = [...new Set(spec.workers.flatMap(({ zones = [] }) => zones))];
  const zones = spec.zones ?? (pinned?.length ? [...new Set([...pinned, ...named])] : defaultZones(facts, named));
  const unknown = zones.filter((zone) => !all.includes(zone));
  if (unknown.length > 0) {
    throw refusal(
      `spec.zones: ${region} has no zone ${unknown.join(', ')}`,
      `Choose from ${all.toSorted().join(', ')}.`,
    );
  }
  const bastion = spec.bastion.machineType;
  const uses = [
    ...poolsOf(spec).map(({ path, fields }) => ({ path, type: fields.machineType, where: fields.zones ?? zones })),
    ...(bastion ? [{ path: 'spec.bastion', type: bastion, where: zones.slice(0, 1) }] : []),
  ];
  for (const { path, type, where } of uses) {
    const without = where.filter((zone) => !offers(type, zone));
    const elsewhere = all.filter((zone) => offers(type, zone)).sort();
    if (without.length === 0) continue;
    const hint =
      elsewhere.length > 0
        ? `It is on offer in ${elsewhere.join(', ')}.`
        : 'Check its spelling, or choose another type.';
    throw refusal(`${path}.machineType: ${type} is not on offer in ${without.join(', ')}`, hint);
  }
  return zones;
}

/** All that `offers` may be asked about. */
export function machineTypesOf(spec: ClusterSpec): string[] {
  const types = [...poolsOf(spec).map(({ fields }) => fields.machineType), spec.bastion.machineType];
  return [...new Set(types)].filter((type) => type !== undefined);
}
