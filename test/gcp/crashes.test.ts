import { describeCrashes } from '../contract/crashes.ts';
import { gcpHarness } from './harness.ts';

describeCrashes('GCP', gcpHarness);
