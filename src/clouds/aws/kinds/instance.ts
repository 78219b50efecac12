// Machines that Keelson launches itself: control planes and bastions.
import type { Instance, RunInstancesRequest } from '@aws-sdk/client-ec2';
import { required } from '../../../base/errors.ts';
import { CloudError } from '../../../engine/faults.ts';
import {
  type Difference,
  differences,
  type Found,
  type Kind,
  type Look,
  setDifferences,
  type Step,
} from '../../../engine/resource.ts';
import { spentToken } from '../../../engine/steps.ts';
import type { Tags } from '../../../engine/store.ts';
import { BASTION_PREFIX, type BastionSize, bastionSummary, EXPIRY_TAG, TEMPLATE_TAG } from '../../kit/machines.ts';
import type { Claimed } from '../../kit/scope.ts';
import { faultOfCode } from '../api/errors.ts';
import { cached } from '../catalog/cache.ts';
import { describeImage } from '../catalog/images.ts';
import { smallestType } from '../catalog/machine-types.ts';
import { EC2_TAGGING, filter, type Scope, tagList, tagsOf } from '../scope.ts';
import { CONTROL_PLANE_PREFIX, keyInToken, stateOf } from './shared/hosts.ts';
import {
  diskKeyHint,
  groupsOf,
  type Launch,
  launchFields,
  machineTags,
  metadataDifferences,
  restoreSettings,
  retagMachines,
} from './shared/launch.ts';
import { instancesIn } from './shared/listings.ts';
import { targetsKind } from './targets.ts';

interface Props extends Launch {
  zone: string;
  subnetId: string;
  expiresAt?: string;
}

export async function ownInstances(scope: Scope, look: Look): Promise<Claimed<Instance>[]> {
  return scope.claim(look, await instancesIn(scope, look), (instance) => keyInToken(scope.cluster, instance));
}

export function instanceFound(key: string, instance: Instance): Found<Instance> {
  const state = stateOf(instance);
  return {
    key,
    id: required(instance.InstanceId, 'an instance id'),
    state: instance,
    status: state === 'pending' || state === 'deleting' ? state : undefined,
    disruptive: state !== 'deleting' && !key.startsWith(BASTION_PREFIX),
  };
}

function networkFields({ subnetId: SubnetId, groupIds, publicIp, ipv6 }: Props): Partial<RunInstancesRequest> {
  const Ipv6AddressCount = ipv6 ? 1 : undefined;
  if (publicIp === undefined) return { SubnetId, SecurityGroupIds: groupIds, Ipv6AddressCount };
  const nic = {
    DeviceIndex: 0,
    SubnetId,
    Groups: groupIds,
    AssociatePublicIpAddress: publicIp,
  };
  return { NetworkInterfaces: [{ ...nic, Ipv6AddressCount }] };
}

/** A machine's fingerprint says what it was made from, so it is restored if lost and otherwise never rewritten. */
function wantedTags(scope: Scope, key: string, props: Props, instance?: Instance): Tags {
  const fingerprint = (instance && tagsOf(instance)[TEMPLATE_TAG]) ?? props.fingerprint;
  return { ...machineTags(scope, key, { fingerprint }), ...(props.expiresAt ? { [EXPIRY_TAG]: props.expiresAt } : {}) };
}

function drift(scope: Scope, { key, state: instance }: Found<Instance>, props: Props): Difference[] {
  return [
    ...(stateOf(instance) === 'stopped' ? [{ path: 'state', from: 'stopped', to: 'running' }] : []),
    ...metadataDifferences(instance),
    ...setDifferences('securityGroups', groupsOf(instance), props.groupIds),
    ...scope.tagDifferences(instance, wantedTags(scope, key, props, instance)),
  ];
}

async function launch(scope: Scope, props: Props, { key, token }: Step): Promise<Found<Instance>> {
  const tags = wantedTags(scope, key, props);
  const reply = await scope.aws.ec2.call('RunInstances', {
    ...(await launchFields(scope, key, props, tags)),
    ...networkFields(props),
    MinCount: 1,
    MaxCount: 1,
    ClientToken: `${scope.cluster.id}-${key}-${token}`,
    InstanceInitiatedShutdownBehavior: props.expiresAt ? 'terminate' : 'stop',
  });
  const found = instanceFound(key, { ...required(reply.Instances?.[0], 'an instance'), Tags: tagList(tags) });
  if (found.status === 'deleting') throw spentToken(found.id);
  return found;
}

/** EC2 accepts a launch first, and finds out about its disks and their keys afterwards. */
async function whyEnded({ aws }: Scope, id: string): Promise<CloudError | undefined> {
  const input = { Filters: [filter('instance-id', id)] };
  const instance = (await aws.ec2.all('DescribeInstances', input, 'Reservations'))
    .flatMap(({ Instances = [] }) => Instances)
    .find(({ InstanceId }) => InstanceId === id);
  const { Code = '', Message = Code } = instance?.StateReason ?? {};
  if (!instance || stateOf(instance) !== 'deleting' || !Message) return undefined;
  const fault = faultOfCode(Code.replace(/^(Client|Server)\./, ''));
  return new CloudError(
    fault === 'quota' || fault === 'capacity' ? fault : 'invalid',
    `${id} ended as it started: ${Message}`,
    {
      cloudCode: Code,
      hint: diskKeyHint(Message) ?? (fault ? undefined : 'Run the command again once that is repaired.'),
    },
  );
}

function sharedBehaviour(scope: Scope, prefix: string): Omit<Kind<Props, Instance>, 'name'> {
  const { ec2 } = scope.aws;
  return {
    uses: ['subnet', 'security-group', 'security-rules', 'instance-profile', 'internet-gateway'],
    slow: true,
    machine: true,
    actions: {
      read: [
        'ec2:DescribeInstances',
        'ec2:DescribeImages',
        'ec2:DescribeInstanceTypes',
        'ec2:DescribeInstanceTypeOfferings',
      ],
      write: [
        ...[
          'RunInstances',
          'StartInstances',
          'TerminateInstances',
          'ModifyInstanceAttribute',
          'ModifyInstanceMetadataOptions',
        ].map((a) => `ec2:${a}`),
        'iam:PassRole',
        ...EC2_TAGGING,
      ],
    },
    async list(look) {
      const own = (await ownInstances(scope, look)).filter(({ key }) => key.startsWith(prefix));
      // Of two in one slot, the one behind the load balancers is the member.
      const doubled = new Set(own.map(({ key }) => key)).size < own.length;
      const serving = (doubled ? await targetsKind(scope).list(look) : []).flatMap(({ state }) => state.instanceIds);
      return own.map(({ key, item }) => ({
        ...instanceFound(key, item),
        inUse: serving.includes(item.InstanceId ?? ''),
      }));
    },
    async update({ id: InstanceId, key, state: instance }, props) {
      await retagMachines(scope, [instance], key, wantedTags(scope, key, props, instance));
      await restoreSettings(scope, instance, props.groupIds);
      if (stateOf(instance) === 'stopped') await ec2.call('StartInstances', { InstanceIds: [InstanceId] });
    },
    whyGone: ({ id }) => whyEnded(scope, id),
    delete: ({ id }) => ec2.send('TerminateInstances', { InstanceIds: [id] }),
  };
}

/** It holds etcd, so the engine never replaces it. */
export function controlPlaneKind(scope: Scope): Kind<Props, Instance> {
  return {
    ...sharedBehaviour(scope, CONTROL_PLANE_PREFIX),
    name: 'instance',
    holdsData: true,
    summary: ({ zone, machineType, image, disk }) => ({ zone, machineType, image, diskGb: disk?.sizeGb }),
    diff: (found, props) => drift(scope, found, props),
    create: (props, step) => launch(scope, props, step),
  };
}

export function bastionKind(scope: Scope): Kind<Props & BastionSize, Instance> {
  const { aws } = scope;
  const smallestFor = async ({ smallest, zone, image }: Props & BastionSize): Promise<string | undefined> =>
    smallest
      ? cached(aws, `smallest ${zone} ${image}`, async () => smallestType(aws, zone, await describeImage(aws, image)))
      : undefined;
  return {
    ...sharedBehaviour(scope, BASTION_PREFIX),
    name: 'bastion',
    summary: bastionSummary,
    diff(found, props) {
      const { InstanceType, SubnetId } = found.state;
      const actual = { machineType: InstanceType, subnetId: SubnetId, template: tagsOf(found.state)[TEMPLATE_TAG] };
      const wanted = {
        machineType: props.smallest ? undefined : props.machineType,
        subnetId: props.subnetId,
        template: props.fingerprint,
      };
      // One that expires is not worth replacing for a key pair.
      const keyName = props.expiresAt ? undefined : (scope.spec?.cloud.aws?.sshKeyName ?? null);
      const fixed = differences(
        { ...actual, keyName: found.state.KeyName || null },
        { ...wanted, keyName },
        { replace: true },
      );
      return [...fixed, ...drift(scope, found, props)];
    },
    prefetch: smallestFor,
    async create(props, step) {
      const smallest = await smallestFor(props);
      const message = `${props.zone} offers no type of one or two cores, so the bastion is a ${props.machineType}`;
      if (props.smallest && !smallest) aws.runtime.emit({ type: 'info', message });
      return launch(scope, { ...props, machineType: smallest ?? props.machineType }, step);
    },
  };
}
