// The objects through which stewards, runs and `status` tell one another things.
import * as z from 'zod';
import { parseJson } from '../../base/json.ts';
import type { Manifest } from '../../model/integrations.ts';
import type { ClusterSpec } from '../../spec/schema/index.ts';
import { namespaced } from '../addons/objects.ts';
import { type KubernetesApi, pathOf } from '../remote/api.ts';

export const STEWARD_USER = 'keelson:steward';
/** A spot machine puts it on its own Node once it has been given notice. */
export const INTERRUPTED_LABEL = 'keelson.dev/interrupted';

const lease = (name: string): Manifest => namespaced('Lease', name, {}, 'coordination.k8s.io/v1');

export const LEASES: Record<'acting' | 'renewal' | 'run', Manifest> = {
  acting: lease('keelson-steward'),
  /** Held by the one machine that may restart its control plane. */
  renewal: lease('keelson-renewal'),
  /** Held by a run, which repairs and renewals wait for. */
  run: lease('keelson-run'),
};

export const REPORT: Manifest = namespaced('ConfigMap', 'keelson-steward');
export const DUTIES: Manifest = namespaced('ConfigMap', 'keelson-steward-duties');
/** The record and the secrets for backups, which only the backup key opens. */
export const SEALED_STATE: Manifest = namespaced('ConfigMap', 'keelson-steward-sealed');

const dutiesSchema = z.object({ repair: z.array(z.object({ pool: z.string(), after: z.string() })) });
/** What the spec asks of the steward. */
export type Duties = z.output<typeof dutiesSchema>;

export const dutiesOf = ({ workers }: ClusterSpec): Duties => ({
  repair: workers.flatMap(({ name, repair }) => (repair ? { pool: name, after: repair.after } : [])),
});

export async function readDuties(api: KubernetesApi): Promise<Duties> {
  const { data } = await api.get(pathOf(DUTIES), z.object({ data: z.object({ duties: z.string() }) }));
  return dutiesSchema.parse(parseJson(data.duties));
}
