// The steward's process. Its one argument is the file that a run wrote for it.
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { Duplex } from 'node:stream';
import { type Runtime, systemClock, systemRandom } from '../base/runtime.ts';
import type { Fleet, FleetConnection } from '../clouds/kit/fleet.ts';
import { connectTcp } from '../kubernetes/remote/sockets.ts';
import { type BackupOrders, ordersSchema } from '../kubernetes/steward/backup-orders.ts';
import { stewardConfigSchema } from '../kubernetes/steward/config.ts';
import { localApi } from './local-api.ts';
import { rootAt } from './root.ts';
import { runSteward } from './steward.ts';

function readOrders(path: string): Promise<BackupOrders | undefined> {
  return readFile(path, 'utf8').then(
    (text) => ordersSchema.parse(JSON.parse(text)),
    (error: NodeJS.ErrnoException) => (error.code === 'ENOENT' ? undefined : Promise.reject(error)),
  );
}

export function main(openFleet: (connection: FleetConnection) => Fleet): void {
  const config = stewardConfigSchema.parse(JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8')));
  const stop = new AbortController();
  process.once('SIGTERM', () => stop.abort());
  const runtime: Runtime = {
    signal: stop.signal,
    clock: systemClock,
    random: systemRandom,
    env: process.env,
    emit(event) {
      if (event.type === 'info' || event.type === 'warning') process.stdout.write(`${event.message}\n`);
    },
  };
  const root = rootAt(config.rootSocket);
  const api = localApi(root, config.apiPort);
  const connect = (address: string, port: number): Promise<Duplex> => connectTcp(address, port, stop.signal);
  const orders = (): Promise<BackupOrders | undefined> => readOrders(config.backupOrders);
  // A call to the cloud may still be on its way, and nothing needs its answer.
  void runSteward({ config, runtime, root, api, connect, orders, openFleet }).then(() => process.exit());
}
