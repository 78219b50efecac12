import { describeBastions } from '../contract/bastions.ts';
import { gcpHarness } from './harness.ts';

describeBastions('GCP', gcpHarness);
