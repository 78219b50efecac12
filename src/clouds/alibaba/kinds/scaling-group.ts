// A worker pool: a scaling group, with its sizes, its purchase policy and its members' settings.
import { distinct } from '../../../base/lists.ts';
import { CloudError } from '../../../engine/faults.ts';
import { type Difference, differences, type Kind, setDifferences } from '../../../engine/resource.ts';
import { sizeToSet } from '../../../model/layout.ts';
import { typesOf } from '../../../spec/pools.ts';
import { poolNameOf } from '../../kit/machines.ts';
import { type Purchase, purchaseFor } from '../../kit/purchase.ts';
import type { TagChanges } from '../../kit/scope.ts';
import type { Api } from '../api/client.ts';
import { faultOfCode } from '../api/errors.ts';
import { type Instance, scalingActivities } from '../api/models/compute.ts';
import type { Parameters } from '../api/services.ts';
import { REMOVING } from '../integrations/autoscaler.ts';
import type { Scope } from '../scope.ts';
import { MACHINE_USES } from './instance.ts';
import {
  type ConfigurationProps,
  configurationDifferences,
  configure,
  machineTags,
  pruneConfigurations,
} from './scaling-configuration.ts';
import { hostOf, stateOf } from './shared/hosts.ts';
import { MACHINE_ACTIONS, metadataDifferences, restoreSettings, retagMachine } from './shared/launch.ts';
import { ownPools, type Pool } from './shared/pools.ts';
import { taggedKind } from './shared/tagged-kind.ts';

/** An activity's start is given to the minute. */
const ACTIVITY_SLACK_MS = 65_000;
const SPREAD = 'BALANCE';
/** Without these a pool neither heals nor follows its size. */
const VITAL = ['ScaleIn', 'ScaleOut', 'HealthCheck'];

export const suspendedIn = ({ SuspendedProcesses }: Pool): string[] =>
  VITAL.filter((name) => SuspendedProcesses.some((each) => each.toLowerCase() === name.toLowerCase()));

interface Props extends ConfigurationProps {
  onDemandBase?: number;
  outdated?: string[];
  vpcId: string;
  switchIds: string[];
  size: number;
  autoscale?: { min: number; max: number };
}

/** With no pool, for one that is yet to be made. A rollout may take the size past the autoscaler's bounds for a while. */
function sizesFor(props: Props, pool?: Pool): Record<'MinSize' | 'MaxSize' | 'DesiredCapacity', number> {
  const { size, autoscale: { min, max } = { min: size, max: size } } = props;
  return {
    MinSize: Math.min(size, min),
    MaxSize: Math.max(size, max),
    DesiredCapacity: sizeToSet(props, pool?.DesiredCapacity ?? 0),
  };
}

/** Sending a size that was only read would undo what the autoscaler has done since. */
function resizing(props: Props, pool: Pool): Parameters {
  const { DesiredCapacity, ...bounds } = sizesFor(props, pool);
  return props.autoscale && DesiredCapacity === pool.DesiredCapacity ? bounds : { ...bounds, DesiredCapacity };
}

/** With no pool, for one that is yet to be made. */
const purchaseOf = (props: Props, pool?: Pool): Purchase | undefined =>
  props.onDemandBase
    ? purchaseFor({ ...props, size: sizesFor(props, pool).DesiredCapacity }, pool ? staying(pool).map(hostOf) : [])
    : undefined;

/** Only the composable policy both spreads over zones and keeps a base. It takes the types in their order, as the other does. */
const policyFor = (purchase: Purchase | undefined): Parameters =>
  purchase
    ? {
        MultiAZPolicy: 'COMPOSABLE',
        AzBalance: true,
        OnDemandBaseCapacity: purchase.base,
        OnDemandPercentageAboveBaseCapacity: purchase.percent,
      }
    : { MultiAZPolicy: SPREAD };

function policyDifferences(pool: Pool, purchase: Purchase | undefined): Difference[] {
  const actual = {
    spread: pool.MultiAZPolicy ?? SPREAD,
    balanced: pool.AzBalance ?? true,
    onDemandBase: pool.OnDemandBaseCapacity ?? 0,
    onDemandPercentage: pool.OnDemandPercentageAboveBaseCapacity ?? 0,
  };
  return differences(actual, {
    spread: policyFor(purchase).MultiAZPolicy,
    balanced: purchase && true,
    onDemandBase: purchase?.binding ? purchase.base : undefined,
    onDemandPercentage: purchase?.percent,
  });
}

function settingDifferences(pool: Pool, props: Props): Difference[] {
  const { MinSize, MaxSize, DesiredCapacity } = sizesFor(props, pool);
  const actual = { size: pool.DesiredCapacity, minSize: pool.MinSize, maxSize: pool.MaxSize };
  const shrinks = DesiredCapacity < (pool.DesiredCapacity ?? pool.TotalCapacity);
  return [
    ...differences(actual, { size: DesiredCapacity, minSize: MinSize, maxSize: MaxSize }).map((field) => ({
      ...field,
      disruptive: field.path === 'size' && shrinks,
    })),
    ...policyDifferences(pool, purchaseOf(props, pool)),
    ...setDifferences('vSwitches', pool.VSwitchIds, props.switchIds),
  ];
}

const staying = ({ members }: Pool): Instance[] => members.filter((member) => stateOf(member) !== 'stopped');

/** The newest activity tells why a group lacks machines; the group goes on trying, but a person must act. */
async function launchFailure(api: Api, ScalingGroupId: string, since: number): Promise<CloudError | undefined> {
  const [last] = await scalingActivities(api, { ScalingGroupId });
  if (!last || !['Failed', 'Rejected', 'Warning'].includes(last.StatusCode) || Date.parse(last.StartTime) < since)
    return undefined;
  const { ErrorCode = last.StatusCode, ErrorMessage = last.StatusMessage ?? '' } = last;
  const fault = faultOfCode(ErrorCode) ?? 'invalid';
  if (!['quota', 'capacity', 'forbidden', 'invalid'].includes(fault)) return undefined;
  return new CloudError(fault, `${ScalingGroupId} cannot launch its machines: ${ErrorCode}: ${ErrorMessage}`, {
    cloudCode: ErrorCode,
  });
}

const groupsFor = (member: Instance, wanted: readonly string[]): string[] => [
  ...new Set([...member.SecurityGroupIds, ...wanted]),
];

export function scalingGroupKind(scope: Scope): Kind<Props, Pool> {
  const { api } = scope;

  function memberDifferences(pool: Pool, { launch }: Props, key: string): Difference[] {
    const all = staying(pool).flatMap((member) => [
      ...scope.tagDifferences(member, scope.tags(key), 'machines.tags'),
      ...setDifferences('machines.securityGroups', member.SecurityGroupIds, groupsFor(member, launch.groupIds)),
      ...metadataDifferences(member).map((field) => ({ ...field, path: `${member.id}.${field.path}` })),
    ]);
    return distinct(all, ({ path, from, to }) => `${path} ${to ?? from}`);
  }

  /** Labels that the next configuration lacks give way to new tags, for which a machine may have no other room. */
  function retagging(member: Instance, { configuration }: Pool, props: Props, key: string): TagChanges {
    const { set, removed } = scope.tagChanges(member, scope.tags(key));
    const wanted = machineTags(scope, key, props);
    const dropped = Object.keys(
      props.autoscale && Object.keys(set).length > 0 ? (configuration?.Tags ?? {}) : {},
    ).filter((name) => Object.hasOwn(member.Tags, name) && !Object.hasOwn(wanted, name));
    return { set, removed: [...new Set([...removed, ...dropped])] };
  }

  return taggedKind(scope, {
    name: 'scaling-group',
    uses: ['worker', ...MACHINE_USES],
    slow: true,
    machine: true,
    poolOf: poolNameOf,
    poolDrawnBy: ({ name, fields }) =>
      fields.some(({ path }) => path === 'configuration' || path === 'image') ? poolNameOf(name) : undefined,
    taggedAs: { service: 'ess', type: 'scalinggroup' },
    actions: {
      read: [
        ...MACHINE_ACTIONS.read,
        'ess:DescribeScalingGroups',
        'ess:DescribeScalingConfigurations',
        'ess:DescribeScalingInstances',
        'ess:DescribeScalingActivities',
      ],
      write: [
        ...MACHINE_ACTIONS.write,
        'ess:CreateScalingGroup',
        'ess:ModifyScalingGroup',
        'ess:EnableScalingGroup',
        'ess:ResumeProcesses',
        'ess:DeleteScalingGroup',
        'ess:CreateScalingConfiguration',
        'ess:ModifyScalingConfiguration',
        'ess:DeleteScalingConfiguration',
        ...REMOVING,
        'ram:CreateServiceLinkedRole',
      ],
    },
    read: (look) => ownPools(scope, look),
    describe({ LifecycleState, DesiredCapacity = 0, members }) {
      if (LifecycleState === 'Deleting') return { status: 'deleting' };
      const short = members.filter((member) => stateOf(member) === 'running').length < DesiredCapacity;
      return {
        short: LifecycleState === 'Active' && short,
        disruptive: true,
        inUse: members.length > 0,
      };
    },
    summary: (props) => ({
      size: props.size,
      ...(props.autoscale && { minSize: props.autoscale.min, maxSize: props.autoscale.max }),
      machineType: typesOf(props.launch).join(', '),
      image: props.launch.image,
      onDemandBase: props.onDemandBase,
    }),
    diff: (pool, props, key) => [
      ...differences({ vpcId: pool.VpcId }, { vpcId: props.vpcId }, { replace: true }),
      ...settingDifferences(pool, props),
      ...configurationDifferences(scope, pool, props, key),
      ...differences({ enabled: pool.LifecycleState === 'Active' }, { enabled: true }),
      ...setDifferences('suspendedProcesses', suspendedIn(pool), []),
      ...memberDifferences(pool, props, key),
    ],
    create: (props, { name, tagging }) =>
      api.make(
        'ess:CreateScalingGroup',
        {
          ...tagging,
          ...sizesFor(props),
          ScalingGroupName: name,
          VSwitchIds: props.switchIds,
          ...policyFor(purchaseOf(props)),
        },
        'ScalingGroupId',
      ),
    async update(pool, props, step) {
      const { id: ScalingGroupId, ActiveScalingConfigurationId: active } = pool;
      for (const member of staying(pool)) {
        await retagMachine(scope, member, retagging(member, pool, props, step.key));
        await restoreSettings(api, member, groupsFor(member, props.launch.groupIds));
      }
      const wanted =
        configurationDifferences(scope, pool, props, step.key).length > 0
          ? await configure(scope, pool, props, step.key)
          : active;
      const enabled = pool.LifecycleState === 'Active';
      // In one write, so that a group that grows never launches from the old configuration.
      const switched = enabled && wanted !== active ? { ActiveScalingConfigurationId: wanted } : undefined;
      const settings =
        settingDifferences(pool, props).length > 0
          ? { ...resizing(props, pool), VSwitchIds: props.switchIds, ...policyFor(purchaseOf(props, pool)) }
          : undefined;
      if (switched || settings) await api.send('ess:ModifyScalingGroup', { ScalingGroupId, ...switched, ...settings });
      if (!enabled) await api.send('ess:EnableScalingGroup', { ScalingGroupId, ActiveScalingConfigurationId: wanted });
      const Process = suspendedIn(pool).map((name) => name.toLowerCase());
      if (Process.length > 0) await api.send('ess:ResumeProcesses', { ScalingGroupId, Process });
      if (switched) await pruneConfigurations(api, ScalingGroupId, wanted);
    },
    delete: ({ id }) => api.send('ess:DeleteScalingGroup', { ScalingGroupId: id, ForceDelete: true }),
    whyStuck: ({ id }, pendingSince) =>
      launchFailure(api, id, api.clock.now() - (api.runtime.clock.now() - pendingSince) - ACTIVITY_SLACK_MS),
  });
}
