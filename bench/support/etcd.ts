// The node lab's etcd on loopback, filled with something like a cluster's data.
import { spawn } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { freePorts } from '../../test/support/api-server.ts';
import { nodeOf } from './nodes.ts';

export const ETCD_BIN = join(process.env.XDG_CACHE_HOME, 'node-lab', 'bin');
const VALUES_AT_ONCE = 60;

/** One value in ten is random, as an encrypted Secret is. The others are Nodes, with ids of their own. */
function valueOf(index: number): Buffer {
  if (index % 10 === 0) return randomBytes(15_000);
  const node = nodeOf(
    { id: randomUUID(), nodeName: randomUUID(), pool: 'general', zone: 'a', privateIp: '10.0.0.1' },
    true,
  );
  return Buffer.from(JSON.stringify(node).replace(/[0-9a-f]{64}/g, () => randomBytes(32).toString('hex')));
}

export async function startEtcd() {
  const folder = mkdtempSync(join(process.env.HOME, 'etcd-'));
  const [url, peer] = (await freePorts(2)).map((port) => `http://127.0.0.1:${port}`);
  const flags = [
    `--data-dir=${folder}`,
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    `--listen-peer-urls=${peer}`,
    `--quota-backend-bytes=${2 ** 33}`,
    '--unsafe-no-fsync',
    '--snapshot-count=100',
  ];
  const etcd = spawn(join(ETCD_BIN, 'etcd'), flags, { stdio: 'ignore' });
  onTestFinished(async () => void (etcd.kill('SIGKILL') && (await once(etcd, 'exit'))));
  const call = async (path: string, body: object) => {
    const reply = await fetch(`${url}/v3/${path}`, { method: 'POST', body: JSON.stringify(body) });
    if (!reply.ok) throw new Error(`etcd refused ${path}: ${await reply.text()}`);
    return reply.json();
  };
  await expect.poll(() => call('maintenance/status', {}), { timeout: 30_000 }).toHaveProperty('dbSize');
  let keys = 0;
  const put = () => ({ requestPut: { key: btoa(`/registry/${++keys}`), value: valueOf(keys).toString('base64') } });
  return {
    url,
    async growTo(bytes: number): Promise<void> {
      while (Number((await call('maintenance/status', {})).dbSize) < bytes) {
        await call('kv/txn', { success: Array.from({ length: VALUES_AT_ONCE }, put) });
      }
    },
    /** As the root script answers the word `snapshot`. */
    answer(socket: Socket): void {
      const script = `echo v1.34.3; curl -sS --http1.1 --noproxy '*' -d '{}' ${url}/v3/maintenance/snapshot; echo done`;
      spawn('sh', ['-c', script], { stdio: ['ignore', socket, 'inherit'] }).on('exit', () => socket.destroy());
    },
  };
}

export type Etcd = Awaited<ReturnType<typeof startEtcd>>;
