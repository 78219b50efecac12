// The placement of a cluster whose record is lost, read back from its resources.
import * as z from 'zod';
import { newLook, type Observation } from '../../../engine/observation.ts';
import type { Recalled } from '../../provider.ts';
import { link } from '../api/resources.ts';
import type { Kinds } from '../kinds/index.ts';
import { fleetOf } from '../kinds/shared/members.ts';
import { FILTERS } from '../kinds/shared/ownership.ts';
import type { Scope } from '../scope.ts';
import type { Details } from './details.ts';

const disk = z.object({ initializeParams: z.object({ sourceImage: link.optional() }).optional() });
const templateImages = z.object({ properties: z.object({ disks: z.array(disk).default([]) }).optional() });

/** An instance does not say which image it was made from, but its template does. */
async function imagesOf(scope: Scope): Promise<string[]> {
  const query = {
    filter: FILTERS.id(scope.cluster.id),
    fields: 'nextPageToken,items(selfLink,properties/disks/initializeParams/sourceImage)',
  };
  const templates = await scope.compute.list(scope.global('instanceTemplates'), templateImages, query);
  return templates.flatMap(({ properties }) =>
    (properties?.disks ?? []).flatMap(({ initializeParams }) => initializeParams?.sourceImage ?? []),
  );
}

export async function recall(scope: Scope, kinds: Kinds, observation: Observation): Promise<Recalled> {
  const { groups, disks } = await fleetOf(scope, newLook(false));
  const none = { wanted: [], retired: [] };
  // Only a cluster that 0.1.0 made has such volumes, and without any it can do without its right to them.
  const ownVolumes = !disks.some(({ name }) => name.startsWith('pvc-'));
  const details: Details = { version: 1, accounts: none, dnsNames: none, ownVolumes };
  const zones = [...new Set(groups.map(({ zone }) => zone))].sort();
  const networkCidr = String(observation.of(kinds.subnetwork)[0]?.state.ipCidrRange ?? '');
  return { placement: { zones, networkCidr, details }, images: await imagesOf(scope) };
}
