import { describeAdoption } from '../contract/adoption.ts';
import { describeRecovery } from '../contract/recovery.ts';
import { awsHarness } from './harness.ts';

describeAdoption('AWS', awsHarness);
describeRecovery('AWS', awsHarness);
