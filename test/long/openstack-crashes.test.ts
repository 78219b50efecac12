import { describeCrashes } from '../contract/crashes.ts';
import { openstackHarness } from '../support/openstack/harness.ts';
import { useLab } from '../support/openstack/lab.ts';

useLab();
describeCrashes('OpenStack', openstackHarness);
