import { describePromises } from '../contract/promises.ts';
import { alibabaHarness } from './harness.ts';

describePromises('Alibaba Cloud', alibabaHarness);
