import { z } from 'zod';

const ids = z.array(z.string()).optional();

export const awsSchema = z.strictObject({
  region: z.string(),
  accountId: z.string().optional(),
  assumeRole: z.strictObject({ arn: z.string(), externalId: z.string().optional() }).optional(),
  manageIam: z.boolean().default(true),
  sshKeyName: z.string().optional(),
  existing: z
    .strictObject({
      vpcId: z.string(),
      publicSubnetIds: ids,
      privateSubnetIds: ids,
      routeTableIds: ids,
      securityGroupIds: ids,
    })
    .optional(),
});

export type AwsSpec = z.output<typeof awsSchema>;
