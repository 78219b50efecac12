// A client for the sandbox's OSS that shares no code with the provider, and what RAM checks for each call.
import { signatureOf } from '../../src/sandbox/alibaba/oss/signature.ts';
import type { Call } from '../contract/account.ts';

/** `path` starts with the bucket. */
export async function oss(env: Record<string, string>, region: string, method: string, path: string, text?: string) {
  const url = new URL(`${env.KEELSON_ALIBABA_ENDPOINT}/${path}`);
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
  const headers = { 'x-oss-date': time, 'x-oss-content-sha256': 'UNSIGNED-PAYLOAD' };
  const signature = signatureOf({ method, url, headers }, region, env.ALIBABA_CLOUD_ACCESS_KEY_SECRET);
  const credential = `${env.ALIBABA_CLOUD_ACCESS_KEY_ID}/${time.slice(0, 8)}/${region}/oss/aliyun_v4_request`;
  const authorization = `OSS4-HMAC-SHA256 Credential=${credential},Signature=${signature}`;
  const reply = await fetch(url, { method, headers: { ...headers, authorization }, body: text && Buffer.from(text) });
  const body = Buffer.from(await reply.arrayBuffer());
  if (!reply.ok) throw new Error(`${method} ${path}: ${body}`);
  return body;
}

/** Where RAM's action has another name than the operation. */
const ACTIONS = {
  ListObjectsV2: 'ListObjects',
  InitiateMultipartUpload: 'PutObject',
  UploadPart: 'PutObject',
  CompleteMultipartUpload: 'PutObject',
  GetBucketTags: 'GetBucketTagging',
  PutBucketTags: 'PutBucketTagging',
};

export function ossNeed({ action, request }: Pick<Call, 'action' | 'request'>) {
  const { pathname, searchParams } = new URL(request.split(' ')[1], 'http://127.0.0.1');
  return {
    action: `oss:${ACTIONS[action] ?? action}${searchParams.has('versionId') ? 'Version' : ''}`,
    arn: `acs:oss:region:account:${decodeURIComponent(pathname).replace(/^\/|\/$/g, '')}`,
    keys: { 'oss:Prefix': searchParams.get('prefix') ?? '' },
  };
}
