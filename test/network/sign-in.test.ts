// The real CLI signs in to each cloud over HTTPS, through a proxy, at a server with a private CA.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { list } from '../../src/index.ts';
import { failureOf, hastyClock } from '../contract/runs.ts';
import { runCli } from '../support/cli.ts';
import { forwardProxy } from '../support/forward-proxy.ts';

const at = (name: string) => join(process.env.HOME!, name);
const file = (name: string, content: string) => (writeFileSync(at(name), content), at(name));
const certificate =
  'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=cloud -addext subjectAltName=IP:127.0.0.1';
execFileSync('openssl', [...certificate.split(' '), '-keyout', at('key'), '-out', at('ca')], { stdio: 'ignore' });

const GRANT = { AccessKeyId: 'granted', AccessKeySecret: 's', SecurityToken: 't', Expiration: '2099-01-01T00:00:00Z' };
const WEB_GRANT = `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
<AccessKeyId>granted</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>
<Expiration>${GRANT.Expiration}</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`;

/** Grants a token, and refuses everything else. */
async function cloudBehind(proxy: Awaited<ReturnType<typeof forwardProxy>>) {
  const seen: string[] = [];
  const server = createServer(
    { key: readFileSync(at('key')), cert: readFileSync(at('ca')) },
    async (request, response) => {
      const way = proxy.tunnels.some(({ localPort }) => localPort === request.socket.remotePort) ? 'proxied' : 'direct';
      const web = (await text(request)).includes('AssumeRoleWithWebIdentity');
      const asks = web || /\/token/.test(request.url!);
      seen.push(
        `${way} ${asks ? 'sign-in' : request.headers.authorization?.includes('granted') ? 'call' : 'anonymous call'}`,
      );
      if (web) return response.end(WEB_GRANT);
      const grant = { ...GRANT, Code: 'Success', access_token: 'granted', expires_in: 3600 };
      const granted = request.url!.startsWith('/token');
      response.writeHead(granted ? 200 : 403, { 'content-type': 'application/json' });
      response.end(JSON.stringify(granted ? grant : { Code: 'Forbidden' }));
    },
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { seen, url: `https://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

const federation = (url: string) => ({
  type: 'external_account',
  audience: 'pool',
  subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
  token_url: `${url}/token`,
  credential_source: { file: file('jwt', 'jwt') },
});

const SIGNED_IN = ['proxied sign-in', 'proxied call'];

test.each<[string, (url: string) => Record<string, string>, string[]]>([
  [
    'aws --region us-east-1',
    (url) => ({
      AWS_ENDPOINT_URL: url,
      AWS_ROLE_ARN: 'arn:aws:iam::123456789012:role/ci',
      AWS_WEB_IDENTITY_TOKEN_FILE: file('jwt', 'jwt'),
      AWS_CA_BUNDLE: at('ca'),
    }),
    SIGNED_IN,
  ],
  [
    'gcp --region europe-west3 --project example-project',
    (url) => ({
      KEELSON_GCP_ENDPOINT: url,
      GOOGLE_APPLICATION_CREDENTIALS: file('gcp.json', JSON.stringify(federation(url))),
      SSL_CERT_FILE: at('ca'),
    }),
    SIGNED_IN,
  ],
  [
    'alibaba --region eu-central-1',
    (url) => ({
      KEELSON_ALIBABA_ENDPOINT: url,
      ALIBABA_CLOUD_CREDENTIALS_URI: `${url}/token`,
      NODE_EXTRA_CA_CERTS: at('ca'),
    }),
    SIGNED_IN,
  ],
  [
    'openstack --region RegionOne',
    (url) => ({
      OS_AUTH_URL: `${url}/v3`,
      OS_USERNAME: 'ann',
      OS_PASSWORD: 'word',
      OS_PROJECT_NAME: 'shop',
      SSL_CERT_FILE: at('ca'),
    }),
    ['proxied sign-in'],
  ],
])('%s', async (place, variables, expected) => {
  const proxy = await forwardProxy();
  const { url, seen } = await cloudBehind(proxy);
  const run = async (env: object) => {
    const { stderr } = await runCli(['list', '--cloud', ...place.split(' ')], {
      env: { ...variables(url), HTTPS_PROXY: proxy.url, ...env },
    });
    return { seen: [...new Set(seen.splice(0))], stderr };
  };
  expect(await run({})).toEqual({ seen: expected, stderr: expect.any(String) });
  expect((await run({ NO_PROXY: 'example.com,127.0.0.0/8' })).seen).toEqual(
    expected.map((line) => line.replace('proxied', 'direct')),
  );
});

test("a proxy's refusal is named without its password, and an unknown CA is not trusted", async () => {
  const proxy = await forwardProxy();
  const { url, seen } = await cloudBehind(proxy);
  const failure = async (HTTPS_PROXY: string) => {
    const env = { AWS_ENDPOINT_URL: url, AWS_ACCESS_KEY_ID: 'a', AWS_SECRET_ACCESS_KEY: 'b', HTTPS_PROXY };
    let late = 0;
    const clock = { ...hastyClock(), now: () => Date.now() + late, sleep: async (ms: number) => void (late += ms) };
    return (await failureOf(list({ cloud: 'aws', region: 'us-east-1' }, { env, clock }))).message;
  };
  const refused = await failure(`http://ann:wr0ng@${proxy.host}`);
  expect(refused).toMatch(/the proxy 127\S+ gave no way to .*407/);
  expect(refused).not.toContain('wr0ng');
  expect(await failure(proxy.url)).toMatch(/self.signed certificate/);
  expect(seen).toEqual([]);
});
