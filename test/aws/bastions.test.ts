import type { IpPermission } from '@aws-sdk/client-ec2';
import { describeBastions } from '../contract/bastions.ts';
import { docs } from '../support/aws/document.ts';
import { awsHarness, groupOf } from './harness.ts';

describeBastions('AWS', {
  ...awsHarness,

  async bastionReach(account, cluster, id) {
    const { ec2 } = account.direct;
    const [instance] = (await ec2.describeInstances({ InstanceIds: [id] })).Reservations[0].Instances;
    const GroupIds = instance.NetworkInterfaces[0].Groups.map(({ GroupId }) => GroupId);
    const own = (await ec2.describeSecurityGroups({ GroupIds })).SecurityGroups;
    const [controlPlane, worker] = [
      await groupOf(account, cluster, 'control-plane'),
      await groupOf(account, cluster, 'worker'),
    ];
    const names = { [controlPlane.GroupId]: 'control-plane', [worker.GroupId]: 'worker', [GroupIds[0]]: 'bastion' };
    const peers = ({ IpRanges = [], Ipv6Ranges = [], UserIdGroupPairs = [] }: IpPermission) => [
      ...IpRanges.map(({ CidrIp }) => CidrIp),
      ...Ipv6Ranges.map(({ CidrIpv6 }) => CidrIpv6),
      ...UserIdGroupPairs.map(({ GroupId }) => names[GroupId] ?? GroupId),
    ];
    const lines = (rules: IpPermission[]) =>
      rules
        .flatMap((rule) =>
          peers(rule).map(
            (peer) => `${rule.IpProtocol} ${[...new Set([rule.FromPort, rule.ToPort])].join('-')} ${peer}`,
          ),
        )
        .sort();
    const admitsSsh = ({ IpProtocol, FromPort, ToPort }: IpPermission) =>
      IpProtocol === '-1' || (IpProtocol === 'tcp' && FromPort <= 22 && ToPort >= 22);
    const [type] = (await ec2.describeInstanceTypes({ InstanceTypes: [instance.InstanceType] })).InstanceTypes;
    return {
      inbound: lines(own.flatMap(({ IpPermissions }) => IpPermissions)),
      outbound: lines(own.flatMap(({ IpPermissionsEgress }) => IpPermissionsEgress)),
      sshToMachines: [
        ...new Set(
          [controlPlane, worker].flatMap(({ IpPermissions }) => IpPermissions.filter(admitsSsh).flatMap(peers)),
        ),
      ],
      cores: type.VCpuInfo.DefaultVCpus,
    };
  },

  async withholdOneCoreTypes(account) {
    const Filters = [{ Name: 'vcpu-info.default-vcpus', Values: ['1'] }];
    const { InstanceTypes } = await account.direct.ec2.describeInstanceTypes({ Filters });
    const withheld = InstanceTypes.map(({ InstanceType }) => String(InstanceType));
    account.rewrite('DescribeInstanceTypeOfferings', (result) => {
      const item = docs(result, 'instanceTypeOfferingSet').flatMap((set) => docs(set, 'item'));
      result.instanceTypeOfferingSet = {
        item: item.filter(({ instanceType }) => !withheld.includes(String(instanceType))),
      };
    });
  },
});
