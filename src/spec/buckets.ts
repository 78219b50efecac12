// How a bucket, and a prefix in it, are written.
import type { Complaint } from './problems.ts';

/** `https` stands for an S3-compatible store, whose URL has the endpoint before the bucket. */
export type BucketScheme = 's3' | 'gs' | 'oss' | 'https';

export interface BucketPlace {
  /** Such as `s3://`, or `https://s3.example.com/`. */
  root: string;
  bucket: string;
  /** Empty, or with a slash at its end. */
  prefix: string;
}

const NAMES: Record<BucketScheme, RegExp> = {
  s3: /^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/,
  gs: /^[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]$/,
  oss: /^[a-z0-9][a-z0-9-]{1,61}[a-z0-9]$/,
  https: /^[A-Za-z0-9][\w.-]{1,253}[A-Za-z0-9]$/,
};
const ENDPOINT = /^https?:\/\/([\w.-]+|\[[\da-fA-F:]+\])(:\d+)?\//;
/** Nothing that a policy would read as a wildcard or a variable, or a URL as a step upwards. */
const FOLDER = /^(?!\.+$)[\w.=-]+$/;

/** Undefined unless it is a bucket's name or URL, with or without a prefix. */
export function bucketPlace(text: string, scheme: BucketScheme): BucketPlace | undefined {
  const root = scheme === 'https' ? ENDPOINT.exec(text)?.[0] : `${scheme}://`;
  if (!root || (scheme === 'https' && !URL.canParse(root))) return undefined;
  const path = text.startsWith(root) ? text.slice(root.length) : text;
  const [bucket = '', ...folders] = path.replace(/\/$/, '').split('/');
  const isValid = NAMES[scheme].test(bucket) && !bucket.includes('..') && folders.every((each) => FOLDER.test(each));
  return isValid ? { root, bucket, prefix: folders.map((each) => `${each}/`).join('') } : undefined;
}

export const bucketUrl = ({ root, bucket, prefix }: BucketPlace): string => `${root}${bucket}/${prefix}`;

export const exampleBucket = (scheme: BucketScheme): string =>
  scheme === 'https' ? 'https://s3.example.com/my-bucket/prefix' : `${scheme}://my-bucket/prefix`;

/** It never quotes the text, which may hold a password. */
export const notABucket = (scheme: BucketScheme): Complaint => ({
  message: `this is not ${scheme === 'https' ? 'the URL of a bucket in an S3-compatible store' : "a bucket's name or URL"}`,
  suggestion: `Write it like ${exampleBucket(scheme)}. The prefix is optional, and takes letters, digits and the marks _ . = - between its slashes.`,
});
