import { describeAdoption } from '../contract/adoption.ts';
import { describeRecovery } from '../contract/recovery.ts';
import { gcpHarness } from './harness.ts';

describeAdoption('GCP', gcpHarness);
describeRecovery('GCP', gcpHarness);
