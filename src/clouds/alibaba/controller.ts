// Alibaba's cloud controller manager, which signs in as the control plane's RAM role.
import { controllerName } from '../../base/identity.ts';
import type { CloudController } from '../../kubernetes/machines.ts';
import type { Scope } from './scope.ts';
import { STORAGE_ACTIONS } from './storage.ts';

const VERSION = 'v2.14.0';

const of = (service: string, actions: string): string[] => actions.split(/\s+/).map((action) => `${service}:${action}`);

/** It reads machines, and keeps Services' balancers and volumes' disks. It can reach no parameter, and so no secret. */
export const CONTROLLER_POLICY: object = {
  Version: '1',
  Statement: [
    {
      Effect: 'Allow',
      Resource: '*',
      Action: [
        ...of(
          'ecs',
          'DescribeInstances DescribeNetworkInterfaces DescribeSecurityGroups DescribeSecurityGroupAttribute',
        ),
        ...STORAGE_ACTIONS,
        ...of('vpc', 'DescribeVpcs DescribeVpcAttribute DescribeVSwitches DescribeEipAddresses'),
        ...of(
          'slb',
          `Describe* ListTagResources TagResources UntagResources AddTags RemoveTags CreateLoadBalancer* DeleteLoadBalancer*
          SetLoadBalancer* ModifyLoadBalancer* StartLoadBalancerListener StopLoadBalancerListener *VServerGroup*`,
        ),
        ...of(
          'nlb',
          `List* Get* DescribeZones TagResources UntagResources CreateLoadBalancer DeleteLoadBalancer UpdateLoadBalancer*
          LoadBalancerJoinSecurityGroup LoadBalancerLeaveSecurityGroup *Listener UpdateListenerAttribute *ServerGroup*`,
        ),
      ],
    },
  ],
};

export function controllerFor({ api, cluster }: Scope, vpcId: string): CloudController {
  return {
    provider: 'alibabacloud',
    image: `registry-${api.region}.ack.aliyuncs.com/acs/cloud-controller-manager:${VERSION}`,
    command: ['/cloud-controller-manager'],
    args: ['--controllers=node,service,nlb', '--metrics-bind-addr=0', '--skip-disable-source-dest-check=true'],
    // Pods are on an overlay, so a Service's backends are the nodes.
    config: JSON.stringify({
      Global: { clusterID: controllerName(cluster), region: api.region, vpcid: vpcId, serviceBackendType: 'ecs' },
    }),
  };
}
