import { accessKeys, matching, type Tenancy } from '../kit/tenancy.ts';

const NEEDED = ['ALIBABA_CLOUD_ACCESS_KEY_ID', 'ALIBABA_CLOUD_ACCESS_KEY_SECRET'];

export const tenancy: Tenancy = {
  environment: ({ given, own }) => ({
    ...matching(own, /^KEELSON_(ALIBABA_ENDPOINT|OSS_INTERNAL)$/),
    ...accessKeys(given, NEEDED, ['ALIBABA_CLOUD_SECURITY_TOKEN']),
  }),
  account: (arn) => arn.split(':')[3] ?? arn,
};
