import type { ClusterInput } from '../../src/index.ts';
import type { Harness, Identity } from '../contract/harness.ts';
import { type AlibabaAccount, IMAGE, openAlibabaAccount, REGION, tagList, ZONES } from './account.ts';

type Spec = ClusterInput['spec'];
const TRUST = JSON.stringify({ Version: '1', Statement: [{ Effect: 'Allow', Action: 'sts:AssumeRole' }] });

export function alibabaSpec(
  name: string,
  changes: Partial<Spec> = {},
  alibaba: Partial<Spec['cloud']['alibaba']> = {},
): ClusterInput {
  return {
    apiVersion: 'keelson.dev/v1',
    kind: 'Cluster',
    metadata: { name },
    spec: {
      cloud: { alibaba: { region: REGION, ...alibaba } },
      zones: ZONES.slice(0, 1),
      kubernetes: { version: '1.34.3' },
      api: { allowedCidrs: ['203.0.113.0/24'] },
      controlPlane: { count: 1, machineType: 'ecs.g7.large' },
      workers: [{ name: 'general', count: 1, machineType: 'ecs.g7.large' }],
      ...changes,
    },
  };
}

export const marks = ({ id }: Identity, key?: string) => ({
  'keelson-cluster-id': id,
  ...(key && { 'keelson-resource': key }),
});
export const own = async (account: AlibabaAccount, kind: string, cluster: Identity, key?: string) =>
  (await account.all(kind, marks(cluster, key)))[0];
const controllerTags = ({ name, id }: Identity) => tagList({ 'ack.aliyun.com': `${name}-${id}` });

export async function ensureDomain(account: AlibabaAccount): Promise<void> {
  if ((await account.all('domain')).length === 0) await account.call('alidns:AddDomain', { DomainName: 'example.com' });
}

export const allowDiskKeys = ({ call }: AlibabaAccount) =>
  call('ram:CreateRole', { RoleName: 'AliyunECSDiskEncryptDefaultRole', AssumeRolePolicyDocument: TRUST });

export async function makeNetwork({ call }: AlibabaAccount, Tag = tagList({ owner: 'network-team' })) {
  const { VpcId } = await call('vpc:CreateVpc', { CidrBlock: '10.20.0.0/16', Tag });
  const ZoneMappings = [];
  for (const [index, ZoneId] of ZONES.slice(0, 2).entries()) {
    const { VSwitchId } = await call('vpc:CreateVSwitch', { VpcId, ZoneId, CidrBlock: `10.20.${index}.0/24`, Tag });
    ZoneMappings.push({ ZoneId, VSwitchId });
  }
  const { VSwitchId } = ZoneMappings[0];
  await call('vpc:CreateNatGateway', { VpcId, VSwitchId, NatType: 'Enhanced', Tag });
  const { SecurityGroupId } = await call('ecs:CreateSecurityGroup', { VpcId, Tag });
  await call('ecs:ModifySecurityGroupPolicy', { SecurityGroupId, InnerAccessPolicy: 'Drop' });
  const existing = {
    vpcId: VpcId,
    vSwitchIds: ZoneMappings.map((zone) => zone.VSwitchId),
    securityGroupIds: [SecurityGroupId],
  };
  return { VpcId, VSwitchId, ZoneMappings, SecurityGroupId, existing };
}

export async function runInstance(
  { call }: AlibabaAccount,
  VSwitchId: string,
  groupId: string,
  more = {},
): Promise<string> {
  const machine = { ImageId: IMAGE, InstanceType: 'ecs.g6.large', VSwitchId, SecurityGroupIds: [groupId] };
  return (await call('ecs:RunInstances', { ...machine, ...more })).InstanceIdSets.InstanceIdSet[0];
}

export const alibabaHarness: Harness<AlibabaAccount> = {
  open: () => openAlibabaAccount(),
  otherMachineType: 'ecs.c7.xlarge',
  quota: { action: 'CreateVpc', name: 'QuotaExceeded' },
  zones: ZONES,

  async starve(account) {
    account.setFaults({ soldOut: ['ecs.c7.xlarge'] });
    return () => account.setFaults({});
  },
  crashSample: 3,
  spec: (name) => alibabaSpec(name),

  async fullSpec(name, account) {
    await ensureDomain(account);
    const identity = { policies: ['AliyunOSSReadOnlyAccess'] };
    return alibabaSpec(name, {
      network: { ipFamily: 'dual-stack' },
      api: {
        allowedCidrs: ['203.0.113.0/24', '2001:db8::/48'],
        dnsName: `${name}.example.com`,
        dnsZone: 'example.com',
      },
      controlPlane: { count: 1, machineType: 'ecs.g7.large', stateDisk: { sizeGb: 20 } },
      workers: [{ name: 'general', count: 1, machineType: 'ecs.g7.large', capacity: 'spot', identity }],
      bastion: { persistent: true },
      backups: {},
      tags: { team: 'storefront' },
    });
  },

  borrowingSpec: async (name, account) => alibabaSpec(name, {}, { existing: (await makeNetwork(account)).existing }),

  async drift(account, cluster) {
    const { call } = account;
    const { SecurityGroupId, Permissions } = await own(account, 'securityGroup', cluster, 'api-public');
    await call('ecs:RevokeSecurityGroup', {
      SecurityGroupId,
      SecurityGroupRuleId: [Permissions.Permission[0].SecurityGroupRuleId],
    });
    const [{ SnatTableId, SnatEntryId }] = await account.all('snatEntry');
    await call('vpc:DeleteSnatEntry', { SnatTableId, SnatEntryId });
    const { AllocationId, InstanceId, InstanceType } = await own(account, 'eipAddress', cluster);
    await call('vpc:UnassociateEipAddress', { AllocationId, InstanceId, InstanceType });
    await call('vpc:DeleteNatGateway', { NatGatewayId: InstanceId });
    await call('nlb:DeleteLoadBalancer', {
      LoadBalancerId: (await own(account, 'loadBalancer', cluster, 'api-public')).LoadBalancerId,
    });
    await call('ecs:StopInstance', {
      InstanceId: (await own(account, 'instance', cluster, 'control-plane-0')).InstanceId,
    });
    return [
      'security-rules',
      'snat-entry',
      'address',
      'nat-gateway',
      'load-balancer',
      'listener',
      'dns-name',
      'instance',
    ];
  },

  async plantLookalikes(account, { name, id }) {
    const { call } = account;
    const Tag = tagList({ 'keelson-cluster': name, 'keelson-resource': 'control-plane-0', 'ack.aliyun.com': name });
    const { VpcId, VSwitchId, ZoneMappings } = await makeNetwork(account, Tag);
    const { SecurityGroupId } = await call('ecs:CreateSecurityGroup', {
      VpcId,
      SecurityGroupName: `${name}-worker-${id}`,
      Tag,
    });
    await runInstance(account, VSwitchId, SecurityGroupId, { InstanceName: `${name}-control-plane-0-${id}`, Tag });
    await call('vpc:AllocateEipAddress', { InternetChargeType: 'PayByTraffic', Tag });
    await call('ecs:CreateDisk', { ZoneId: ZONES[0], Size: 20, Tag });
    await call('nlb:CreateLoadBalancer', {
      LoadBalancerName: `${name}-api-public-${id}`,
      VpcId,
      ZoneMappings,
      AddressType: 'Internet',
      Tag,
    });
    await call('slb:CreateLoadBalancer', { Tag });
    await call('ram:CreateRole', {
      RoleName: `${name}-control-plane`,
      AssumeRolePolicyDocument: TRUST,
      Tag: JSON.stringify(Tag),
    });
  },

  async plantService(account, cluster) {
    const { call } = account;
    const Tag = controllerTags(cluster);
    const { VpcId, ZoneMappings } = await own(account, 'loadBalancer', cluster);
    await call('slb:CreateLoadBalancer', { VSwitchId: ZoneMappings[0].VSwitchId, DeleteProtection: 'on', Tag });
    const { LoadbalancerId: LoadBalancerId } = await call('nlb:CreateLoadBalancer', {
      VpcId,
      ZoneMappings,
      AddressType: 'Internet',
      Tag,
    });
    await call('nlb:UpdateLoadBalancerProtection', { LoadBalancerId, DeletionProtectionEnabled: true });
    const { SecurityGroupId } = await call('ecs:CreateSecurityGroup', { VpcId, Tag });
    await call('nlb:LoadBalancerJoinSecurityGroup', { LoadBalancerId, SecurityGroupIds: [SecurityGroupId] });
    const { ServerGroupId } = await call('nlb:CreateServerGroup', { VpcId, ServerGroupName: 'k8s.30080.web', Tag });
    await call('nlb:CreateListener', { LoadBalancerId, ServerGroupId, ListenerProtocol: 'TCP', ListenerPort: 80 });
  },

  plantVolume: async ({ call }, cluster) =>
    (await call('ecs:CreateDisk', { ZoneId: ZONES[0], Size: 20, Tag: controllerTags(cluster) })).DiskId,

  async plantBlocker(account, cluster) {
    const { VpcId, VSwitchId } = await own(account, 'vSwitch', cluster);
    const { SecurityGroupId } = await account.call('ecs:CreateSecurityGroup', { VpcId });
    const InstanceId = await runInstance(account, VSwitchId, SecurityGroupId);
    async function remove() {
      await account.call('ecs:DeleteInstance', { InstanceId, Force: true });
      await account.call('ecs:DeleteSecurityGroup', { SecurityGroupId });
    }
    return { name: InstanceId, remove };
  },

  async loseRecord(account, { name }) {
    const entries = (await account.all('parameter')).filter(({ Name }) => Name.startsWith(`/keelson/${name}/`));
    for (const { Name } of entries) await account.call('oos:DeleteParameter', { Name });
  },

  async storedSecrets({ call }, { name }) {
    const { Parameters } = await call('oos:GetSecretParametersByPath', {
      Path: `/keelson-secrets/${name}/`,
      WithDecryption: true,
    });
    return new Map(Parameters.map(({ Name, Value }) => [Name.split('/').at(-1), Value]));
  },

  touchesSecrets: ({ service, action, request }) =>
    service === 'oos' && action !== 'ListSecretParameters' && request.includes('/keelson-secrets'),
  credentials: ({ env }) => [env.ALIBABA_CLOUD_ACCESS_KEY_SECRET],
};
