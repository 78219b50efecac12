import { describeCrashes } from '../contract/crashes.ts';
import { alibabaHarness } from './harness.ts';

describeCrashes('Alibaba Cloud', alibabaHarness);
