// labs/node-lab, with a folder and a network of its own.
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { gunzipSync } from 'node:zlib';
import type { WorldMachine } from './world.ts';

const SCRIPT = fileURLToPath(new URL('../../../labs/node-lab', import.meta.url));

export function userDataText(data: Uint8Array): string {
  return (data[0] === 0x1f ? gunzipSync(data) : Buffer.from(data)).toString();
}

export class NodeLab {
  /** For the caller's files too; it goes with the lab. */
  readonly folder: string;

  constructor() {
    // Machines are hard links into the image, so they must be on its file system.
    const cache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'node-lab');
    mkdirSync(cache, { recursive: true });
    this.folder = mkdtempSync(join(cache, 'rig-'));
  }

  async up(): Promise<void> {
    await this.#call('install');
    await this.#call('up');
  }

  async down(): Promise<void> {
    await this.#call('down');
    rmSync(this.folder, { recursive: true });
  }

  /** Unless it is a stock one, a machine's image holds the version that its user data asks for. */
  async start(machine: WorldMachine, userData: Uint8Array): Promise<void> {
    const file = join(this.folder, `${machine.hostname}.user-data`);
    writeFileSync(file, userData);
    const options = {
      '--ip': machine.privateIp,
      '--ipv6': machine.ipv6,
      '--instance-id': machine.id,
      '--zone': machine.zone,
      '--user-data': file,
      '--kubernetes': /KUBERNETES_VERSION='([\d.]+)'/.exec(userDataText(userData))?.[1],
    };
    const flags = Object.entries(options).flatMap(([flag, value]) => (value ? [flag, value] : []));
    await this.#call('start', machine.hostname, ...flags, ...(machine.stock ? ['--stock'] : []));
  }

  async stop(machine: WorldMachine): Promise<void> {
    await this.#call('stop', machine.hostname);
  }

  /** Gives the command's output, and throws if it fails. */
  exec(machine: WorldMachine, ...command: string[]): Promise<string> {
    return this.#call('exec', machine.hostname, ...command);
  }

  /** The same, at the gateway. */
  netExec(...command: string[]): Promise<string> {
    return this.#call('net-exec', ...command);
  }

  /** Put before a command to run it at the gateway. The child is the command itself, so a signal reaches it. */
  get netPrefix(): string[] {
    return ['env', ...this.#command('net-exec')];
  }

  #command(...args: string[]): string[] {
    return [`NODE_LAB_RUN=${join(this.folder, 'run')}`, SCRIPT, ...args];
  }

  async #call(...args: string[]): Promise<string> {
    return (await promisify(execFile)('env', this.#command(...args), { maxBuffer: 2 ** 26 })).stdout;
  }
}
