// What each cloud says of its storage driver and its autoscaler.
import { storageFor as alibabaStorage } from '../../src/clouds/alibaba/storage.ts';
import { autoscalerFor as awsAutoscaler } from '../../src/clouds/aws/autoscaler.ts';
import { storageFor as awsStorage } from '../../src/clouds/aws/storage.ts';
import { storageFor as openstackStorage } from '../../src/clouds/openstack/storage.ts';
import type { CloudDrivers } from '../../src/kubernetes/addons/drivers.ts';

const cluster = { name: 'shop', id: 'abcdefghij' };
const aws = { cluster, aws: { region: 'us-east-1' }, spec: { tags: { team: 'web' } } };
const openstack = { api: { has: () => true }, kubernetesName: 'shop-abcdefghij', details: { volumeZones: ['nova'] } };

export const DRIVERS: Record<string, CloudDrivers> = {
  aws: { storage: awsStorage(aws), autoscaler: awsAutoscaler(aws) },
  alibaba: { storage: alibabaStorage({ cluster, api: { region: 'eu-central-1' } }) },
  openstack: { storage: openstackStorage(openstack, ['nova']) },
};
