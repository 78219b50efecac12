import { hashOf } from '../base/hash.ts';

/** Names the Deployment and its Lease. Replicas with the same selector stand by for each other. */
export const instanceName = (selector: string | undefined): string =>
  selector ? `keelson-operator-${hashOf(selector, 8)}` : 'keelson-operator';
