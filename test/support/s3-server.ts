// A real S3 server on loopback, which checks signatures: SeaweedFS, from conda-forge.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { S3 } from '@aws-sdk/client-s3';
import { vi } from 'vitest';

const VERSION = '4.18';
const HOME = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 's3-lab');
const SERVERS = ['master', 'volume', 'filer', 's3'];

export const S3_KEYS = { accessKeyId: 'lab-key', secretAccessKey: 'a-store-secret-that-no-output-may-hold' };

export interface S3Server {
  url: string;
  /** AWS's own. */
  client: S3;
  close(): Promise<void>;
}

async function install(): Promise<string> {
  const prefix = join(HOME, VERSION);
  const program = join(prefix, 'bin', 'weed');
  if (!existsSync(program)) {
    const where = ['--root-prefix', join(HOME, 'mamba'), '--prefix', prefix];
    const what = ['--override-channels', '--channel', 'conda-forge', `seaweedfs=${VERSION}`];
    await promisify(execFile)('micromamba', ['create', '--quiet', '--yes', ...where, ...what]);
  }
  return program;
}

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

export async function startS3Server(): Promise<S3Server> {
  const program = await install();
  const folder = mkdtempSync(join(tmpdir(), 'keelson-s3-'));
  const credentials = [{ accessKey: S3_KEYS.accessKeyId, secretKey: S3_KEYS.secretAccessKey }];
  writeFileSync(
    join(folder, 's3.json'),
    JSON.stringify({ identities: [{ name: 'lab', credentials, actions: ['Admin'] }] }),
  );
  const ports = await freePorts(2 * SERVERS.length);
  const flags = [
    ...'-ip=127.0.0.1 -ip.bind=127.0.0.1 -s3.ip.bind=127.0.0.1 -master.telemetry=false'.split(' '),
    ...'-dir=. -master.volumeSizeLimitMB=256 -volume.max=200 -s3 -s3.config=s3.json -s3.port.iceberg=0'.split(' '),
    ...SERVERS.flatMap((name, at) => [`-${name}.port=${ports[2 * at]}`, `-${name}.port.grpc=${ports[2 * at + 1]}`]),
  ];
  const server = spawn(program, ['server', ...flags], { cwd: folder, stdio: 'ignore' });
  const ended = once(server, 'close');
  const url = `http://127.0.0.1:${ports[2 * SERVERS.indexOf('s3')]}`;
  const client = new S3({ endpoint: url, region: 'us-east-1', credentials: S3_KEYS, forcePathStyle: true });
  async function close(): Promise<void> {
    client.destroy();
    server.kill('SIGKILL');
    await ended;
    rmSync(folder, { recursive: true });
  }
  try {
    await vi.waitFor(() => client.createBucket({ Bucket: 'ready' }), { timeout: 90_000, interval: 500 });
    await client.putObject({ Bucket: 'ready', Key: 'ready', Body: 'ready' });
  } catch (error) {
    await close();
    throw error;
  }
  return { url, client, close };
}
