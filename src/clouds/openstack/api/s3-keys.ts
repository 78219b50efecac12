// The keys of an S3-compatible store. They come from the environment, and are in no record.
import * as z from 'zod';
import { KeelsonError } from '../../../base/errors.ts';
import { hashOf } from '../../../base/hash.ts';
import type { Environment } from '../../../base/runtime.ts';
import type { ClusterSpec } from '../../../spec/schema/index.ts';

/** Not AWS's own variables: the steward gets these keys, and must not be handed others by accident. */
export const S3_VARIABLES = {
  id: 'KEELSON_S3_ACCESS_KEY_ID',
  secret: 'KEELSON_S3_SECRET_ACCESS_KEY',
  region: 'KEELSON_S3_REGION',
  /** If set, the only stores that may be called, with spaces between them. The operator sets it for a tenant. */
  allowed: 'KEELSON_S3_ALLOWED_ENDPOINTS',
} as const;

export const KEYS_HINT = `Set ${S3_VARIABLES.id} and ${S3_VARIABLES.secret} to keys of the store that spec.backups.bucket names.`;
export const NO_KEYS = { message: "spec.backups.bucket: there are no keys for the bucket's store", hint: KEYS_HINT };
/** Most stores take any region, or say which they want. */
export const USUAL_REGION = 'us-east-1';
/** What may stand in a header. */
const word = z.string().regex(/^[\x21-\x7e]+$/);

export const s3LoginSchema = z.object({ id: word, secret: z.string().min(1), region: word });
export type S3Login = z.output<typeof s3LoginSchema>;

export function findS3Login(env: Environment): S3Login | undefined {
  const [id, secret, region] = [S3_VARIABLES.id, S3_VARIABLES.secret, S3_VARIABLES.region].map((name) =>
    env[name]?.trim(),
  );
  return s3LoginSchema.safeParse({ id, secret, region: region || USUAL_REGION }).data;
}

export function s3Login(env: Environment): S3Login {
  const login = findS3Login(env);
  if (login) return login;
  throw new KeelsonError('unauthenticated', NO_KEYS.message, NO_KEYS.hint);
}

/** Undefined if the spec needs no keys, or the run has none. */
export function markOfKeys({ backups }: ClusterSpec, env: Environment): string | undefined {
  const login = backups && findS3Login(env);
  return login && hashOf([login.id, login.region], 8);
}
