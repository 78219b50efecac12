// What real object stores and networks do, and the emulators do not.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/clouds/gcp/index.ts';
import { storeAt } from '../../src/clouds/kit/buckets/bucket.ts';
import { PART_BYTES } from '../../src/clouds/kit/buckets/streams.ts';
import { agentsFor, closeAgents } from '../../src/clouds/kit/http.ts';
import { s3Buckets } from '../../src/clouds/openstack/api/s3.ts';
import type { Request } from '../../src/sandbox/cloud.ts';
import * as gcp from '../../src/sandbox/gcp/index.ts';
import { connectionWith, contentOf, digestOf, inPieces } from '../contract/objects.ts';
import { failureOf } from '../contract/runs.ts';
import { forwardProxy } from '../support/forward-proxy.ts';
import { listen, type Wire } from '../support/proxy/server.ts';
import { openSandboxAccount } from '../support/sandbox/account.ts';
import { rest } from '../support/sandbox/gcp.ts';

const LISTING = '<ListBucketResult><Contents><Key>one</Key><Size>1</Size></Contents></ListBucketResult>';
const error = (code: string, more = ''): string => `<Error><Code>${code}</Code>${more}</Error>`;

async function storeThat(answer: (request: Wire) => [status: number, body: string], env = {}, tls = undefined) {
  const seen: string[] = [];
  const server = await listen(
    async (request) => {
      seen.push(`${request.method} ${request.url}`);
      const [status, body] = answer(request);
      return { status, body, headers: { etag: '"tag"' } };
    },
    console.error,
    tls,
  );
  const connection = connectionWith(env);
  const agents = agentsFor(connection.runtime);
  onTestFinished(() => server.close().then(() => closeAgents(agents)));
  const buckets = s3Buckets({ ...connection, agents }, { id: 'id', secret: 'secret', region: 'us-east-1' });
  const bucket = buckets.open({ root: `${server.url}/`, bucket: 'ours', prefix: '' });
  return { seen, bucket, store: storeAt(buckets, `${server.url}/ours/`) };
}

test('a store with a private CA is reached through a tunnel, and only once that CA is trusted', async () => {
  const [key, cert] = ['key', 'ca'].map((name) => join(process.env.HOME, name));
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=store';
  const files = ['-addext', 'subjectAltName=IP:127.0.0.1', '-keyout', key, '-out', cert];
  execFileSync('openssl', [...request.split(' '), ...files], { stdio: 'ignore' });
  const tls = { key: readFileSync(key, 'utf8'), cert: readFileSync(cert, 'utf8') };
  const proxy = await forwardProxy();
  const trusting = await storeThat(() => [200, LISTING], { HTTPS_PROXY: proxy.url, SSL_CERT_FILE: cert }, tls);
  expect(await trusting.store.list()).toEqual([{ name: 'one', bytes: 1 }]);
  expect(proxy.tunnels).toHaveLength(1);
  const wary = await storeThat(() => [200, LISTING], {}, tls);
  expect((await failureOf(wary.store.list())).message).toContain('SELF_SIGNED');
});

test('a store that asks for another region gets it from then on', async () => {
  const { store, seen } = await storeThat(({ headers }) =>
    headers.authorization.includes('/gra/s3/')
      ? [200, LISTING]
      : [400, error('AuthorizationHeaderMalformed', '<Region>gra</Region>')],
  );
  for (const calls of [2, 3]) expect([await store.list(), seen]).toMatchObject([[{ name: 'one' }], { length: calls }]);
});

test('a completion that fails with status 200 is no success, and its upload is aborted', async () => {
  const { store, seen } = await storeThat(({ method, url }) => {
    if (url.endsWith('?uploads'))
      return [200, '<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>'];
    return [200, method === 'POST' ? `<?xml version="1.0"?>\n   ${error('InternalError')}` : ''];
  });
  const failure = await failureOf(store.write('large', inPieces(Buffer.alloc(PART_BYTES + 1))));
  expect(failure.message).toContain('InternalError');
  expect(seen.at(-1)).toBe('DELETE /ours/large?uploadId=1');
});

test('a listing that is cut with no way on is not taken for the whole', async () => {
  const { store } = await storeThat(() => [200, LISTING.replace('<Contents>', '<IsTruncated>true</IsTruncated>$&')]);
  expect((await failureOf(store.list())).code).toBe('unavailable');
});

test('a store that has no versions is emptied by its objects', async () => {
  const { bucket, seen } = await storeThat(({ method, url }) => {
    if (url.includes('versions')) return [501, error('NotImplemented')];
    if (method === 'DELETE') return [204, ''];
    return [200, url.includes('uploads') ? '<ListMultipartUploadsResult/>' : LISTING];
  });
  for (const remnant of await bucket.remnants('')) await remnant.purge();
  expect(seen.filter((line) => line.startsWith('DELETE'))).toEqual(['DELETE /ours/one']);
});

test('Cloud Storage is sent again what it did not keep of a part', async () => {
  const most = 3 * 2 ** 20;
  function cut(request: Request): Request {
    const start = Number(/^bytes (\d+)-/.exec(request.headers['content-range'] ?? '')?.[1]);
    if (request.body.length <= most) return request;
    const headers = { ...request.headers, 'content-range': `bytes ${start}-${start + most - 1}/*` };
    return { ...request, headers, body: request.body.subarray(0, most) };
  }
  const account = await openSandboxAccount('gcp', {
    ...gcp,
    open(world) {
      const cloud = gcp.open(world);
      return { ...cloud, receive: (request) => cloud.receive(cut(request)) };
    },
  });
  onTestFinished(() => account.close());
  await rest(account.directUrl, 'POST', '/storage/v1/b?project=my-project', { name: 'ours' });
  const block = { project: 'my-project', region: 'us-central1', aliasIps: false };
  const store = (await connect({ ...connectionWith(account.env), cloud: { gcp: block } })).objects('gs://ours/');
  const content = randomBytes(PART_BYTES + most + 1);
  await store.write('large', inPieces(content));
  expect(account.calls.filter(({ status }) => status === 308)).toHaveLength(4);
  expect(digestOf(await contentOf(store, 'large'))).toBe(digestOf(content));
});
