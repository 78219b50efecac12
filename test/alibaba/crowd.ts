import { type AlibabaAccount, ZONES } from './account.ts';

/** Foreign security groups, addresses, disks and parameters. */
export async function crowdAlibaba({ call }: AlibabaAccount, count: number): Promise<void> {
  const { VpcId } = await call('vpc:CreateVpc', { CidrBlock: '10.30.0.0/16' });
  const makers = [
    (name) => call('ecs:CreateSecurityGroup', { VpcId, SecurityGroupName: name }),
    () => call('vpc:AllocateEipAddress', { InternetChargeType: 'PayByTraffic' }),
    () => call('ecs:CreateDisk', { ZoneId: ZONES[0], Size: 20 }),
    (name) => call('oos:CreateParameter', { Name: `/a/${name}`, Value: 'theirs', Type: 'String' }),
  ];
  for (let index = 1; index < count; index++) await makers[index % makers.length](`a-${index}`);
}
