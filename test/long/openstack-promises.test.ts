import { describePromises } from '../contract/promises.ts';
import { openstackHarness } from '../support/openstack/harness.ts';
import { useLab } from '../support/openstack/lab.ts';

useLab();
describePromises('OpenStack', openstackHarness);
