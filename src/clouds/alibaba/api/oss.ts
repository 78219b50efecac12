// OSS's endpoints.
import { proxyFor } from '../../../base/http-proxy.ts';
import type { Environment } from '../../../base/runtime.ts';
import type { Buckets } from '../../kit/buckets/bucket.ts';
import { S3Bucket } from '../../kit/buckets/s3-bucket.ts';
import type { Dialect } from '../../kit/buckets/s3-client.ts';
import { signForOss } from '../../kit/buckets/signatures.ts';
import type { Api } from './client.ts';
import { SIGN_IN } from './errors.ts';

const INTERNAL_VARIABLE = 'KEELSON_OSS_INTERNAL';

const HINTS = {
  unauthenticated: SIGN_IN,
  UserDisable: 'Activate OSS in its console, and check that the account is not in arrears.',
  PublicEndpointForbidden: `OSS keeps this account's objects off its public endpoint. Run Keelson in a VPC of the bucket's region, with ${INTERNAL_VARIABLE}=true.`,
};

/** The internal endpoint costs no traffic and needs no NAT, but only a machine in its own region can reach it. */
export function ossEndpoint(env: Environment, bucket: string, region: string, callerIsIn: string | undefined): URL {
  const internal = new URL(`https://${bucket}.oss-${region}-internal.aliyuncs.com`);
  // A proxy may be anywhere.
  if (region === callerIsIn && !proxyFor(env, internal)) return internal;
  return new URL(`https://${bucket}.oss-${region}.aliyuncs.com`);
}

/** `api` is first read when a bucket is opened. */
export function ossBuckets(api: Api, { onMachine = false } = {}): Buckets<S3Bucket> {
  const endpoint: Dialect['endpoint'] = (bucket, region) => {
    if (api.endpoint) return new URL(`${api.endpoint.href.replace(/\/+$/, '')}/${bucket}/`);
    const { env } = api.runtime;
    return ossEndpoint(env, bucket, region, onMachine || env[INTERNAL_VARIABLE] === 'true' ? api.region : undefined);
  };
  const keys: Dialect['keys'] = async () => {
    const { accessKeyId, accessKeySecret, securityToken } = await api.keys();
    return { id: accessKeyId, secret: accessKeySecret, token: securityToken };
  };
  return {
    scheme: 'oss',
    open({ bucket }) {
      const { region, runtime, calls, agents } = api;
      const own = { service: 'oss', owner: 'OSS', sign: signForOss, hints: HINTS } as const;
      return new S3Bucket({ ...own, region, endpoint, keys, runtime, calls, agents }, bucket);
    },
  };
}
