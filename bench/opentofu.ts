// Keelson and OpenTofu take turns at the same work, in new accounts of one moto, behind one kind of proxy.
import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import PQueue from 'p-queue';
import { expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { countsOf } from '../test/contract/runs.ts';
import { environment } from '../test/support/aws/clients.ts';
import { openMotoAccount } from '../test/support/aws/moto.ts';
import { parseRequest } from '../test/support/aws/request.ts';
import { KEELSON } from '../test/support/cli.ts';
import { listen } from '../test/support/proxy/server.ts';
import { measure } from './support/measure.ts';
import { openTofuFolder, TOFU } from './support/opentofu.ts';
import { medians, RUNS, table, target } from './support/report.ts';

const EXAMPLE = parse(readFileSync(new URL('../examples/aws.yaml', import.meta.url), 'utf8'));
const PHASES = ['create', 'plan', 'destroy'] as const;
/** Both tools must make as many of each. */
const SAME_WORK = [
  'vpcs',
  'subnets',
  'nat_gateways',
  'addresses',
  'instances',
  'load_balancers',
  'auto_scaling_groups',
];
const COMMANDS = {
  Keelson: {
    create: [process.execPath, KEELSON, 'apply', '--yes', '--only', 'infrastructure', '-f', '-'],
    plan: [process.execPath, KEELSON, 'plan', '--detailed-exitcode', '-f', '-'],
    destroy: [process.execPath, KEELSON, 'destroy', '--yes', '-f', '-'],
  },
  OpenTofu: {
    create: [TOFU, 'apply', '-auto-approve', '-no-color'],
    plan: [TOFU, 'plan', '-detailed-exitcode', '-no-color'],
    destroy: [TOFU, 'destroy', '-auto-approve', '-no-color'],
  },
};

/** The seconds after the first call in which none is in flight. */
function withNoCall(calls: { from: number; to: number }[], end: number): number {
  let [total, until] = [0, calls[0].from];
  for (const { from, to } of [...calls, { from: end, to: end }]) {
    total += Math.max(from - until, 0);
    until = Math.max(until, to);
  }
  return total / 1000;
}

/** Plain moto, one call at a time as it is not thread-safe. Gives a way to measure a command against it. */
async function openAccount(latencyMs: number) {
  const [moto, queue] = [await openMotoAccount({ cached: false }), new PQueue({ concurrency: 1 })];
  let calls: { from: number; to: number; name: string; motoMs?: number }[] = [];
  const proxy = await listen(
    async (wire) => {
      const request = parseRequest(wire);
      const call: (typeof calls)[number] = { from: performance.now(), to: Infinity, name: request.name };
      calls.push(call);
      const reply = await queue.add(async () => {
        const began = performance.now();
        return moto.send(request).finally(() => (call.motoMs = performance.now() - began));
      });
      if (latencyMs) await delay(latencyMs);
      call.to = performance.now();
      return reply;
    },
    (error) => expect.soft(error).toBeUndefined(),
  );
  onTestFinished(() => proxy.close());
  // moto sets each service up for an account when it is first asked.
  const empty = countsOf(await moto.inventory());

  /** How many more of each kind the account holds than at first. */
  const added = async () =>
    Object.fromEntries(
      Object.entries(countsOf(await moto.inventory()))
        .map(([kind, count]) => [kind, count - (empty[kind] ?? 0)])
        .filter(([, count]) => count !== 0),
    );
  const run = async (command: string[], { cwd = undefined, env = {}, spec = EXAMPLE } = {}) => {
    calls = [];
    const all = { PATH: process.env.PATH, HOME: process.env.HOME, ...environment(proxy.url), ...env };
    const result = await measure(command, {
      cwd,
      env: { ...all, TF_VAR_endpoint: proxy.url },
      stdin: JSON.stringify(spec),
    });
    const waits = result.idle.filter(({ from, to }) => !calls.some((call) => call.from < to && call.to > from));
    return {
      ...result,
      motoBusy: calls.reduce((total, { motoMs = 0 }) => total + motoMs, 0) / 1000,
      noCall: withNoCall(calls, result.start + result.seconds * 1000),
      calls: calls.length,
      fixedWaits: waits.reduce((total, { from, to }) => total + to - from, 0) / 1000,
      startUp: (calls[0].from - result.start) / 1000,
    };
  };
  return { run, added };
}

it.for([0, 50])('at %i ms a call', async (latencyMs) => {
  const runs: Record<string, object[]> = {};
  const made: Record<string, Record<string, number>> = {};
  for (let round = 0; round < RUNS; round++) {
    for (const [tool, commands] of Object.entries(COMMANDS)) {
      const [{ run, added }, options] = [await openAccount(latencyMs), tool === 'OpenTofu' ? openTofuFolder() : {}];
      for (const phase of PHASES) {
        const measured = await run(commands[phase], options);
        // Keelson's own waits are not taken off.
        const compared = measured.seconds - (tool === 'OpenTofu' ? measured.fixedWaits : 0);
        (runs[`${phase} ${tool}`] ??= []).push({ ...measured, compared, working: compared - measured.startUp });
        if (phase === 'create') made[tool] = await added();
      }
      expect.soft(await added(), `what ${tool} left`).toEqual({});
    }
  }
  for (const kind of SAME_WORK) expect.soft(made.Keelson[kind], kind).toBe(made.OpenTofu[kind] ?? 'some');
  const fields = [
    'seconds',
    'fixedWaits',
    'compared',
    'startUp',
    'working',
    'motoBusy',
    'noCall',
    'cpuSeconds',
    'calls',
    'peakMiB',
  ];
  const rows = Object.fromEntries(Object.entries(runs).map(([name, all]) => [name, medians(all, ...fields)]));
  table(`At ${latencyMs} ms a call, medians of ${RUNS}`, rows);
  const ratio = (phase: string, field: string) => rows[`${phase} Keelson`][field] / rows[`${phase} OpenTofu`][field];
  for (const phase of PHASES) {
    target(`${phase}, wall time`, ratio(phase, 'compared'), phase === 'plan' ? 1 / 8 : 1 / 3);
    if (latencyMs)
      target(`${phase}, from the first call on`, ratio(phase, 'working'), phase === 'plan' ? 1 / 4 : 1 / 3);
    target(`${phase}, peak memory`, ratio(phase, 'peakMiB'), 1 / 4);
  }
  target('plan, calls', ratio('plan', 'calls'), 1 / 3);
});

it('twenty pools against two', async () => {
  const calls: number[] = [];
  for (const length of [2, 20]) {
    const workers = Array.from({ length }, (_, index) => ({ ...EXAMPLE.spec.workers[0], name: `p${index}`, count: 1 }));
    const [{ run }, spec] = [await openAccount(0), { ...EXAMPLE, spec: { ...EXAMPLE.spec, workers } }];
    await run(COMMANDS.Keelson.create, { spec });
    calls.push((await run(COMMANDS.Keelson.plan, { spec })).calls);
  }
  target(`plan, calls for 20 pools (${calls[1]}) against 2 (${calls[0]})`, calls[1] / calls[0], 1);
});
