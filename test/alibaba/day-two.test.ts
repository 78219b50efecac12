import { describeDayTwo } from '../contract/day-two.ts';
import { alibabaHarness } from './harness.ts';

describeDayTwo('Alibaba Cloud', alibabaHarness);
