// The examples are created in made-up time. That is compared with the longest chain of operations in their own graph,
// and with the longest that the cloud's API forces.
import { remote } from '../test/simulation/remote.ts';
import { readFileSync } from 'node:fs';
import { expect, it, onTestFinished, vi } from 'vitest';
import { sleep } from '../src/base/runtime.ts';
import { resolveTarget } from '../src/cluster/context/target.ts';
import type { Phase } from '../src/cluster/execution/phase.ts';
import { requestFor } from '../src/cluster/planning/request.ts';
import { takeSnapshot } from '../src/cluster/planning/snapshot.ts';
import { withCluster } from '../src/cluster/state/handle.ts';
import type { Resource } from '../src/engine/graph.ts';
import { apply, type Cluster, parseSpec } from '../src/index.ts';
import { settle } from '../src/kubernetes/control-plane/machine-state.ts';
import { Boots } from '../test/simulation/boots.ts';
import { CLOUDS } from '../test/simulation/clouds.ts';
import { Dice } from '../test/simulation/dice.ts';
import { applyPhases, CLOUD_PHASES } from '../test/simulation/phases.ts';
import { type Options, World } from '../test/simulation/world.ts';
import { BOOT_SECONDS, FORCED_CHAINS } from './support/forced-chains.ts';
import { middleRun, target } from './support/report.ts';

const CALL_MS = 50;

/** Assumed seconds, by kind and action. A kind's operations overlap, so it needs the longest; other kinds need none. */
const OPERATIONS: Record<string, Record<string, Record<string, number>>> = {
  gcp: {
    network: { 'networks.insert': 20 },
    subnetwork: { 'subnetworks.insert': 15 },
    router: { 'routers.insert': 10 },
    firewall: { 'firewalls.insert': 10 },
    address: { 'addresses.insert': 3 },
    'health-check': { 'regionHealthChecks.insert': 3, 'healthChecks.insert': 3 },
    'backend-service': { 'regionBackendServices.insert': 15, 'backendServices.insert': 15 },
    'forwarding-rule': { 'forwardingRules.insert': 20 },
    'instance-template': { 'regionInstanceTemplates.insert': 3, 'instanceTemplates.insert': 3 },
    'control-plane-group': { 'instanceGroupManagers.insert': 10 },
    'control-plane': { 'instanceGroupManagers.createInstances': 3, 'instances.insert': 30 },
    'instance-group': { 'regionInstanceGroupManagers.insert': 10, 'instances.insert': 30 },
  },
  alibaba: {
    vpc: { CreateVpc: 5 },
    vswitch: { CreateVSwitch: 5 },
    'nat-gateway': { CreateNatGateway: 60 },
    address: { AssociateEipAddress: 10 },
    'snat-entry': { CreateSnatEntry: 10 },
    'load-balancer': { CreateLoadBalancer: 60 },
    'server-group': { CreateServerGroup: 5 },
    backends: { AddServersToServerGroup: 10 },
    listener: { CreateListener: 15 },
    instance: { RunInstances: 30 },
    'scaling-group': { EnableScalingGroup: 30 },
  },
};

function resourcesOf(cluster: Cluster, options: Options): Promise<Resource[]> {
  return withCluster(resolveTarget(cluster), options, async (handle) => {
    const request = await requestFor(handle, options);
    const { site, layout } = await takeSnapshot(handle, request());
    return site.blueprint(layout).resources;
  });
}

const secondsOf = (cloud: string): Record<string, number> =>
  Object.assign({ boot: BOOT_SECONDS }, ...Object.values(OPERATIONS[cloud]));

async function open(cloud: string, seed: number) {
  const account = await CLOUDS[cloud].open();
  onTestFinished(() => account.close());
  onTestFinished(() => void vi.useRealTimers());
  const seconds = Object.entries(secondsOf(cloud));
  account.setFaults({ operationMs: Object.fromEntries(seconds.map(([action, time]) => [action, time * 1000])) });
  const cluster = parseSpec(readFileSync(new URL(`../examples/${cloud}.yaml`, import.meta.url)));
  return { account, cluster, world: new World(new Dice(seed), account.env, CALL_MS) };
}

const tracing = (start: number) => (event) =>
  process.env.VERBOSE &&
  event.type === 'step' &&
  console.log((Date.now() - start) / 1000, event.state, event.kind, event.name);

async function againstGraph(cloud: string, seed: number) {
  const [{ cluster, world }, operations] = [await open(cloud, seed), OPERATIONS[cloud]];

  const paths = new Map<Resource, { seconds: number; kinds: string[] }>();
  const longest = (resources: readonly Resource[]) =>
    resources
      .map((each) => paths.get(each))
      .reduce((a, b) => (b.seconds > a.seconds ? b : a), { seconds: 0, kinds: [] });
  const resources = await world.do((options) => resourcesOf(cluster, options));
  for (const resource of resources) {
    const awaited = resource.needs.filter((need) => !resource.needsEarly.includes(need));
    const inputs = [...awaited, ...resource.needsEarly.flatMap(({ needs }) => needs)];
    const [before, { name }] = [longest(inputs), resource.kind];
    const own = Math.max(0, ...Object.values(operations[name] ?? {}));
    paths.set(resource, { seconds: before.seconds + own, kinds: [...before.kinds, name] });
  }
  const critical = longest(resources);

  const start = Date.now();
  await world.do((options) => apply(cluster, { ...options, onEvent: tracing(start) }));
  const taken = (Date.now() - start) / 1000;
  expect(taken, 'the sandbox keeps its operation times').toBeGreaterThanOrEqual(critical.seconds);
  return {
    what: `${taken} s against ${critical.seconds} s (${critical.kinds.join(', ')})`,
    ratio: taken / critical.seconds,
  };
}

async function againstApi(cloud: string, topology: string, seed: number) {
  const { account, cluster, world } = await open(cloud, seed);
  cluster.spec.network.topology = topology;
  const seconds = secondsOf(cloud);
  const [[name, forced]] = Object.entries(FORCED_CHAINS[cloud])
    .map(([what, links]) => [what, links.reduce((sum, [action]) => sum + seconds[action], 0)] as const)
    .sort(([, a], [, b]) => b - a);

  const [boots, start] = [new Boots(account), Date.now()];
  remote.answers = (address) => boots.uptimeMs(address) >= BOOT_SECONDS * 1000;
  let taken = 0;
  const signIn: Phase = {
    name: 'sign-in',
    needs: 'machines',
    async run({ connection, run }) {
      await settle(
        connection,
        run.facts().view.machines.find(({ role }) => role === 'control-plane'),
      );
      await run.awaitPools();
      while (boots.leastUptimeMs < BOOT_SECONDS * 1000) await sleep(run.runtime, 100);
      taken = (Date.now() - start) / 1000;
      expect(boots.count, 'five nodes, and a bastion where they are private').toBe(topology === 'private' ? 6 : 5);
    },
  };
  await world
    .play(
      {
        work: (options) =>
          applyPhases(cluster, { ...options, onEvent: tracing(start) }, [...CLOUD_PHASES, signIn]).finally(
            () => (taken ||= NaN),
          ),
      },
      {
        async work({ clock, operator }) {
          for (; taken === 0; await boots.look()) await operator.pacer.wait(clock.sleep(100));
        },
      },
    )
    .then((failures) => expect(failures).toEqual([undefined, undefined]));
  expect(taken, 'the chain is one that the sandbox forces').toBeGreaterThanOrEqual(forced);
  return { what: `${taken} s against ${forced} s (${name})`, ratio: taken / forced };
}

it.for(Object.keys(OPERATIONS))('create on %s against its critical path', async (cloud) => {
  const { what, ratio } = await middleRun((seed) => againstGraph(cloud, seed));
  target(`${cloud}: ${what}`, ratio, 1.15);
});

it.for([
  ['gcp', 'public'],
  ['gcp', 'private'],
  ['alibaba', 'private'],
])('create on %s, %s, against what its API forces', async ([cloud, topology]) => {
  const { what, ratio } = await middleRun((seed) => againstApi(cloud, topology, seed));
  target(`${cloud}, ${topology}: ${what}`, ratio, 1.1);
});
