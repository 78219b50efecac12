import { describeScenarios } from '../contract/scenarios.ts';
import { crowdAlibaba } from './crowd.ts';
import { alibabaHarness } from './harness.ts';

describeScenarios('Alibaba Cloud', {
  ...alibabaHarness,
  crowd: crowdAlibaba,
  addresses: { kind: 'eipAddress', count: 1, attach: 'AssociateEipAddress' },
});
