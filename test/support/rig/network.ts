// The test's side of gateway.mjs. A Unix socket is the only way from the lab's network to the emulator.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { NodeLab } from './lab.ts';
import type { CloudAdapter, World } from './world.ts';

const GATEWAY = fileURLToPath(new URL('gateway.mjs', import.meta.url));

export interface Network {
  update(world: World): Promise<void>;
  close(): void;
}

function loopbackPorts({ env, ports = [] }: CloudAdapter): number[] {
  const named = [
    ...Object.values(env)
      .join(' ')
      .matchAll(/\/\/127\.0\.0\.1:(\d+)/g),
  ].map((match) => Number(match[1]));
  return [...new Set([...ports, ...named])];
}

export async function startNetwork(lab: NodeLab, adapter: CloudAdapter, inside: boolean): Promise<Network> {
  const folder = mkdtempSync(join(tmpdir(), 'rig-'));
  const bridges = Object.fromEntries(loopbackPorts(adapter).map((port) => [port, join(folder, `${port}`)]));
  const servers = Object.entries(bridges).map(([port, path]) =>
    createServer((client) => {
      const emulator = connect(Number(port), '127.0.0.1').on('error', () => client.destroy());
      client
        .on('error', () => emulator.destroy())
        .pipe(emulator)
        .pipe(client);
    }).listen(path),
  );

  const [program, ...args] = [...lab.netPrefix, process.execPath, GATEWAY, JSON.stringify({ bridges, inside })];
  const child = spawn(program, args, {
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
  });
  const ended = new AbortController();
  child.on('exit', (code) => ended.abort(new Error(`The rig's gateway ended with ${code}`)));
  const reply = () => once(child, 'message', { signal: ended.signal });
  await reply();

  return {
    async update({ machines, balancers }) {
      const publicAddresses = machines.flatMap(({ publicIp, privateIp }) =>
        publicIp ? [{ publicIp, privateIp }] : [],
      );
      child.send({ balancers, publicAddresses });
      await reply();
    },
    close() {
      child.kill();
      for (const server of servers) server.close();
      rmSync(folder, { recursive: true });
    },
  };
}
