import { describeScenarios } from '../contract/scenarios.ts';
import { openstackHarness } from '../support/openstack/harness.ts';
import { useLab } from '../support/openstack/lab.ts';

useLab();
describeScenarios('OpenStack', {
  ...openstackHarness,
  async crowd({ direct }, count) {
    const networks = Array.from({ length: count }, (_, index) => ({ name: `a-${index}` }));
    await direct.call('neutron', 'POST', 'networks', { networks });
  },
  shareable(document) {
    const copy = structuredClone(document);
    delete copy.spec.cloud.openstack.existing.apiAddress;
    return copy;
  },
  addresses: { kind: 'floatingips', count: 1, attach: 'POST floatingips' },
});
