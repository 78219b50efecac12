import { createHash, randomBytes } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { afterAll, describe, expect, it } from 'vitest';
import { passphraseOf } from '../../src/kubernetes/backup/format.ts';
import { withBackup } from '../../src/kubernetes/backup/read.ts';
import { decodeSnapshot } from '../../src/kubernetes/backup/snapshot.ts';
import { writeBackup } from '../../src/kubernetes/backup/write.ts';
import { cluster, now, secrets } from '../kubernetes/fixtures.ts';

const folder = mkdtempSync(join(tmpdir(), 'keelson-backup-'));
afterAll(() => rmSync(folder, { recursive: true }));
let files = 0;
const newPath = () => join(folder, String(files++));

const manifest = {
  cluster,
  createdAt: now.toISOString(),
  kubernetesVersion: '1.34.3',
  addons: { 'addon/flannel': 'hash' },
  secrets,
};
const data = randomBytes(200_000);

async function written(passphrase?: string): Promise<string> {
  const path = newPath();
  await writeBackup(path, { manifest, snapshot: Readable.from([data]), passphrase });
  return path;
}

const opened = (path: string, passphrase?: string) =>
  withBackup(path, passphrase, async (backup) => ({
    manifest: backup.manifest,
    data: gunzipSync(await buffer(backup.snapshot())),
  }));

function check(bytes: Uint8Array | string, passphrase?: string): Promise<string> {
  const path = newPath();
  writeFileSync(path, bytes);
  return withBackup(path, passphrase, async () => 'it was used');
}

describe.each([undefined, 'correct horse'])('with the passphrase %s', (passphrase) => {
  it('a backup reads back, and only its owner may read it', async () => {
    const path = await written(passphrase);
    const found = await opened(path, passphrase);
    expect(found.manifest).toEqual(manifest);
    expect(found.data.equals(data)).toBe(true);
    expect(statSync(path).mode & 0o777).toBe(0o600);
    expect(readFileSync(path).includes('PRIVATE KEY')).toBe(!passphrase);
  });

  it('damage is found before anything is used', async () => {
    const bytes = readFileSync(await written(passphrase));
    const flipped = Buffer.from(bytes);
    flipped[bytes.length - 100] ^= 1;
    await expect(check(flipped, passphrase)).rejects.toThrow(/damaged: the part at byte \d+ fails its check/);
    // Without its last frame, it ends where a frame does.
    await expect(check(bytes.subarray(0, -20), passphrase)).rejects.toThrow('it is cut short');
    await expect(check(Buffer.concat([bytes, bytes]), passphrase)).rejects.toThrow('past its end');
  });

  it('a file of version 1 still opens', async () => {
    const name = `fixtures/v1${passphrase ? '-encrypted' : ''}.backup`;
    const found = await opened(fileURLToPath(new URL(name, import.meta.url)), passphrase);
    expect(found.manifest).toMatchObject({ cluster, kubernetesVersion: '1.34.3', secrets: { version: 1 } });
    expect(found.data.toString()).toBe('a snapshot');
  });
});

it('no changed byte and no cut passes', async () => {
  const bytes = readFileSync(new URL('fixtures/v1.backup', import.meta.url));
  for (let at = 0; at < bytes.length; at += at < 50 || at > bytes.length - 80 ? 1 : 37) {
    const changed = Buffer.from(bytes);
    changed[at] ^= 1;
    await expect(check(changed)).rejects.toThrow(/is damaged|not a Keelson backup/);
    await expect(check(bytes.subarray(0, at))).rejects.toThrow(/is damaged|not a Keelson backup/);
  }
});

it('says why a file does not open', async () => {
  const path = await written('right');
  await expect(opened(path)).rejects.toThrow('is encrypted');
  await expect(opened(path, 'wrong')).rejects.toThrow('The passphrase does not open');
  await expect(opened(folder)).rejects.toThrow('it is not a file');
  await expect(opened(newPath())).rejects.toThrow(/Cannot read .*ENOENT/);
  await expect(check('kind: Cluster\n')).rejects.toThrow('is not a Keelson backup');
  await expect(check('keelson-backup 2\n')).rejects.toThrow('a newer Keelson');
  expect(() => passphraseOf({ KEELSON_BACKUP_PASSPHRASE: '' })).toThrow('KEELSON_BACKUP_PASSPHRASE is empty');
});

describe("etcd's stream", () => {
  const line = (blob: Buffer) => `${JSON.stringify({ result: { blob: blob.toString('base64') } })}\n`;
  const hash = createHash('sha256').update(data).digest();
  const body = line(data.subarray(0, 999)) + line(data.subarray(999));
  const decoded = (text: string) =>
    decodeSnapshot(Readable.from(text.match(/[^]{1,777}/g)!.map((part) => Buffer.from(part))));

  it('becomes a snapshot file', async () => {
    expect((await buffer(decoded(body + line(hash)))).equals(Buffer.concat([data, hash]))).toBe(true);
  });

  it.each([
    [body, 'does not match its checksum'],
    [body.slice(0, -9), /broke off$/],
    [`${body}{"error":{"message":"stopped"}}\n`, /broke off.*stopped/],
  ])('leaves no file if it breaks off (%#)', async (text, why) => {
    const before = readdirSync(folder);
    await expect(writeBackup(newPath(), { manifest, snapshot: decoded(text) })).rejects.toThrow(why);
    expect(readdirSync(folder)).toEqual(before);
  });
});

it('a backup replaces no file', async () => {
  const path = newPath();
  writeFileSync(path, 'older');
  await expect(writeBackup(path, { manifest, snapshot: Readable.from([data]) })).rejects.toThrow('it exists');
  expect(readFileSync(path, 'utf8')).toBe('older');
});
