// What S3 demands and moto does not: the bucket's own region, its expected owner, and sound bodies.
import { createHash, randomUUID } from 'node:crypto';
import { error, failure, type Reply, succeeded } from '../reply.ts';
import { changed, type Request, signerOf } from '../request.ts';
import { type Layer, Passing, type View } from './layer.ts';

/** All accounts share the names of buckets. */
const homes = new Map<string, { account: string; region: string }>();

export function noteBucket(account: string, request: Request, reply: Reply): void {
  if (!succeeded(reply)) return;
  if (request.name === 's3:CreateBucket')
    homes.set(request.params.Bucket, { account, region: signerOf(request).region });
  if (request.name === 's3:DeleteBucket') homes.delete(request.params.Bucket);
}

function refusalOf(request: Request): Reply | undefined {
  const { headers, params, bytes } = request;
  const home = request.action === 'CreateBucket' ? undefined : homes.get(params.Bucket);
  if (home && home.region !== signerOf(request).region) {
    const moved = failure(
      request,
      error('PermanentRedirect', 'The bucket must be addressed at another endpoint.', 301),
    );
    return { ...moved, headers: { ...moved.headers, 'x-amz-bucket-region': home.region } };
  }
  if (home && (headers['x-amz-expected-bucket-owner'] ?? home.account) !== home.account)
    return failure(request, error('AccessDenied', 'Access Denied', 403));
  const digest = headers['content-md5'];
  if (digest && digest !== createHash('md5').update(bytes).digest('base64'))
    return failure(request, error('BadDigest', 'The Content-MD5 you specified did not match what we received.'));
  return undefined;
}

/** Objects show at once, and a new bucket does not. */
export function buckets(view: View): Layer {
  const young = new Passing<true>(() => view.faults().staleMs);
  return async (request, next) => {
    const { service, action, params } = request;
    if (service !== 's3') return next(request);
    young.expire();
    if (young.has(params.Bucket) && action !== 'CreateBucket')
      return failure(request, error('NoSuchBucket', 'The specified bucket does not exist', 404));
    const { pageSize } = view.faults();
    const isCut = pageSize && action.startsWith('ListObject');
    const isNew = action === 'CreateBucket' && !homes.has(params.Bucket);
    const reply = refusalOf(request) ?? (await next(isCut ? changed(request, { 'max-keys': `${pageSize}` }) : request));
    if (isNew && succeeded(reply)) young.add(params.Bucket, true);
    return { ...reply, headers: { 'x-amz-request-id': randomUUID(), ...reply.headers } };
  };
}
