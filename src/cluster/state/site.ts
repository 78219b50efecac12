import { type ClusterIdentity, PROTECTION_TAG } from '../../base/identity.ts';
import type { Cloud, Site } from '../../clouds/provider.ts';
import { deriveSecret, type Secrets } from '../../model/secrets.ts';
import type { Body } from './record-format.ts';

/** One cluster's resources in its cloud. With no `body` the record is lost, and only tags say what is the cluster's. */
export function openSite(
  cloud: Cloud,
  cluster: ClusterIdentity,
  body: Body | undefined,
  { notes = body?.notes ?? [], secrets }: { notes?: string[]; secrets?: () => Promise<Secrets> } = {},
): Site {
  const retiredTags = [...(body?.retiredTags ?? []), PROTECTION_TAG];
  const scope = { cluster, spec: body?.document.spec, placement: body?.placement, retiredTags, notes };
  return cloud.open({
    ...scope,
    hadBucket: body?.hadBucket,
    deriveSecret: secrets && (async (label) => deriveSecret(await secrets(), label)),
  });
}
