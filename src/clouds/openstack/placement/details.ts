// OpenStack's part of a cluster's placement, as it is kept in the record.
import * as z from 'zod';

const subnet = z.object({ id: z.string(), cidr: z.string() });

export const detailsSchema = z.object({
  /** Absent where nothing needs a floating address. */
  externalNetworkId: z.string().optional(),
  /** Set for an existing network. The record stores it under this name. */
  borrowed: z.object({ networkId: z.string(), ipv4: subnet, ipv6: subnet.optional() }).optional(),
  /** An own IPv6 subnet comes from the cloud's default pool. Without one it gets a unique local range. */
  ipv6Pool: z.string().optional(),
  /** Absent for a cluster made without Octavia. With no provider, the cloud's default. */
  balancer: z.object({ provider: z.string().optional(), flavorId: z.string().optional() }).optional(),
  /** Cinder names its zones for itself; a volume is placed only where one matches its server's. */
  volumeZones: z.array(z.string()),
  /** Whether the Cinder driver ties volumes to zones. The first release did not record it. */
  volumeTopology: z.boolean().optional(),
  /** Present once the API has had a name in Designate; the zone is that of the present one. */
  dns: z.object({ zoneId: z.string().optional() }).optional(),
  /** Whose application credential is made for the controllers. Only that user can see or delete it. */
  credentialOwner: z.string().optional(),
  /** The id of the application credential that the controllers were given instead. */
  givenCredential: z.string().optional(),
  /** Tells the keys that the steward was given for the store of backups from the next. It holds no secret. */
  storeKeys: z.string().optional(),
});

export type Details = z.output<typeof detailsSchema>;
