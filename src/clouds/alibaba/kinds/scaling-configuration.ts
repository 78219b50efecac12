// The configuration from which a scaling group launches. A new one rolls no machine.
import { hashOf, same } from '../../../base/hash.ts';
import { unless } from '../../../engine/faults.ts';
import { type Difference, differences } from '../../../engine/resource.ts';
import type { Tags } from '../../../engine/store.ts';
import { typesOf } from '../../../spec/pools.ts';
import { TEMPLATE_TAG } from '../../kit/machines.ts';
import type { Api } from '../api/client.ts';
import { type ScalingConfiguration, scalingConfigurations, scalingInstances } from '../api/models/compute.ts';
import type { Parameters } from '../api/services.ts';
import type { Scope } from '../scope.ts';
import { type Berth, fitForGroup } from './shared/encryption.ts';
import { type Launch, launchParameters } from './shared/launch.ts';
import type { Pool } from './shared/pools.ts';

export interface ConfigurationProps {
  launch: Launch;
  spot: boolean;
  berths: Berth[];
  /** The autoscaler reads them from the configuration. Its machines get them too. */
  labelTags?: Tags;
}

/** The list overrides the single type. */
const typesIn = ({ InstanceType, InstanceTypes }: ScalingConfiguration): string[] =>
  InstanceTypes.length > 0 ? InstanceTypes : [InstanceType ?? ''];

/** What can be edited in a configuration and is listed with it, under the names that both calls use. */
const editableOf = ({ launch, spot }: ConfigurationProps): Parameters => ({
  RamRoleName: launch.role,
  SecurityGroupIds: launch.groupIds.toSorted(),
  InternetMaxBandwidthOut: launch.publicMbits,
  HttpTokens: 'required',
  SpotStrategy: spot ? 'SpotAsPriceGo' : 'NoSpot',
});

/** A field that the listing leaves out is not known to differ. */
function edits(configuration: ScalingConfiguration, props: ConfigurationProps): Difference[] {
  const { SecurityGroupIds: groups } = configuration;
  const actual = { ...configuration, SecurityGroupIds: groups.length > 0 ? groups.toSorted() : undefined };
  return differences(actual, editableOf(props)).filter(({ from }) => from !== null);
}

export const machineTags = (scope: Scope, key: string, { launch, labelTags }: ConfigurationProps): Tags =>
  scope.tags(key, { ...labelTags, [TEMPLATE_TAG]: launch.fingerprint });

/** User data is a function, so it is no part of the hash: a new release of Keelson makes no new configuration. */
const configurationName = (scope: Scope, key: string, props: ConfigurationProps): string =>
  `keelson-${hashOf([props.launch, props.spot, machineTags(scope, key, props)])}`;

export const configurationDifferences = (
  scope: Scope,
  { configuration }: Pool,
  props: ConfigurationProps,
  key: string,
): Difference[] => [
  ...(configuration?.ScalingConfigurationName === configurationName(scope, key, props)
    ? edits(configuration, props)
    : []),
  ...differences(
    {
      configuration: configuration?.ScalingConfigurationName,
      machineType: configuration && typesIn(configuration).join(', '),
      image: configuration?.ImageId,
    },
    {
      configuration: configurationName(scope, key, props),
      machineType: typesOf(props.launch).join(', '),
      image: props.launch.image,
    },
  ),
];

/** The cloud keeps a configuration for as long as a machine made from it lives. */
export async function pruneConfigurations(
  api: Api,
  ScalingGroupId: string,
  activeId: string | undefined,
  listed?: ScalingConfiguration[],
): Promise<void> {
  const all = listed ?? (await scalingConfigurations(api, { ScalingGroupId }));
  const inactive = all.filter(({ id }) => id !== activeId);
  if (inactive.length === 0) return;
  const used = new Set(
    (await scalingInstances(api, { ScalingGroupId })).map((member) => member.ScalingConfigurationId),
  );
  for (const { id: ScalingConfigurationId } of inactive.filter(({ id }) => !used.has(id))) {
    await unless('missing', api.send('ess:DeleteScalingConfiguration', { ScalingConfigurationId }));
  }
}

/** Gives the id of a configuration that fits, which an earlier run may have made. */
export async function configure(scope: Scope, pool: Pool, props: ConfigurationProps, key: string): Promise<string> {
  const { api } = scope;
  const ScalingConfigurationName = configurationName(scope, key, props);
  const [ImageId, InstanceTypes] = [props.launch.image, typesOf(props.launch)];
  const all = await scalingConfigurations(api, { ScalingGroupId: pool.id });
  const named = all.find((candidate) => candidate.ScalingConfigurationName === ScalingConfigurationName);
  if (named) {
    const edited = named.ImageId !== ImageId || !same(typesIn(named), InstanceTypes) || edits(named, props).length > 0;
    if (edited)
      await api.send('ess:ModifyScalingConfiguration', {
        ScalingConfigurationId: named.id,
        ImageId,
        InstanceTypes,
        ...editableOf(props),
      });
    return named.id;
  }
  // A second listing could show the wanted one, if an earlier attempt has just made it.
  await pruneConfigurations(api, pool.id, pool.ActiveScalingConfigurationId, all);
  const zones = props.berths.map(({ zone }) => zone);
  const request: Parameters = {
    ...(await fitForGroup(api, await launchParameters(api, props.launch, zones), props.berths)),
    ...(InstanceTypes.length > 1 && { InstanceType: undefined, InstanceTypes }),
    ScalingGroupId: pool.id,
    ScalingConfigurationName,
    InstanceName: scope.name(key),
    SpotStrategy: editableOf(props).SpotStrategy,
    Tags: JSON.stringify(machineTags(scope, key, props)),
  };
  // The name is unique, so it makes no second one. A token would answer with one that has been pruned since.
  return api.make('ess:CreateScalingConfiguration', request, 'ScalingConfigurationId');
}
