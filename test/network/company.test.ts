import { alibabaHarness } from '../alibaba/harness.ts';
import { awsHarness } from '../aws/harness.ts';
import { describeCompanyLife } from '../contract/company.ts';
import { gcpHarness } from '../gcp/harness.ts';

describeCompanyLife('AWS', awsHarness, /Linux version/);
describeCompanyLife('GCP', gcpHarness, /control-plane.* is simulated/);
describeCompanyLife('Alibaba Cloud', alibabaHarness, /^i-\w+ is simulated/);
