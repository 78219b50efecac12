// The cluster's machines, for the steward. It signs in with the controllers' credential.
import * as z from 'zod';
import { KeelsonError } from '../../base/errors.ts';
import { newLook } from '../../engine/observation.ts';
import { destinationSchema, storeFor } from '../kit/buckets/places.ts';
import type { Fleet, FleetConnection } from '../kit/fleet.ts';
import { agentsFor } from '../kit/http.ts';
import { signInWith } from './api/client.ts';
import { s3Buckets } from './api/s3.ts';
import { s3LoginSchema } from './api/s3-keys.ts';
import { machinesAmong } from './kinds/server/hosts.ts';
import { instancesOf } from './kinds/server/inventory.ts';
import { type Details, detailsSchema } from './placement/details.ts';
import { Scope } from './scope.ts';

const PAGE_SIZE = 200;

const settingsSchema = detailsSchema.pick({ borrowed: true, storeKeys: true }).extend({
  projectId: z.string(),
  region: z.string(),
  /** Tells one credential from the next, so that the steward is given the new one. */
  credential: z.string().nullable(),
  backups: destinationSchema.optional(),
});
export type FleetSettings = z.output<typeof settingsSchema>;

const optional = z.string().optional();
const credentialsSchema = z.object({
  /** Under the names of clouds.yaml. */
  values: z.object({
    auth_url: z.string(),
    interface: z.string(),
    user_id: optional,
    application_credential_id: optional,
    application_credential_name: optional,
    application_credential_secret: z.string(),
  }),
  tls: z.object({ ca: optional, cert: optional, key: optional, verify: z.boolean() }),
  store: s3LoginSchema.optional(),
});
export type FleetCredentials = z.output<typeof credentialsSchema>;

function parsed<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const { data } = schema.safeParse(value);
  if (data) return data;
  throw new KeelsonError('invalid', `The steward's OpenStack ${what} cannot be read`, 'Run `keelson apply`.');
}

export function openFleet({ cluster, settings, credentials, runtime, calls }: FleetConnection): Fleet {
  const { projectId, region, borrowed, backups } = parsed(settingsSchema, settings, 'settings');
  const { values, tls, store } = parsed(credentialsSchema, credentials, 'credentials');

  async function signIn(): Promise<Scope> {
    const login = { settings: { source: "the controllers' credential", values }, tls, pageSize: PAGE_SIZE };
    const api = await signInWith({ ...login, projectId, region }, runtime, calls);
    // Of the placement, a listing needs only to know which network the ports are on.
    const placement = { zones: [], networkCidr: '', details: { borrowed, volumeZones: [] } satisfies Details };
    return new Scope(api, { cluster, spec: undefined, placement, retiredTags: [], notes: [] });
  }

  let signedIn: Promise<Scope> | undefined;
  return {
    backups: storeFor(s3Buckets({ runtime, calls, agents: agentsFor(runtime) }, store), backups),
    async machines() {
      signedIn ??= signIn().catch((error: unknown) => {
        signedIn = undefined;
        throw error;
      });
      return machinesAmong(await instancesOf(await signedIn, newLook(false)));
    },
  };
}
