import { required } from '../../base/errors.ts';
import { unless } from '../../engine/faults.ts';
import type { Entries } from '../../engine/store.ts';
import type { ClusterSpec } from '../../spec/schema/index.ts';
import { storeAt } from '../kit/buckets/bucket.ts';
import { purchaseRolloutFields } from '../kit/purchase.ts';
import type { Cloud, Connection } from '../provider.ts';
import { type Aws, signIn } from './api/client.ts';
import { s3Buckets } from './api/s3.ts';
import { catalogOf } from './catalog/index.ts';
import { ownIssuerOf } from './integrations/pod-identity.ts';
import { USER_DATA } from './kinds/shared/launch.ts';
import { place } from './placement/index.ts';
import { warnings } from './placement/warnings.ts';
import { openSite } from './site.ts';
import { taggedClusters } from './state/discovery.ts';
import { parameterStore, recordEntries } from './state/store.ts';

export { stewardPolicy } from './integrations/steward.ts';
export { policy } from './permissions.ts';

/** Only Nitro machines give their latest output. The others give what they wrote soon after their last start. */
async function consoleOutput({ ec2 }: Aws, InstanceId: string): Promise<string> {
  const latest = await unless('invalid', ec2.call('GetConsoleOutput', { InstanceId, Latest: true }));
  const { Output = '' } = latest ?? (await ec2.call('GetConsoleOutput', { InstanceId }));
  return Buffer.from(Output, 'base64').toString();
}

function rolloutFields(spec: ClusterSpec, pool: string): Record<string, unknown> {
  const { sshKeyName } = spec.cloud.aws ?? {};
  return {
    ...(sshKeyName && { 'spec.cloud.aws.sshKeyName': sshKeyName }),
    ...purchaseRolloutFields(spec, pool),
  };
}

/** Those that need an opt-in are left out until the account has made it. */
async function regionsOf({ ec2 }: Aws): Promise<string[]> {
  const { Regions = [] } = await ec2.call('DescribeRegions', {});
  return Regions.flatMap(({ RegionName }) => RegionName ?? []);
}

export async function connect({ cloud, runtime, calls, clusterName }: Connection): Promise<Cloud> {
  const block = required(cloud.aws, 'the AWS block');
  let entriesAtSignIn: Entries | undefined;
  const aws = await signIn(block, runtime, calls, async ({ ssm }) => {
    if (clusterName) entriesAtSignIn = await parameterStore({ ssm, runtime }, 'records', clusterName).list();
  });
  return {
    entriesAtSignIn,
    caller: aws.callerArn,
    account: aws.accountId,
    get emulated(): boolean {
      return aws.emulated;
    },
    consistencyMs: 3000,
    userData: USER_DATA,
    now: () => aws.clock.now(),
    records: (name) => parameterStore(aws, 'records', name),
    secrets: (name) => parameterStore(aws, 'secrets', name),
    objects: (url) => storeAt(s3Buckets(aws), url),
    regions: () => regionsOf(aws),
    recordEntries: () => recordEntries(aws),
    taggedClusters: (name) => taggedClusters(aws, { name, iam: block.manageIam }),
    place: (request) => place(aws, request),
    catalog: catalogOf(aws),
    prices: async (connection) => (await import('./catalog/prices.ts')).priceListOf(aws, connection),
    warnings,
    rolloutFields,
    consoleOutput: ({ id }) => consoleOutput(aws, id),
    issuerOf: (cluster) => ownIssuerOf(aws, cluster),
    open: (scope) => openSite(aws, scope),
    close: () => aws.close(),
  };
}
