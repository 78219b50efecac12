// usage: [SIZES=100,1000] [CLOUD=alibaba] npm run bench:fleet
// For each size, a new operator, API server and sandbox converge that many clusters, and then look at each again.
import PQueue from 'p-queue';
import { expect, it } from 'vitest';
import { KubeClient } from '../src/operator/kube/client.ts';
import { findApi } from '../src/operator/kube/config.ts';
import { collectionPath, objectPath } from '../src/operator/resources.ts';
import { Sandbox } from '../src/sandbox/sandbox.ts';
import { cluster, endpointsIn, Fleet, keysIn } from '../test/operator/fleet.ts';
import { peakMiBOf } from './support/measure.ts';
import { target } from './support/report.ts';

const SIZES = (process.env.SIZES ?? '100,1000').split(',').map(Number);
const CLOUD = (process.env.CLOUD ?? 'alibaba') as 'alibaba' | 'gcp';
const UNTIL_DONE = { timeout: 3 * 3_600_000, interval: 2000 };
/** Ten times the clusters may cost twelve times as much. */
const SLACK = 1.2;

async function measure(size: number, fleet: Fleet) {
  const sandbox = await Sandbox.open({ onError: (error) => expect.soft(error).toBeUndefined() });
  const account = { ...(await sandbox.serve()), calls: sandbox.calls };
  const kube = new KubeClient(findApi(fleet.api.kubeconfig, {}), () => {});
  await fleet.tenant('fleet', keysIn(account.env));
  const flags = ['--rate=100000', '--resync=24h', '--lease-duration=10m'];
  const operator = await fleet.operator(flags, { env: endpointsIn(account.env) });
  await operator.shows('Leading');

  const totals = async () => {
    const apiCalls = await operator.metric('keelson_api_calls_total', 'lease="false"');
    return {
      cpuSeconds: await operator.metric('process_cpu_seconds_total'),
      cloudCalls: account.calls.length,
      cloudWrites: account.calls.filter(({ write }) => write).length,
      apiCalls,
      apiWrites: apiCalls - (await operator.metric('keelson_api_calls_total', 'lease="false"', 'GET')),
    };
  };
  /** What it costs the operator to finish one good run for each cluster. */
  const round = async (send: (name: string) => Promise<unknown>) => {
    const finished = () => operator.metric('keelson_runs_total', 'result="ok"');
    const [before, runs] = [await totals(), await finished()];
    await new PQueue({ concurrency: 8 }).addAll(Array.from({ length: size }, (_, index) => () => send(`c${index}`)));
    await expect.poll(finished, UNTIL_DONE).toBe(runs + size);
    const after = await totals();
    return Object.fromEntries(Object.keys(after).map((key) => [key, Number((after[key] - before[key]).toFixed(1))]));
  };

  const path = collectionPath('Cluster', 'fleet');
  const create = await round((name) => kube.send({ method: 'POST', path, body: cluster(CLOUD, 'fleet', name) }));
  const body = { metadata: { annotations: { 'keelson.dev/reconcile': 'now' } } };
  const resync = await round((name) =>
    kube.send({ method: 'PATCH', path: objectPath('Cluster', { namespace: 'fleet', name }), body }),
  );
  const { items } = await fleet.get('fleet', 'clusters');
  const isBuilt = ({ type, status }) => type === 'InfrastructureReady' && status === 'True';
  const built = items.filter(({ status }) => status.conditions.some(isBuilt)).length;
  const failedRuns = (await operator.metric('keelson_runs_total')) - 2 * size;
  const result = { size, built, failedRuns, peakMiB: Math.round(peakMiBOf(operator.child.pid)), create, resync };
  console.log(JSON.stringify(result));
  for (const line of operator
    .logs()
    .match(/.*"level":"error".*/g)
    ?.slice(0, 10) ?? [])
    console.log(line);
  kube.close();
  await operator.stop();
  await account.close();
  return result;
}

it('converges a fleet in under 1 GiB, at a cost that grows in step with it, and is then quiet', async () => {
  const results = [];
  for (const size of SIZES) {
    const fleet = await Fleet.start();
    results.push(await measure(size, fleet).finally(() => fleet.close()));
  }
  for (const { size, built, peakMiB, resync } of results) {
    expect.soft(built).toBe(size);
    expect.soft(peakMiB).toBeLessThan(1024);
    expect.soft(resync).toMatchObject({ cloudWrites: 0, apiWrites: 0 });
  }
  const [small, large] = [results[0], results.at(-1)];
  for (const cost of ['cloudCalls', 'apiCalls', 'cpuSeconds']) {
    const what = `${cost} for ${large.size} clusters against ${small.size}`;
    target(what, large.create[cost] / small.create[cost], (SLACK * large.size) / small.size);
  }
});
