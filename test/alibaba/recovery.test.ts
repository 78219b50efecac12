import { describeAdoption } from '../contract/adoption.ts';
import { describeRecovery } from '../contract/recovery.ts';
import { alibabaHarness } from './harness.ts';

describeAdoption('Alibaba Cloud', alibabaHarness);
describeRecovery('Alibaba Cloud', alibabaHarness);
