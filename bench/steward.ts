// usage: [SIZES=10,1000] [CLOUD=gcp,alibaba,aws] [STEWARD_NODE=path] npx vitest run --project bench bench/steward.ts
// The built steward, under its own rights in a real API server and in an emulated cloud, and never idle.
import { execFileSync } from 'node:child_process';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import PQueue from 'p-queue';
import { expect, it, onTestFinished } from 'vitest';
import * as z from 'zod';
import { systemClock } from '../src/base/runtime.ts';
import { METADATA_VARIABLE } from '../src/clouds/kit/fleet.ts';
import { Calls } from '../src/engine/calls.ts';
import { apply, status, validateSpec } from '../src/index.ts';
import { JOIN_RULES } from '../src/kubernetes/addons/joins.ts';
import { clusterRoleBinding, group } from '../src/kubernetes/addons/objects.ts';
import { stewardObjects } from '../src/kubernetes/addons/steward.ts';
import { LEDGER } from '../src/kubernetes/joins/ledger.ts';
import { APPLICANTS, DECIDED_LABEL, NODE_USER_PREFIX, NODES_GROUP } from '../src/kubernetes/joins/protocol.ts';
import { createAuthority } from '../src/kubernetes/pki/x509.ts';
import { KubernetesApi, pathOf } from '../src/kubernetes/remote/api.ts';
import { dutiesOf } from '../src/kubernetes/steward/objects.ts';
import type { Machine } from '../src/model/machines.ts';
import { driveSite } from '../test/alibaba/site.ts';
import { awsSpec } from '../test/aws/harness.ts';
import { copyWorker } from '../test/aws/many-workers.ts';
import { hastyClock } from '../test/contract/runs.ts';
import { CLOUDS } from '../test/simulation/clouds.ts';
import { type ApiServer, startApiServer } from '../test/support/api-server.ts';
import { openAwsAccount } from '../test/support/aws/account.ts';
import { listen } from '../test/support/proxy/server.ts';
import { alibabaAdapter } from '../test/support/rig/alibaba.ts';
import { awsAdapter } from '../test/support/rig/aws.ts';
import { gcpAdapter } from '../test/support/rig/gcp.ts';
import { type Etcd, startEtcd } from './support/etcd.ts';
import { peakMiBOf } from './support/measure.ts';
import { joinRequest, nodeOf, servingRequest } from './support/nodes.ts';
import { table, target } from './support/report.ts';
import { startSteward, stewardNode } from './support/steward-machine.ts';

const SIZES = (process.env.SIZES ?? '10,1000').split(',').map(Number);
const NAMES = (process.env.CLOUD ?? 'gcp,alibaba,aws').split(',');
const EMULATED = {
  gcp: { ...CLOUDS.gcp, adapter: gcpAdapter },
  alibaba: { ...CLOUDS.alibaba, adapter: alibabaAdapter },
  aws: { open: openAwsAccount, spec: () => awsSpec('shop'), adapter: awsAdapter },
};

const MINUTE_MS = 60_000;
const MOST_MIB = 150;
/** A stretch of time may begin with a quiet minute's credit, and end with one listing and one replacement unpaid. */
const mostCalls = (seconds: number, listing: number) => seconds / 2 + 30 + listing + 5;
/** A fleet promises a few calls for each hundred machines. */
const mostForListing = (size: number) => 6 + Math.ceil(size / 100) * 3;
const SICK = 2;
/** An emulator holds the whole backup in memory. bench/backup.ts shows that the size does not matter. */
const SNAPSHOT_BYTES = 256 * 2 ** 20;
/** One a second. */
const JOINS = 120;
/** Later, the successor that never joins would count as sick too. */
const DONE_WITHIN_MS = 10 * MINUTE_MS;
const REQUESTS = '/apis/certificates.k8s.io/v1/certificatesigningrequests';

/** A cluster of that many workers, as its control plane machine sees it. */
async function openCloud(name: string, size: number) {
  const cloud = EMULATED[name];
  const [account, spec] = [await cloud.open(), cloud.spec()];
  onTestFinished(() => account.close());
  // moto is too slow to launch them all.
  const count = name === 'aws' ? SICK + 1 : size;
  Object.assign(spec.spec.workers[0], { count, repair: { after: '30s' } });
  spec.spec.network = { podCidrs: ['10.128.0.0/11'] };
  spec.spec.backups = {};
  const options = { env: account.env, clock: hastyClock() };
  await apply(spec, options);
  const cluster = { name: spec.metadata.name, id: (await status(spec, options)).id };
  const { machines: launched, drivers } = await driveSite(spec, options).view();
  const workers = launched.filter(({ role }) => role === 'worker');
  if (count < size) await copyWorker(account, workers[SICK].id, size - count);

  const adapter = cloud.adapter(account);
  const { nodeName } = launched.find(({ role }) => role === 'control-plane');
  const host = (await adapter.observe()).machines.find((machine) => machine.nodeName === nodeName);
  const metadata = await listen(
    async ({ method, url: path, headers }) => ({
      headers: {},
      body: '',
      ...(await adapter.metadata({ method, path, headers }, host, false)),
    }),
    console.error,
  );
  onTestFinished(() => metadata.close());
  const env = { ...adapter.machineEnv, [METADATA_VARIABLE]: metadata.url };

  const { openFleet } = await import(`../src/clouds/${name}/fleet.ts`);
  const runtime = { env, clock: systemClock, random: Math.random, emit() {}, signal: new AbortController().signal };
  const config = { cluster, nodeName, settings: drivers.fleet };
  account.calls.length = 0;
  const machines: Machine[] = await openFleet({ ...config, runtime, calls: new Calls(runtime) }).machines();
  expect(machines).toHaveLength(size + 1);
  const listingCalls = account.calls.splice(0).length;
  const sick = workers.slice(0, SICK).map((worker) => worker.nodeName);
  return { account, env, config, machines, sick, listingCalls, duties: dutiesOf(validateSpec(spec).spec) };
}

/** As the administrator, or as that user of that group. */
function clientOf({ url, ca, token }: ApiServer) {
  const agent = new Agent({ ca, keepAlive: true });
  onTestFinished(() => agent.destroy());
  const as = (more = {}) =>
    new KubernetesApi(({ method, path, body, contentType = 'application/json' }) => {
      const headers = { authorization: `Bearer ${token}`, 'content-type': contentType, ...more };
      return new Promise((resolve, reject) => {
        request(url + path, { agent, method, headers }, (reply) =>
          text(reply).then((all) => resolve({ status: reply.statusCode, text: all }), reject),
        )
          .on('error', reject)
          .end(body && JSON.stringify(body));
      });
    });
  async function create(path: string, body: object, user?: string, userGroup?: string): Promise<string> {
    const api = as(user && { 'impersonate-user': user, 'impersonate-group': userGroup });
    const reply = await api.exchange({ method: 'POST', path, body });
    if (reply.status !== 201) throw new Error(`POST ${path}: ${reply.text}`);
    return reply.text;
  }
  return { api: as(), create };
}

/** The most that the count grew within a minute. */
function busiestMinute(samples: { at: number; count: number }[]): number {
  const before = (end: number) => samples.findLast(({ at }) => at <= end).count;
  return Math.max(...samples.map(({ at, count }) => before(at + MINUTE_MS) - count));
}

async function prepare(name: string, size: number) {
  const authority = await createAuthority({ name: 'kubernetes', organisations: [] }, new Date());
  const cloud = await openCloud(name, size);
  const server = await startApiServer(authority);
  onTestFinished(() => server.close());
  const { api, create } = clientOf(server);
  const kubelets = clusterRoleBinding('kubelets', 'system:node-bootstrapper', group(NODES_GROUP));
  for (const manifest of [kubelets, ...JOIN_RULES, ...stewardObjects(cloud.duties)]) await api.apply(manifest);
  const nodeBytes = await new PQueue({ concurrency: 8 }).addAll(
    cloud.machines.map((machine) => async () => {
      const node = await create('/api/v1/nodes', nodeOf(machine, !cloud.sick.includes(machine.nodeName)));
      await create(REQUESTS, await servingRequest(machine), NODE_USER_PREFIX + machine.nodeName, NODES_GROUP);
      return node.length;
    }),
  );
  return { ...cloud, name, authority, apiPort: server.port, api, create, nodeKiB: nodeBytes[0] / 1024 };
}

async function measure(scene: Awaited<ReturnType<typeof prepare>>, node: string, etcd: Etcd) {
  const { name, account, api, create, machines, sick, authority, env, apiPort } = scene;
  const healthy = machines.filter(({ nodeName }) => !sick.includes(nodeName));
  const joined = healthy.filter(({ role }) => role === 'worker');
  const config = { ...scene.config, apiPort };
  const steward = await startSteward({ node, cloud: name, authority, env, config, snapshot: etcd.answer });
  const start = performance.now();
  const elapsed = () => performance.now() - start;
  const samples = [{ at: 0, count: 0 }];
  const sampler = setInterval(() => samples.push({ at: elapsed(), count: account.calls.length }), 100);
  onTestFinished(() => clearInterval(sampler));
  const pause = async () => {
    await delay(1000);
    steward.throwIfEnded();
    if (elapsed() > DONE_WITHIN_MS)
      throw new Error(`The steward on ${name} is not done:\n${steward.log().slice(-3000)}`);
  };

  const logged = (pattern: RegExp) => steward.log().match(pattern)?.length ?? 0;
  while (logged(/serving certificate (of|for)/g) < machines.length) await pause();
  const servedMs = elapsed();

  // Each refusal takes a new listing. None names a sick machine, whose successor the steward would call back.
  const refusals: string[] = [];
  while (refusals.length < JOINS) {
    const { nodeName, pool } = joined[refusals.length % joined.length];
    const [asker, why] =
      refusals.length % 2
        ? [nodeName, 'that machine has joined already']
        : [`stranger-${refusals.length}`, 'the cloud lists no machine of that name in this cluster'];
    await create(REQUESTS, await joinRequest(asker, pool), 'system:bootstrap:abcdef', APPLICANTS);
    refusals.push(`${asker}: ${why}`);
    await pause();
  }
  while (logged(/^Refused a join/gm) < JOINS || !logged(/^Replaced /m)) await pause();
  const [peakMiB, seconds] = [peakMiBOf(steward.pid), elapsed() / 1000];
  clearInterval(sampler);

  const answers = async (label: string): Promise<string[]> =>
    (await api.list(`${REQUESTS}?labelSelector=${DECIDED_LABEL}%3D${label}`, z.any())).map(
      (each) => each.status.conditions[0].message,
    );
  // A sick machine's own request may be answered before or after it is deleted.
  const ofOthers = (all: string[]) => all.filter((message) => !sick.includes(message.split(':')[0])).sort();
  const approvals = healthy.map(({ nodeName }) => `${nodeName}: the cloud vouches for it`);
  expect.soft(ofOthers(await answers('Approved')), name).toEqual(approvals.sort());
  expect.soft(ofOthers(await answers('Denied')), name).toEqual(refusals.toSorted());
  const { data: ledger } = await api.get(pathOf(LEDGER), z.any());
  expect.soft(Object.keys(ledger).sort(), name).toEqual(machines.map(({ nodeName }) => nodeName).sort());
  // The successor never joins, so the second must wait.
  expect.soft(steward.log().match(/(?<=^Replaced )[^,]+/gm), name).toEqual([expect.toBeOneOf(sick)]);
  const writes = account.calls.filter(({ write }) => write).map((call) => call.status);
  expect.soft(writes, name).toEqual([200]);
  expect.soft(steward.log().match(/^The steward cannot.*/gm), name).toBeNull();
  const calls = account.calls.length;
  await steward.backUp();
  const withBackupMiB = Math.ceil(peakMiBOf(steward.pid));
  process.kill(steward.pid);

  return {
    peakMiB: Math.ceil(peakMiB),
    withBackupMiB,
    listingCalls: scene.listingCalls,
    calls,
    busiestMinute: busiestMinute(samples),
    servedSeconds: Math.round(servedMs / 1000),
    seconds: Math.round(seconds),
    nodeKiB: Number(scene.nodeKiB.toFixed(1)),
  };
}

it.for(SIZES)('with %i workers, the steward keeps to its memory and its calls', async (size) => {
  const node = stewardNode();
  const etcd = await startEtcd();
  await etcd.growTo(SNAPSHOT_BYTES);
  const scenes = [];
  for (const name of NAMES) scenes.push(await prepare(name, size));
  // Side by side, since each mostly waits for its next listing.
  const results = await Promise.all(scenes.map((scene) => measure(scene, node, etcd)));
  const rows = Object.fromEntries(NAMES.map((name, at) => [name, results[at]]));
  table(`The steward with ${size} workers, on Node ${execFileSync(node, ['--version']).toString().trim()}`, rows);
  for (const [name, { withBackupMiB, listingCalls, busiestMinute, calls, seconds }] of Object.entries(rows)) {
    target(`${name} ${size}, peak MiB`, withBackupMiB, MOST_MIB);
    target(`${name} ${size}, calls of a listing`, listingCalls, mostForListing(size));
    target(`${name} ${size}, calls in a minute`, busiestMinute, mostCalls(60, listingCalls));
    target(`${name} ${size}, calls in all`, calls, mostCalls(seconds, listingCalls));
  }
});
