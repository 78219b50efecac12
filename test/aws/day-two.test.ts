import { describeDayTwo } from '../contract/day-two.ts';
import { awsHarness } from './harness.ts';

describeDayTwo('AWS', awsHarness);
