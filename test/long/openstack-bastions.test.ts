import { describeBastions } from '../contract/bastions.ts';
import { openstackHarness } from '../support/openstack/harness.ts';
import { useLab } from '../support/openstack/lab.ts';

useLab();
describeBastions('OpenStack', openstackHarness);
