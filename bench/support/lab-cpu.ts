// Where the cores' time goes while a lab cluster is built, from the kernel's own accounts.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { NodeLab } from '../../test/support/rig/lab.ts';

const TICKS_A_SECOND = 100;
const SAMPLE_MS = 250;
/** By the first pattern that a service's name matches. A worker's `kubeadm join` and the pulls run in keelson-boot. */
const SERVICES = {
  containerd: /^containerd/,
  kubelet: /^kubelet/,
  kubeadm: /^keelson-kubeadm/,
  keelson: /^(keelson|ssh)/,
};

/** A machine or a process may not be there yet, or no longer. */
function orNone<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    return [];
  }
}

const sum = (values: (string | number)[]) => values.reduce<number>((total, value) => total + Number(value), 0);
const read = (...path: string[]) => readFileSync(join(...path), 'utf8');

/** Gives the function that ends the sampling, and tells the CPU seconds that were spent until a time. */
export function accountCpu(lab: NodeLab, commandPid: () => number | undefined) {
  const machines = join(lab.folder, 'run/machines');
  const groups = (hierarchy = 'cpuacct') =>
    readdirSync(machines).flatMap((name) =>
      orNone(() => [new RegExp(`^\\S*${hierarchy}\\S* \\S+ (.*)$`, 'm').exec(read(machines, name, 'cgroups'))[1]]),
    );
  const used = (part: string) =>
    sum(groups().flatMap((group) => orNone(() => [read(group, part, 'cpuacct.usage')]))) / 1e9;
  // A service's account ends with it, and a restart begins a new one.
  const lastSeen = new Map<string, number>();
  const services = Object.fromEntries(Object.keys(SERVICES).map((part) => [part, 0]));
  const count = (slice: string, name: string) => {
    const part = Object.keys(SERVICES).find((each) => SERVICES[each].test(name));
    for (const stat of part ? orNone(() => [read(slice, name, 'cpu.stat')]) : []) {
      const [now, before] = [Number(/usage_usec (\d+)/.exec(stat)[1]) / 1e6, lastSeen.get(slice + name) ?? 0];
      services[part] += now < before ? now : now - before;
      lastSeen.set(slice + name, now);
    }
  };
  const byService = () => {
    for (const slice of groups('unified').map((group) => join(group, 'system.slice')))
      for (const name of orNone(() => readdirSync(slice))) count(slice, name);
    return { ...services };
  };
  const sample = () => {
    const [user, nice, system, idle, iowait, ...rest] = read('/proc/stat').split('\n')[0].split(/ +/).slice(1, 9);
    return {
      at: Date.now(),
      busy: sum([user, nice, system, ...rest]) / TICKS_A_SECOND,
      idle: sum([idle, iowait]) / TICKS_A_SECOND,
      machines: used(''),
      pods: used('kubepods.slice'),
      services: byService(),
      command:
        sum(orNone(() => read(`/proc/${commandPid()}/stat`).split(') ')[1].split(' ').slice(11, 13))) / TICKS_A_SECOND,
    };
  };
  const samples = [sample()];
  const timer = setInterval(() => samples.push(sample()), SAMPLE_MS);
  return (until: number) => {
    clearInterval(timer);
    const [first, last] = [samples[0], samples.findLast(({ at }) => at <= until)];
    const { machines: all, pods, command } = last;
    return {
      pods,
      ...last.services,
      rest: all - pods - sum(Object.values(last.services)),
      command,
      lab: last.busy - first.busy - all - command,
      idle: last.idle - first.idle,
    };
  };
}
