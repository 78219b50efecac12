// S3's endpoints.
import { partition } from '@aws-sdk/core/client';
import { KeelsonError } from '../../../base/errors.ts';
import type { Environment } from '../../../base/runtime.ts';
import type { Buckets } from '../../kit/buckets/bucket.ts';
import { S3Bucket } from '../../kit/buckets/s3-bucket.ts';
import type { Dialect } from '../../kit/buckets/s3-client.ts';
import { signForS3 } from '../../kit/buckets/signatures.ts';
import { awsError, SIGN_IN } from './errors.ts';
import type { CredentialSource } from './renewal.ts';

export interface S3Access extends Pick<Dialect, 'region' | 'runtime' | 'calls' | 'agents'> {
  credentials: CredentialSource;
  /** The owner of the cluster's own bucket. */
  accountId: string | undefined;
}

export function s3Endpoint(env: Environment, bucket: string, region: string): URL {
  const given = env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL;
  if (given) {
    if (/^https?:\/\//.test(given) && URL.canParse(given)) return new URL(`${given.replace(/\/+$/, '')}/${bucket}`);
    throw new KeelsonError('usage', "S3's endpoint is not a URL", 'Correct AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL.');
  }
  const service = env.AWS_USE_FIPS_ENDPOINT === 'true' ? 's3-fips' : 's3';
  const stack = env.AWS_USE_DUALSTACK_ENDPOINT === 'true' ? '.dualstack' : '';
  const host = `${service}${stack}.${region}.${partition(region).dnsSuffix}`;
  // S3's certificate does not cover a name with dots.
  return new URL(bucket.includes('.') ? `https://${host}/${bucket}` : `https://${bucket}.${host}`);
}

/** `access` is first read when a bucket is opened. */
export function s3Buckets(access: S3Access): Buckets<S3Bucket> {
  const keys: Dialect['keys'] = async () => {
    const { accessKeyId, secretAccessKey, sessionToken } = await access.credentials().catch((error: unknown) => {
      throw awsError('Signing in', error);
    });
    return { id: accessKeyId, secret: secretAccessKey, token: sessionToken };
  };
  return {
    scheme: 's3',
    open({ bucket }, isOwn) {
      const { region, runtime, calls, agents, accountId } = access;
      const dialect: Dialect = {
        service: 's3',
        owner: 'S3',
        region,
        endpoint: (name, where) => s3Endpoint(runtime.env, name, where),
        keys,
        sign: signForS3,
        // Anyone can take a free name.
        headers: isOwn && accountId ? { 'x-amz-expected-bucket-owner': accountId } : {},
        hints: { unauthenticated: SIGN_IN },
        runtime,
        calls,
        agents,
      };
      return new S3Bucket(dialect, bucket);
    },
  };
}
