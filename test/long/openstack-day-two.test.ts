import { describeDayTwo } from '../contract/day-two.ts';
import { openstackHarness } from '../support/openstack/harness.ts';
import { useLab } from '../support/openstack/lab.ts';

useLab();
describeDayTwo('OpenStack', openstackHarness);
