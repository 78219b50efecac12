import { tenancy as alibaba } from './alibaba/tenancy.ts';
import { tenancy as aws } from './aws/tenancy.ts';
import { tenancy as gcp } from './gcp/tenancy.ts';
import { tenancy as openstack } from './openstack/tenancy.ts';

export const TENANCIES = { alibaba, aws, gcp, openstack };
