import type { AutoScalingGroup } from '@aws-sdk/client-auto-scaling';
import { PROTECTION_TAG } from '../../base/identity.ts';
import { unless } from '../../engine/faults.ts';
import type { Graph } from '../../engine/graph.ts';
import { newLook } from '../../engine/observation.ts';
import type { Layout } from '../../model/layout.ts';
import type { Machine } from '../../model/machines.ts';
import { newDraft } from '../kit/blueprint.ts';
import { BUCKET_KEY } from '../kit/buckets/kinds.ts';
import { backupSettings, destinationOf, makesBucket, storeFor } from '../kit/buckets/places.ts';
import type { Site, SiteScope } from '../provider.ts';
import type { Aws } from './api/client.ts';
import { s3Buckets } from './api/s3.ts';
import { addMachines } from './blueprint/machines.ts';
import { addNetwork } from './blueprint/network.ts';
import { addPodIdentities } from './blueprint/pod-identity.ts';
import { addSecurity } from './blueprint/security.ts';
import type { FleetSettings } from './fleet.ts';
import { autoscalerFor } from './integrations/autoscaler.ts';
import { controllerFor } from './integrations/controller.ts';
import { podSignInFor } from './integrations/pod-identity.ts';
import { storageFor } from './integrations/storage.ts';
import { prefixKind } from './kinds/bucket.ts';
import { kindsFor } from './kinds/index.ts';
import { ownScalingGroups } from './kinds/scaling-group.ts';
import { isLeaving } from './kinds/shared/hosts.ts';
import { instancesIn } from './kinds/shared/listings.ts';
import { withBase } from './kinds/shared/mixed-instances.ts';
import { sweptKinds } from './kinds/swept.ts';
import { balancerHealth } from './kinds/targets.ts';
import { inspect, nameFlaws, obstaclesIn } from './placement/inspection.ts';
import { outputsOf } from './placement/outputs.ts';
import { recall } from './placement/recall.ts';
import { Scope, tagsOf } from './scope.ts';
import { viewOf } from './view.ts';

/** A group that is left with less than its base launches an on-demand machine, and ends a spot one with no drain. */
async function lowerBase(scope: Scope, group: AutoScalingGroup, leaving: string): Promise<void> {
  const { AutoScalingGroupName, MixedInstancesPolicy: policy, Instances = [] } = group;
  const { OnDemandBaseCapacity: held = 0 } = policy?.InstancesDistribution ?? {};
  if (!policy || held === 0) return;
  const staying = Instances.flatMap((member) =>
    isLeaving(member) || member.InstanceId === leaving ? [] : member.InstanceId,
  );
  const spot = (await instancesIn(scope, newLook(false))).filter(
    ({ InstanceId, InstanceLifecycle }) => InstanceLifecycle === 'spot' && staying.includes(InstanceId),
  );
  const base = staying.length - spot.length;
  if (base >= held) return;
  await scope.aws.autoscaling.call('UpdateAutoScalingGroup', {
    AutoScalingGroupName,
    MixedInstancesPolicy: withBase(policy, base),
  });
}

async function removeMachine(scope: Scope, { id: InstanceId, role, actual }: Machine, shrink: boolean): Promise<void> {
  const { ec2, autoscaling } = scope.aws;
  if (role === 'control-plane') {
    await unless('missing', ec2.call('TerminateInstances', { InstanceIds: [InstanceId] }));
    return;
  }
  const groups = (await ownScalingGroups(scope, newLook(false))).map(({ item }) => item);
  const group = groups.find(({ Instances }) =>
    Instances?.some((member) => member.InstanceId === InstanceId && !member.LifecycleState?.startsWith('Terminat')),
  );
  if (!group) return;
  const { AutoScalingGroupName, MinSize = 0, DesiredCapacity = 0 } = group;
  const ShouldDecrementDesiredCapacity = shrink && DesiredCapacity > 0;
  if (ShouldDecrementDesiredCapacity && MinSize >= DesiredCapacity) {
    await autoscaling.call('UpdateAutoScalingGroup', { AutoScalingGroupName, MinSize: DesiredCapacity - 1 });
  }
  if (ShouldDecrementDesiredCapacity && !actual?.spot) await lowerBase(scope, group, InstanceId);
  await unless(
    'missing',
    autoscaling.call('TerminateInstanceInAutoScalingGroup', { InstanceId, ShouldDecrementDesiredCapacity }),
  );
}

export function openSite(aws: Aws, siteScope: SiteScope): Site {
  const scope = new Scope(aws, siteScope);
  const kinds = kindsFor(scope);
  const drivers = {
    controller: scope.spec && controllerFor(scope, scope.spec),
    storage: storageFor(scope),
    autoscaler: autoscalerFor(scope),
    podSignIn: podSignInFor(scope),
    fleet: {
      region: aws.region,
      ...backupSettings(scope, 's3'),
      ...(makesBucket(scope.spec) && { accountId: aws.accountId }),
    } satisfies FleetSettings,
  };

  function blueprint(layout: Layout): Graph {
    const draft = newDraft(scope, kinds, layout);
    const network = addNetwork(draft);
    addMachines(draft, network, addSecurity(draft, network));
    addPodIdentities(draft);
    if (makesBucket(scope.spec)) draft.graph.add(kinds.bucket, BUCKET_KEY, () => ({}));
    return draft.graph;
  }

  return {
    kinds: [...Object.values(kinds), ...sweptKinds(scope), prefixKind(scope)],
    viewKinds: [kinds.controlPlane, kinds.scalingGroup, kinds.bastion, kinds.securityRules, kinds.loadBalancer],
    blueprint,
    backups: () => storeFor(s3Buckets(aws), destinationOf(scope, 's3')),
    isProtected: (observation) =>
      observation.of(kinds.securityGroup).some(({ state }) => PROTECTION_TAG in tagsOf(state)),
    view: (observation) => ({ ...viewOf(kinds, observation), drivers }),
    inspect: (prospect) => inspect(scope, kinds, prospect),
    recall: async (observation) => recall(kinds, observation),
    outputs: async (observation) => outputsOf(scope, kinds, observation),
    balancerHealth: () => balancerHealth(scope),
    obstacles: (observation, look) => obstaclesIn(scope, kinds, observation, look),
    nameFlaws: (observation) => nameFlaws(scope, observation.of(kinds.vpc)[0]?.id),
    removeMachine: (machine, { shrink }) => removeMachine(scope, machine, shrink),
  };
}
