import { describeAdoption } from '../contract/adoption.ts';
import { openstackHarness } from '../support/openstack/harness.ts';
import { useLab } from '../support/openstack/lab.ts';

useLab();
describeAdoption('OpenStack', openstackHarness);
