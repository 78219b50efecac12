// The steward under its own rights, against a real API server. The cloud, the machines and root are the test's.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { systemClock } from '../../src/base/runtime.ts';
import { ADMITTED_ONLY, JOIN_RULES } from '../../src/kubernetes/addons/joins.ts';
import { stewardObjects } from '../../src/kubernetes/addons/steward.ts';
import { APPLICANTS } from '../../src/kubernetes/joins/protocol.ts';
import { issueCertificate } from '../../src/kubernetes/pki/x509.ts';
import { localApi } from '../../src/steward/local-api.ts';
import { runSteward } from '../../src/steward/steward.ts';
import { cluster } from '../kubernetes/fixtures.ts';
import { joinRequest, newKey, servingRequest } from '../steward/requests.ts';
import { type ApiServer, startApiServer } from '../support/api-server.ts';
import { secrets } from '../support/on-api-server.ts';

const SOON = { timeout: 60_000, interval: 500 };
const LONG_AGO = '2020-01-01T00:00:00Z';
const [authority] = secrets.authorities.cluster;
const AS_APPLICANT = ['--as=system:bootstrap:abcdef', `--as-group=${APPLICANTS}`];
const asNode = (name: string) => [`--as=system:node:${name}`, '--as-group=system:nodes'];

let server: ApiServer;
const machines = [];
/** By address, the key hash that its machine serves. One server answers for all, by the address that calls it. */
const served = new Map<string, string>();
const replaced: string[] = [];
const proofs = createServer((request, response) => response.end(served.get(request.socket.remoteAddress)));
const stop = new AbortController();
let stopped: Promise<void>;

function addMachine(name: string, pool = 'general', more = {}) {
  const machine = {
    id: name,
    name,
    nodeName: name,
    pool,
    role: 'worker',
    zone: 'a',
    state: 'running',
    privateIp: `127.0.1.${machines.length + 1}`,
    ...more,
  };
  machines.push(machine);
  return machine;
}

let files = 0;
function create(object: object, ...flags: string[]) {
  const file = join(dirname(server.kubeconfig), `object-${files++}.json`);
  writeFileSync(file, JSON.stringify(object));
  return server.kubectl('create', '--validate=false', '-f', file, '-o', 'name', ...flags);
}

async function answerTo(request: object, as = AS_APPLICANT) {
  const name = (await create(request, ...as)).trim();
  const answer = () =>
    server.kubectl('get', name, '-o', 'jsonpath={.status.conditions[0].type} {.status.conditions[0].message}');
  await expect.poll(answer, SOON).not.toBe(' ');
  return answer();
}

const nodeIn = (name: string, pool: string, status = 'True', spec = {}) => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name, labels: { 'keelson.dev/pool': pool, 'kubernetes.io/hostname': name, zone: 'a' } },
  spec,
  status: { conditions: [{ type: 'Ready', status, lastHeartbeatTime: LONG_AGO, lastTransitionTime: LONG_AGO }] },
});

const report = async () =>
  JSON.parse(
    (await server.kubectl('-n', 'kube-system', 'get', 'configmap/keelson-steward', '-o', 'jsonpath={.data.acting}')) ||
      '{}',
  );

beforeAll(async () => {
  server = await startApiServer(authority);
  await once(proofs.listen(0, '127.0.0.1'), 'listening');
  const repair = ['general', 'cordoned', 'local', 'driver', 'zonal'].map((pool) => ({ pool, after: '10s' }));
  await server.apply(...JOIN_RULES, ...ADMITTED_ONLY, ...stewardObjects({ repair }));
  // The node authoriser is not on here.
  await server.kubectl('create', 'clusterrolebinding', 'nodes', '--clusterrole=system:node', '--group=system:nodes');
  addMachine('member', 'control-plane', { role: 'control-plane' });
  await create(nodeIn('member', 'control-plane'));

  const client = await issueCertificate(
    authority,
    { name: 'keelson:steward', organisations: [] },
    new Date(),
    3_600_000,
  );
  const root = {
    credentials: async () => ({ key: client.key, cert: client.certificate, ca: [authority.certificate] }),
    certificates: async () => ({ certificates: [], renewing: false }),
  };
  stopped = runSteward({
    config: { version: 'test', cluster, nodeName: 'member' },
    runtime: { signal: stop.signal, clock: systemClock, random: Math.random, env: {}, emit: () => {} },
    root,
    orders: async () => undefined,
    api: localApi(root, server.port),
    connect: async (address) => connect({ host: '127.0.0.1', port: proofs.address().port, localAddress: address }),
    openFleet: () => ({
      machines: async () => structuredClone(machines),
      replace: async ({ id }) => void replaced.push(id),
    }),
  });
  await vi.waitUntil(async () => (await report()).lookedUpAt, SOON);
}, 300_000);

afterAll(async () => {
  stop.abort();
  await stopped;
  proofs.close();
  await server?.close();
});

describe('joins', () => {
  const key = newKey();

  it('admits the machine that holds the key, and nobody else under its name', async () => {
    served.set(addMachine('one').privateIp, key.hash);
    const answers = await Promise.all([
      answerTo(joinRequest('one', 'general')),
      answerTo(joinRequest('one', 'secure', key)),
      answerTo(joinRequest('nobody', 'general')),
      answerTo(joinRequest('member', 'control-plane')),
    ]);
    expect(answers).toEqual([
      'Denied one: the machine at 127.0.1.2 holds another key',
      'Denied one: the cloud has that machine in pool general',
      'Denied nobody: the cloud lists no machine of that name in this cluster',
      'Denied member: that is a control plane machine',
    ]);
    expect(await answerTo(joinRequest('one', 'general', key))).toMatch(/^Approved/);
  });

  it('lets it try again with that key only, even if the machine serves another', async () => {
    const other = newKey();
    served.set('127.0.1.2', other.hash);
    expect(await Promise.all([other, key].map((each) => answerTo(joinRequest('one', 'general', each))))).toEqual([
      'Denied one: that machine has joined already',
      expect.stringMatching(/^Approved/),
    ]);
  });

  it('holds its Node to its pool', async () => {
    await expect(create(nodeIn('one', 'secure'), ...asNode('one'))).rejects.toThrow('must register in the pool');
    await expect(create(nodeIn('gone', 'secure'), ...asNode('gone'))).rejects.toThrow(
      'Only a machine that was admitted',
    );
    await create(nodeIn('one', 'general'), ...asNode('one'));
    const patch = (labels: object, ...flags: string[]) =>
      server.kubectl(
        'patch',
        'node/one',
        '--type=merge',
        '-p',
        JSON.stringify({ metadata: { labels } }),
        ...flags,
        ...asNode('one'),
      );
    await patch({ own: 'label' });
    await expect(patch({ 'keelson.dev/pool': 'secure' })).rejects.toThrow('cannot change its keelson.dev/pool');
    await expect(patch({ 'keelson.dev/pool': null })).rejects.toThrow('cannot change its keelson.dev/pool');
    const body = JSON.stringify({ metadata: { labels: { 'keelson.dev/pool': 'secure' } } });
    await server.kubectl('create', 'clusterrole', 'status', '--verb=get', '--resource=nodes/status');
    await server.kubectl('create', 'clusterrolebinding', 'status', '--clusterrole=status', '--group=system:nodes');
    await expect(
      server.kubectl('patch', 'node/one', '--subresource=status', '--type=merge', '-p', body, ...asNode('one')),
    ).rejects.toThrow('cannot change its');
  });

  it('remembers a machine that joined by other means, after its Node is deleted', async () => {
    const stray = newKey();
    served.set(addMachine('old').privateIp, stray.hash);
    await create(nodeIn('old', 'general'));
    expect(await answerTo(joinRequest('old', 'general', stray))).toBe('Denied old: that machine has joined already');
    await expect
      .poll(
        () => server.kubectl('-n', 'kube-system', 'get', 'configmap/keelson-admissions', '-o', 'jsonpath={.data.old}'),
        SOON,
      )
      .toMatch(/^general /);
    await server.kubectl('delete', 'node/old');
    expect(await answerTo(joinRequest('old', 'general', stray))).toBe('Denied old: that machine has joined already');
  });

  it("admits a new machine that has an old one's name, and removes the old Node", async () => {
    const next = newKey();
    machines[1].incarnation = { id: 'second', since: new Date().toISOString() };
    served.set('127.0.1.2', next.hash);
    expect(await answerTo(joinRequest('one', 'general', next))).toMatch(/^Approved/);
    expect(await server.kubectl('get', 'node/one', '--ignore-not-found')).toBe('');
  });

  it("approves serving certificates for a node's own names", async () => {
    const asked = [
      answerTo(servingRequest('one', 'DNS:one,IP:127.0.1.2'), asNode('one')),
      answerTo(servingRequest('one', 'DNS:one,IP:127.0.1.1'), asNode('one')),
      answerTo(servingRequest('member', 'DNS:member'), asNode('one')),
    ];
    expect(await Promise.all(asked)).toEqual([
      expect.stringMatching(/^Approved/),
      'Denied one: the cloud does not give that machine 127.0.1.1',
      'Denied member: another user asked in its name',
    ]);
  });

  it('lets the token do nothing but ask to join, and no Service take the port of the proof', async () => {
    await expect(create(servingRequest('one', 'DNS:one'), ...AS_APPLICANT)).rejects.toThrow('can only ask to join');
    const request = joinRequest('one', 'general');
    for (const more of [{ annotations: { a: 'b' } }, { finalizers: ['example.com/kept'] }]) {
      const padded = { ...request, metadata: { ...request.metadata, ...more } };
      await expect(create(padded, ...AS_APPLICANT)).rejects.toThrow('more than a join needs');
    }
    for (const kind of ['secrets', 'nodes', 'certificatesigningrequests']) {
      await expect(server.kubectl('get', kind, ...AS_APPLICANT)).rejects.toThrow('Forbidden');
    }
    const service = (name: string, port: number, externalIPs?: string[]) =>
      create({ apiVersion: 'v1', kind: 'Service', metadata: { name }, spec: { ports: [{ port }], externalIPs } });
    await expect(service('thief', 921, ['192.0.2.1'])).rejects.toThrow('Machines join through port 921');
    await Promise.all([service('plain', 921), service('web', 80, ['192.0.2.1'])]);
  });
});

it('gives the steward no Secret, no other ConfigMap, and no way to make a pod', async () => {
  const can = (...words: string[]) =>
    server.kubectl('auth', 'can-i', ...words, '-n', 'kube-system', '--as=keelson:steward').then(
      () => true,
      () => false,
    );
  const asked = [
    'patch configmap/keelson-steward',
    'get secrets',
    'list secrets',
    'create pods',
    'patch configmap/kubeadm-config',
    'patch configmap/keelson-steward-duties',
    'approve signers.certificates.k8s.io/kubernetes.io/kube-apiserver-client',
  ];
  expect(await Promise.all(asked.map((words) => can(...words.split(' '))))).toEqual([true, ...Array(6).fill(false)]);
});

it('spares cordoned nodes and local volumes, waits for a run, and replaces the rest', async () => {
  const renewRun = () =>
    server.apply({
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { name: 'keelson-run', namespace: 'kube-system' },
      spec: {
        holderIdentity: 'keelson',
        leaseDurationSeconds: 8,
        renewTime: new Date().toISOString().replace('Z', '000Z'),
      },
    });
  const volume = (name: string, source: object, key: string, value: string) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name },
    spec: {
      ...source,
      capacity: { storage: '1Gi' },
      accessModes: ['ReadWriteOnce'],
      nodeAffinity: {
        required: { nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values: [value] }] }] },
      },
    },
  });
  const csi = { csi: { driver: 'disks.example', volumeHandle: 'one' } };
  await server.apply(
    volume('scratch', { local: { path: '/data' } }, 'kubernetes.io/hostname', 'local'),
    volume('lvm', csi, 'topology.example/node', 'driver'),
    volume('cloud-disk', csi, 'zone', 'a'),
  );
  for (const name of ['well-1', 'well-2', 'well-3', 'well-4']) await create(nodeIn(addMachine(name).name, 'general'));
  await renewRun();
  for (const pool of ['cordoned', 'local', 'driver', 'zonal']) {
    await create(nodeIn(addMachine(pool, pool).name, pool, 'Unknown', { unschedulable: pool === 'cordoned' }));
  }
  // Longer than a listing may be old, and than a round.
  for (let second = 0; second < 32; second += 2, await delay(2000)) await renewRun();
  expect(replaced).toEqual([]);

  await expect.poll(() => replaced, SOON).toEqual(['zonal']);
  await expect
    .poll(async () => (await report()).actions.at(-1).message, SOON)
    .toMatch(/^Replaced zonal, which has not been Ready since 2020/);
  machines.pop();
  const successor = nodeIn(addMachine('successor', 'zonal').name, 'zonal');
  await create(successor);
  await expect.poll(async () => (await report()).repairs.current, SOON).toBeUndefined();
  await expect
    .poll(async () => (await report()).warnings.map((warning) => warning.replace(/ has.*replaced/, '')), SOON)
    .toEqual([
      'cordoned: it is cordoned.',
      'local: it holds the local PersistentVolume scratch.',
      'driver: it holds the local PersistentVolume lvm.',
    ]);
});
