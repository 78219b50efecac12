// usage: [SIZE_MIB=2048] npx vitest run --project bench bench/backup.ts
// A snapshot of a real etcd, backed up and read back by Keelson, against etcdctl, gzip and age.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { newIdentity, recipientOf } from '../src/kubernetes/backup/age.ts';
import { keyFileText } from '../src/kubernetes/backup/key-file.ts';
import { stateWith } from '../test/backups/support.ts';
import { cluster, secrets } from '../test/kubernetes/fixtures.ts';
import { ETCD_BIN, type Etcd, startEtcd } from './support/etcd.ts';
import { measure } from './support/measure.ts';
import { table, target } from './support/report.ts';
import { FLAGS, stewardNode, UNIT_ENV } from './support/steward-machine.ts';

const MIB = 2 ** 20;
const SIZE = Number(process.env.SIZE_MIB ?? 2048) * MIB;
/** Memory must not grow from this size to the whole. */
const SMALL = SIZE / 8;
const STEP = fileURLToPath(new URL('support/backup-step.ts', import.meta.url));

const identity = await newIdentity();
const recipient = await recipientOf(identity);
const state = stateWith(cluster, { ...secrets, backupKeys: [identity] });

async function race(etcd: Etcd, node: string) {
  const cwd = mkdtempSync(join(process.env.HOME, 'backup-'));
  writeFileSync(join(cwd, 'key'), keyFileText(cluster, [identity]));
  writeFileSync(join(cwd, 'state'), JSON.stringify(state));
  const root = createServer((socket) => socket.once('data', () => etcd.answer(socket)));
  await once(root.listen(join(cwd, 'root')), 'listening');
  const shell = (script: string) => ['bash', '-euo', 'pipefail', '-c', `PATH=${ETCD_BIN}:$PATH; ${script}`];
  // etcdctl cannot write to a pipe.
  const save = `etcdctl --endpoints ${etcd.url} snapshot save saved; gzip <saved | age -r ${recipient} >theirs`;
  const tools = await measure(shell(save), { cwd });
  const backup = await measure([node, ...FLAGS, STEP, 'backup', 'root', 'ours', 'key', 'state'], {
    cwd,
    env: UNIT_ENV,
  });
  const restore = await measure([node, STEP, 'restore', 'ours', 'key', 'restored.gz'], { cwd });
  root.close();
  const contentsOf = async (script: string) => {
    const { hash, totalKey } = JSON.parse((await measure(shell(script), { cwd })).stdout);
    return { hash, totalKey };
  };
  expect(await contentsOf('gunzip <restored.gz >restored; etcdctl snapshot status -w json restored')).toEqual(
    await contentsOf('etcdctl snapshot status -w json saved'),
  );
  const mibOf = (file: string) => Math.round(statSync(join(cwd, file)).size / MIB);
  const row = ({ seconds, peakMiB }, file: string) => ({
    seconds: Number(seconds.toFixed(1)),
    peakMiB: Math.ceil(peakMiB),
    wroteMiB: mibOf(file),
  });
  const rows = { tools: row(tools, 'theirs'), backup: row(backup, 'ours'), restore: row(restore, 'restored.gz') };
  table(`A snapshot of ${mibOf('saved')} MiB, on Node ${execFileSync(node, ['-v']).toString().trim()}`, rows);
  rmSync(cwd, { recursive: true });
  return rows;
}

it('a large snapshot is backed up and restored about as fast as the tools save it, in constant memory', async () => {
  const [node, etcd] = [stewardNode(), await startEtcd()];
  await etcd.growTo(SMALL);
  const small = await race(etcd, node);
  await etcd.growTo(SIZE);
  const { tools, backup, restore } = await race(etcd, node);
  target('backup, against the tools', backup.seconds / tools.seconds, 1.5);
  target('restore, against the tools', restore.seconds / tools.seconds, 1.5);
  target('both together, against the tools', (backup.seconds + restore.seconds) / tools.seconds, 1.5);
  target('memory of a backup, against an eighth of the size', backup.peakMiB / small.backup.peakMiB, 1.25);
  target('memory of a restore, against an eighth of the size', restore.peakMiB / small.restore.peakMiB, 1.25);
});
