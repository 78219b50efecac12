// An S3-compatible store. It is no part of the cloud's catalogue, and has keys of its own.
import { KeelsonError } from '../../../base/errors.ts';
import type { Environment } from '../../../base/runtime.ts';
import type { Buckets } from '../../kit/buckets/bucket.ts';
import { S3Bucket } from '../../kit/buckets/s3-bucket.ts';
import type { Dialect } from '../../kit/buckets/s3-client.ts';
import { signForS3 } from '../../kit/buckets/signatures.ts';
import { findS3Login, KEYS_HINT, S3_VARIABLES, type S3Login, s3Login, USUAL_REGION } from './s3-keys.ts';

function refuseUnlisted(root: string, { [S3_VARIABLES.allowed]: allowed }: Environment): void {
  const { origin } = new URL(root);
  const isListed = (url: string): boolean => URL.canParse(url) && new URL(url).origin === origin;
  if (allowed === undefined || allowed.split(' ').some(isListed)) return;
  const hint = "Ask the administrator to name it in the operator's --allow-endpoint.";
  throw new KeelsonError('refused', `spec.backups.bucket: ${origin} is not a store that may be called`, hint);
}

/** `access` is first read when a bucket is opened. With no `login`, the keys are the environment's. */
export function s3Buckets(access: Pick<Dialect, 'runtime' | 'calls' | 'agents'>, login?: S3Login): Buckets {
  return {
    scheme: 'https',
    open({ root, bucket }) {
      const { runtime, calls, agents } = access;
      const dialect: Dialect = {
        service: 's3',
        owner: 'the store',
        region: (login ?? findS3Login(runtime.env))?.region ?? USUAL_REGION,
        endpoint: (name) => new URL(root + name),
        async keys() {
          const keys = login ?? s3Login(runtime.env);
          refuseUnlisted(root, runtime.env);
          return keys;
        },
        sign: signForS3,
        hints: {
          unauthenticated: `${KEYS_HINT} If the store has regions, name its own in ${S3_VARIABLES.region}.`,
          forbidden: 'Give the keys the rights that `keelson policy` names.',
        },
        runtime,
        calls,
        agents,
      };
      return new S3Bucket(dialect, bucket);
    },
  };
}
