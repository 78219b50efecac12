import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { EC2 } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancing } from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { IAM } from '@aws-sdk/client-iam';
import { KMS } from '@aws-sdk/client-kms';
import { Route53 } from '@aws-sdk/client-route-53';
import { S3 } from '@aws-sdk/client-s3';
import { SSM } from '@aws-sdk/client-ssm';
import { STS } from '@aws-sdk/client-sts';
import { REGION } from './request.ts';

const KEY = 'testing';

export const environment = (endpoint: string): Record<string, string> => ({
  AWS_ENDPOINT_URL: endpoint,
  AWS_ACCESS_KEY_ID: KEY,
  AWS_SECRET_ACCESS_KEY: 'a-secret-that-no-output-may-hold',
  AWS_REGION: REGION,
  AWS_DEFAULT_REGION: REGION,
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_CONFIG_FILE: '/dev/null',
  AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
});

/** moto takes no checksum that trails a body. */
export const s3Client = (endpoint: string, region = REGION): S3 =>
  new S3({
    endpoint,
    region,
    credentials: { accessKeyId: KEY, secretAccessKey: KEY },
    maxAttempts: 1,
    forcePathStyle: true,
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
  });

/** SDK clients that never retry. They take commands (`ec2.send(command)`) and have a method for each (`ec2.createVpc`). */
export function awsClients(endpoint: string) {
  const config = { endpoint, region: REGION, credentials: { accessKeyId: KEY, secretAccessKey: KEY }, maxAttempts: 1 };
  return {
    ec2: new EC2(config),
    elb: new ElasticLoadBalancing(config),
    elbv2: new ElasticLoadBalancingV2(config),
    iam: new IAM(config),
    kms: new KMS(config),
    ssm: new SSM(config),
    autoscaling: new AutoScaling(config),
    route53: new Route53(config),
    sts: new STS(config),
    s3: s3Client(endpoint),
  };
}
export type AwsClients = ReturnType<typeof awsClients>;
