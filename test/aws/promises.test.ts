import { describePromises } from '../contract/promises.ts';
import { awsHarness } from './harness.ts';

describePromises('AWS', awsHarness);
