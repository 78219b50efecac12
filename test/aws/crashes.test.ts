import { describeCrashes } from '../contract/crashes.ts';
import { awsHarness } from './harness.ts';

describeCrashes('AWS', awsHarness);
