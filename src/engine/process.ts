import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { hashOf } from '../base/hash.ts';

/** Enough to tell, on the same host, whether a process still lives. */
export interface ProcessIdentity {
  host: string;
  pid: number;
  /** Hash of the boot id and the PID namespace: only within it does `pid` mean anything. Linux only. */
  space?: string;
  /** Tells the process from a later one with the same pid. */
  started?: string;
}

function attempt(read: () => string | undefined): string | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function pidSpace(): string | undefined {
  return attempt(() =>
    hashOf([readFileSync('/proc/sys/kernel/random/boot_id', 'utf8'), readlinkSync('/proc/self/ns/pid')], 12),
  );
}

/** The start time in clock ticks, or `dead` for a zombie. */
function startOf(pid: number): string | undefined {
  return attempt(() => {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return fields[0] === 'Z' ? 'dead' : fields[19];
  });
}

export function identifyProcess(pid: number = process.pid): ProcessIdentity {
  return { host: hostname().slice(0, 63), pid, space: pidSpace(), started: startOf(pid) };
}

/** True only when it is certain. */
export function isDead({ pid, space, started }: ProcessIdentity): boolean {
  if (space === undefined || space !== pidSpace()) return false;
  const now = startOf(pid);
  if (now !== undefined) return now !== started;
  // /proc may hide other users' processes; signal 0 only asks.
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}
