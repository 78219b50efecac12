import { describeCompanyLife } from '../contract/company.ts';
import { openstackHarness } from '../support/openstack/harness.ts';
import { useLab } from '../support/openstack/lab.ts';

useLab();
describeCompanyLife('OpenStack', openstackHarness, /FAKE CONSOLE OUTPUT/);
