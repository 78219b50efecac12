// What the steward finds on a control plane machine: its unit, its settings, root's socket and a metadata service.
import { execFileSync, spawn } from 'node:child_process';
import { randomBytes, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { newIdentity, recipientOf } from '../../src/kubernetes/backup/age.ts';
import { issueCertificate } from '../../src/kubernetes/pki/x509.ts';
import type { BackupOrders } from '../../src/kubernetes/steward/backup-orders.ts';
import type { StewardConfig } from '../../src/kubernetes/steward/config.ts';
import { STEWARD_USER } from '../../src/kubernetes/steward/objects.ts';
import type { KeyPair } from '../../src/model/secrets.ts';
import { NODE_IMAGE } from '../../src/spec/releases.ts';

const inProject = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

const UNIT = readFileSync(inProject('src/kubernetes/node/assets/steward/keelson-steward.service'), 'utf8');
export const [, ...FLAGS] = /^ExecStart=(.*) \S+steward\.cjs /m.exec(UNIT)[1].split(' ');
export const UNIT_ENV = Object.fromEntries(
  [...UNIT.matchAll(/^Environment=(\w+)=(.*)$/gm)].map((match) => match.slice(1)),
);

const NO_PROBING = {
  AWS_EC2_METADATA_DISABLED: 'true',
  METADATA_SERVER_DETECTION: 'none',
  ALIBABA_CLOUD_ECS_METADATA_DISABLED: 'true',
};

/** conda-forge's build of the major version that machines run, since memory differs much between versions. */
export function stewardNode(): string {
  if (process.env.STEWARD_NODE) return process.env.STEWARD_NODE;
  const [version] = /(?<=:)\d+/.exec(NODE_IMAGE);
  const prefix = join(process.env.XDG_CACHE_HOME, 'node-lab', `nodejs-${version}`);
  const create = ['create', '-q', '-y', '-p', prefix, '--override-channels', '-c', 'conda-forge', `nodejs=${version}`];
  if (!existsSync(join(prefix, 'bin/node'))) execFileSync('micromamba', create);
  return join(prefix, 'bin/node');
}

async function serveRoot(path: string, authority: KeyPair, snapshot: Start['snapshot']): Promise<void> {
  const subject = { name: STEWARD_USER, organisations: [] };
  const { key, certificate } = await issueCertificate(authority, subject, new Date(), 24 * 3_600_000);
  const der = new X509Certificate(authority.certificate).raw.toString('base64');
  const answers = {
    'credentials\n': `${key}${certificate}${authority.certificate}done\n`,
    'certificates\n': `apiserver ${Math.floor(Date.now() / 1000)} ${der}\ndone\n`,
  };
  const server = createServer((socket) =>
    socket
      .on('error', () => {})
      .once('data', (word) => (String(word) === 'snapshot\n' ? snapshot(socket) : socket.end(answers[String(word)]))),
  );
  await once(server.listen(path), 'listening');
  onTestFinished(() => void server.close());
}

interface Start {
  node: string;
  cloud: string;
  authority: KeyPair;
  config: Omit<StewardConfig, 'version' | 'rootSocket' | 'backupOrders'>;
  /** Answers the word `snapshot`. */
  snapshot(socket: Socket): void;
  /** Its endpoints. */
  env: Record<string, string>;
}

export async function startSteward({ node, cloud, authority, config, env, snapshot }: Start) {
  const folder = mkdtempSync(join(process.env.HOME, 'steward-'));
  const [file, rootSocket, backupOrders] = ['steward.json', 'root', 'backups.json'].map((name) => join(folder, name));
  await serveRoot(rootSocket, authority, snapshot);
  writeFileSync(file, JSON.stringify({ ...config, version: 'bench', rootSocket, backupOrders }));
  const guard = ['--require', inProject('bench/support/loopback-only.cjs')];
  const args = [...FLAGS, ...guard, inProject(`dist/steward/${cloud}/steward.cjs`), file];
  const child = spawn(node, args, { env: { ...UNIT_ENV, ...NO_PROBING, ...env } });
  onTestFinished(() => void child.kill('SIGKILL'));
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (log += chunk));
  const steward = {
    pid: child.pid,
    log: () => log,
    throwIfEnded() {
      const end = child.exitCode ?? child.signalCode;
      if (end !== null) throw new Error(`The steward on ${cloud} ended with ${end}:\n${log.slice(-3000)}`);
    },
    /** Orders one backup, and waits for it. */
    async backUp(): Promise<void> {
      const recipient = await recipientOf(await newIdentity());
      const sealed = { at: Date.now(), state: randomBytes(20_000).toString('base64') };
      const schedule = { everyMs: 60_000, keep: { hourly: 1, daily: 0 }, since: 0, rank: 0 };
      const orders: BackupOrders = { ...schedule, recipient, sealed, token: '' };
      writeFileSync(backupOrders, JSON.stringify(orders));
      while (!/^Backed up|cannot take a backup/m.test(log)) {
        await delay(200);
        steward.throwIfEnded();
      }
      expect(log).not.toContain('cannot take a backup');
    },
  };
  return steward;
}
