import { describeDayTwo } from '../contract/day-two.ts';
import { gcpHarness } from './harness.ts';

describeDayTwo('GCP', gcpHarness);
