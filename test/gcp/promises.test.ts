import { describePromises } from '../contract/promises.ts';
import { gcpHarness } from './harness.ts';

describePromises('GCP', gcpHarness);
