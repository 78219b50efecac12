// What one command costs, from Linux's /proc.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';

const SAMPLE_MS = 50;
const TICKS_A_SECOND = 100;
const PAGE_BYTES = 4096;

export interface Measured {
  start: number;
  seconds: number;
  /** With that of its children. */
  cpuSeconds: number;
  /** The most that it and its children held together. */
  peakMiB: number;
  /** The stretches in which no thread wanted the CPU or the disk. */
  idle: { from: number; to: number }[];
  stdout: string;
}

/** A process may end between two looks. */
function unlessGone<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    return [];
  }
}

const read = (path: string) => readFileSync(`/proc/${path}`, 'utf8');
/** From the state on: the name before it may hold spaces. */
const statOf = (path: string) => read(`${path}/stat`).split(') ').at(-1).split(' ');
const threadsOf = (pid: string) => readdirSync(`/proc/${pid}/task`).map((thread) => `${pid}/task/${thread}`);
const sum = (values: (string | number)[]) => values.reduce<number>((total, value) => total + Number(value), 0);

function treeOf(pid: string): string[] {
  const children = (thread: string) => unlessGone(() => read(`${thread}/children`).split(' ').filter(Boolean));
  return unlessGone(() => [pid, ...threadsOf(pid).flatMap(children).flatMap(treeOf)]);
}

export const peakMiBOf = (pid: number | string) =>
  Number(/VmHWM:\s*(\d+)/.exec(read(`${pid}/status`))?.[1] ?? 0) / 1024;

function sample(pid: string) {
  const tree = treeOf(pid);
  const stats = tree.flatMap((member) => unlessGone(() => [statOf(member)]));
  const states = tree.flatMap((member) => unlessGone(() => threadsOf(member).map((thread) => statOf(thread)[0])));
  const together = (sum(stats.map((stat) => stat[21])) * PAGE_BYTES) / 2 ** 20;
  return {
    at: performance.now(),
    ticks: sum(stats.flatMap((stat) => stat.slice(11, 15))),
    mib: Math.max(together, ...unlessGone(() => [peakMiBOf(pid)])),
    asleep: !states.some((state) => 'RD'.includes(state)),
  };
}

const ticksOfEndedChildren = () => sum(statOf('self').slice(13, 15));

/** The command must succeed, and no other child of this process may end meanwhile. */
export async function measure(
  [program, ...args]: string[],
  { stdin, ...options }: { env?: NodeJS.ProcessEnv; cwd?: string; stdin?: string } = {},
): Promise<Measured> {
  const [start, ticks] = [performance.now(), ticksOfEndedChildren()];
  const child = spawn(program, args, options);
  child.stdin.on('error', () => {}).end(stdin);
  const samples: ReturnType<typeof sample>[] = [];
  const sampler = setInterval(() => samples.push(sample(String(child.pid))), SAMPLE_MS);
  const output = Promise.all([text(child.stdout), text(child.stderr)]);
  const [code] = await once(child, 'exit').finally(() => clearInterval(sampler));
  const seconds = (performance.now() - start) / 1000;
  const [stdout, stderr] = await output;
  if (code !== 0)
    throw new Error(`${args.join(' ')} exited with ${code}:\n${stdout.slice(-2000)}${stderr.slice(-2000)}`);
  const idle = samples
    .slice(1)
    .flatMap((after, index) =>
      after.asleep && after.ticks - samples[index].ticks <= 1 ? [{ from: samples[index].at, to: after.at }] : [],
    );
  const cpuSeconds = (ticksOfEndedChildren() - ticks) / TICKS_A_SECOND;
  return { start, seconds, cpuSeconds, peakMiB: Math.max(...samples.map(({ mib }) => mib)), idle, stdout };
}
