// The real age, tar and gzip open a backup with no Keelson, and Keelson opens what they have made of one.
import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { newIdentity, recipientOf } from '../../src/kubernetes/backup/age.ts';
import { keyFileText, readKeyFile } from '../../src/kubernetes/backup/key-file.ts';
import { type BackupContent, packBackup, sealState } from '../../src/kubernetes/backup/pack.ts';
import { withBackup } from '../../src/kubernetes/backup/read.ts';
import { writeNewFile } from '../../src/kubernetes/backup/write.ts';
import { cluster, now, secrets } from '../kubernetes/fixtures.ts';
import { snapshotOf, stateWith, withHash } from './support.ts';

const backupKeys = [await newIdentity(), await newIdentity()];
const manifest = { cluster, createdAt: now.toISOString(), kubernetesVersion: '1.34.3' };
const state = stateWith(cluster, { ...secrets, backupKeys });
const data = randomBytes(300_000);

async function folderWith(content: Partial<BackupContent>) {
  const cwd = mkdtempSync(join(process.env.HOME, 'tools-'));
  await writeNewFile(join(cwd, 'backup'), packBackup({ manifest, state, snapshot: snapshotOf(data), ...content }));
  writeFileSync(join(cwd, 'key'), keyFileText(cluster, backupKeys));
  const shell = (script: string) => execFileSync('bash', ['-euo', 'pipefail', '-c', script], { cwd }).toString();
  const expectUnpacked = () => {
    const json = (name: string) => JSON.parse(readFileSync(join(cwd, name), 'utf8'));
    expect([json('manifest.json'), json('cluster.json')]).toEqual([{ format: 2, ...manifest }, state]);
    expect(readFileSync(join(cwd, 'snapshot.db')).equals(withHash(data))).toBe(true);
    expect(statSync(join(cwd, 'snapshot.db')).mode & 0o777).toBe(0o600);
  };
  return { cwd, shell, expectUnpacked };
}

it('a scheduled backup opens with the key file, also under an earlier key', async () => {
  const recipient = await recipientOf(backupKeys[1]);
  const { shell, expectUnpacked } = await folderWith({ state: await sealState(state, recipient), lock: { recipient } });
  expect(shell('age -d -i key backup | tar -xzvm')).toBe('manifest.json\ncluster.json.age\nsnapshot.db\n');
  shell('age -d -i key -o cluster.json cluster.json.age');
  expectUnpacked();
});

it('a backup with a passphrase opens with it', async () => {
  const { cwd, shell, expectUnpacked } = await folderWith({ lock: { passphrase: 'correct horse' } });
  // age takes a passphrase only from a terminal.
  const age = spawn('script', ['-qec', 'age -d -o plain backup', '/dev/null'], { cwd });
  age.stdout.once('data', () => age.stdin.write('correct horse\n'));
  expect(await once(age, 'exit')).toEqual([0, null]);
  shell('tar -xmf plain');
  expectUnpacked();
});

it('an unencrypted backup needs only tar', async () => {
  const { shell, expectUnpacked } = await folderWith({});
  shell('tar -xmf backup');
  expectUnpacked();
});

it('what tar and age have packed again is still a backup', async () => {
  const { cwd, shell } = await folderWith({});
  shell('tar -xmf backup; tar -cz manifest.json cluster.json snapshot.db | age -e -i key -o again');
  const identities = await readKeyFile(join(cwd, 'key'));
  expect(await withBackup(join(cwd, 'again'), { identities }, async ({ record }) => record)).toEqual(state.record);
});
