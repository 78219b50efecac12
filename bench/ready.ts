// From nothing to Ready nodes in the node lab: Keelson against kubeadm by hand, and Keelson with slow image pulls.
import { expect, it } from 'vitest';
import { parseSpec } from '../src/index.ts';
import { clusterWith } from '../test/gcp/harness.ts';
import { gcpAdapter } from '../test/support/rig/gcp.ts';
import { NodeLab } from '../test/support/rig/lab.ts';
import { Rig } from '../test/support/rig/rig.ts';
import { LAB_CIDR, type WorldMachine } from '../test/support/rig/world.ts';
import { openGcpAccount } from '../test/support/sandbox/gcp.ts';
import { bareMachines, buildByHand, MACHINES } from './support/by-hand.ts';
import { accountCpu } from './support/lab-cpu.ts';
import { medians, RUNS, table, target } from './support/report.ts';
import { SlowPullLab } from './support/slow-pulls.ts';

const machineType = 'e2-standard-2';
const cluster = clusterWith({
  network: { cidr: LAB_CIDR },
  ssh: { allowedCidrs: [LAB_CIDR] },
  controlPlane: { count: 3, machineType },
  workers: [{ name: 'general', count: 1, machineType }],
});

/** When the last node turned Ready, by the cluster's own record, so that no polling takes CPU from the run. */
async function readyAt(rig: Rig, member: WorldMachine): Promise<number> {
  await rig.lab.kubectl(member, 'wait', '--for=condition=Ready', 'nodes', '--all', '--timeout=5m');
  const { items } = JSON.parse(await rig.lab.kubectl(member, 'get', 'nodes', '-o', 'json'));
  expect(items).toHaveLength(4);
  const conditions = items.map(({ status }) => status.conditions.find(({ type }) => type === 'Ready'));
  // It has whole seconds.
  return Math.max(...conditions.map(({ lastTransitionTime }) => Date.parse(lastTransitionTime) + 500));
}

/** A node can be Ready before its own API server is, so the end of the last kubeadm counts too. */
async function timed(
  rig: Rig,
  build: (started: (pid: number) => void) => Promise<{ member: WorldMachine; joinedAt: number }>,
) {
  try {
    let pid: number | undefined;
    const [start, cpuUntil] = [Date.now(), accountCpu(rig.lab, () => pid)];
    const { member, joinedAt } = await build((started) => (pid = started));
    const ended = Date.now();
    const ready = Math.max(await readyAt(rig, member), joinedAt);
    return { ready: (ready - start) / 1000, ended: (ended - start) / 1000, ...cpuUntil(ready) };
  } finally {
    await rig.close();
  }
}

async function byHand() {
  const cloud = bareMachines();
  const rig = await Rig.start(cloud, { inside: true });
  return timed(rig, async () => {
    cloud.boot();
    await buildByHand(rig, parseSpec(JSON.stringify(cluster)).spec);
    return { member: MACHINES[0], joinedAt: Date.now() };
  });
}

async function byKeelson(lab: NodeLab) {
  const account = await openGcpAccount();
  const rig = await Rig.start(gcpAdapter(account), { inside: true, lab });
  return timed(rig, async (started) => {
    const apply = rig.spawn(['apply', '--yes', '--via', 'direct'], cluster);
    started(apply.child.pid);
    const { code, stderr } = await apply.finished;
    expect(code, stderr).toBe(0);
    const joins = rig.machines().map((each) => rig.lab.exec(each, 'date', '+%s%3N', '-r', '/var/lib/keelson/join'));
    return { member: rig.machines('control-plane')[0], joinedAt: Math.max(...(await Promise.all(joins)).map(Number)) };
  }).finally(() => account.close());
}

const WAYS = {
  kubeadm: byHand,
  Keelson: () => byKeelson(new NodeLab()),
  'slow pulls': () => byKeelson(new SlowPullLab()),
};

it('builds three control planes and a worker', async () => {
  const runs: Record<string, object[]> = {};
  for (let run = 0; run < RUNS; run++) {
    for (const [name, way] of Object.entries(WAYS)) (runs[name] ??= []).push(await way());
  }
  const rows = Object.fromEntries(
    Object.entries(runs).map(([name, all]) => [name, medians(all, ...Object.keys(all[0]))]),
  );
  table('Seconds until Ready and until the last command ended, then CPU seconds until Ready', rows);
  target('Ready, against kubeadm by hand', rows.Keelson.ready / rows.kubeadm.ready, 0.75);
  expect(rows['slow pulls'].ready, 'the pulls were slow').toBeGreaterThan(rows.Keelson.ready + 30);
  target('Growth with pulls of 60 s, against that delay', (rows['slow pulls'].ready - rows.Keelson.ready) / 60, 1.2);
});
