// Backup files: whole, damaged and hostile.
import { randomBytes } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { gunzipSync, gzipSync } from 'node:zlib';
import tar from 'tar-stream';
import { afterAll, describe, expect, it, vi } from 'vitest';
import { newIdentity, recipientOf } from '../../src/kubernetes/backup/age.ts';
import { passphraseOf } from '../../src/kubernetes/backup/format.ts';
import { keyFileText, readKeyFile } from '../../src/kubernetes/backup/key-file.ts';
import { listBackups, objectName } from '../../src/kubernetes/backup/names.ts';
import { type BackupContent, packBackup, sealState } from '../../src/kubernetes/backup/pack.ts';
import { type BackupKeys, type BackupSource, withBackup } from '../../src/kubernetes/backup/read.ts';
import { decodeSnapshot, linesOf } from '../../src/kubernetes/backup/snapshot.ts';
import { writeNewFile } from '../../src/kubernetes/backup/write.ts';
import { cluster, now, secrets as older } from '../kubernetes/fixtures.ts';
import { gatewayLines, MemoryStore, snapshotOf, stateWith, withHash } from './support.ts';

const folder = mkdtempSync(join(tmpdir(), 'keelson-backup-'));
afterAll(() => rmSync(folder, { recursive: true }));
let files = 0;
const newPath = () => join(folder, String(files++));

const [identity, stranger] = [await newIdentity(), await newIdentity()];
const recipient = await recipientOf(identity);
const manifest = { cluster, createdAt: now.toISOString(), kubernetesVersion: '1.34.3' };
const secrets = { ...older, backupKeys: [identity] };
const state = stateWith(cluster, secrets, { 'addon/flannel': 'hash', 'joins/method': 'identity' });
const data = randomBytes(200_000);
const identities = [stranger, identity];
const scheduled = { state: await sealState(state, recipient), lock: { recipient } };

const packed = (content: Partial<BackupContent> = {}) =>
  buffer(packBackup({ manifest, state, snapshot: snapshotOf(data), ...content }));

function saved(bytes: Uint8Array | string, suffix = ''): string {
  const path = newPath() + suffix;
  writeFileSync(path, bytes);
  return path;
}

const opened = (source: BackupSource, keys: BackupKeys = {}) =>
  withBackup(source, keys, async ({ snapshot, ...rest }) => ({ ...rest, data: gunzipSync(await buffer(snapshot())) }));

const check = (bytes: Uint8Array | string, keys: BackupKeys = {}) =>
  withBackup(saved(bytes), keys, async () => 'it was used');

function flipped(bytes: Buffer, at: number): Buffer {
  const changed = Buffer.from(bytes);
  changed[at] ^= 1;
  return changed;
}

describe.each([
  ['in the clear', {}, {}],
  ['with a passphrase', { lock: { passphrase: 'horse', random: true } }, { passphrase: 'horse' }],
  ['with the backup key', scheduled, { identities }],
])('a backup %s', (kind, content, keys) => {
  it('reads back, and only its owner may read it', async () => {
    const path = newPath();
    await writeNewFile(path, [await packed(content)]);
    const { data: snapshot, ...found } = await opened(path, keys);
    expect(found).toEqual({ ...state, manifest: { ...manifest, addons: { 'addon/flannel': 'hash' } } });
    expect(snapshot.equals(withHash(data))).toBe(true);
    expect(statSync(path).mode & 0o777).toBe(0o600);
    expect(readFileSync(path).toString('latin1').startsWith('age-encryption.org/v1\n')).toBe(kind !== 'in the clear');
  });

  it('is refused before anything is used, wherever it is changed or cut', async () => {
    const bytes = await packed(content);
    const refusal = /is damaged|not a Keelson backup|does not open|encrypted/;
    // gzip's first ten bytes hold a time and flags that nothing reads.
    const places = [0, 10, 30, 60, 100, 140, 180, 999, 70_000, bytes.length - 20, bytes.length - 6, bytes.length - 1];
    for (const at of places) {
      await expect(check(flipped(bytes, at), keys), `changed at ${at}`).rejects.toThrow(refusal);
      await expect(check(bytes.subarray(0, at), keys), `cut at ${at}`).rejects.toThrow(refusal);
    }
    await expect(check(bytes.subarray(0, -100), keys)).rejects.toThrow('is damaged: it is cut short or altered');
    await expect(check(Buffer.concat([bytes, bytes]), keys)).rejects.toThrow('is damaged');
  });
});

it("is refused when it is cut between two of age's chunks", async () => {
  const bytes = await packed(scheduled);
  const payload = bytes.indexOf('\n', bytes.indexOf('\n--- ') + 1) + 1 + 16;
  await expect(check(bytes.subarray(0, payload + 2 * 65_552), { identities })).rejects.toThrow('cut short');
});

it('says which key is missing or wrong, and asks only for the one that it needs', async () => {
  const [byWord, byKey] = [await packed({ lock: { passphrase: 'ríght'.normalize('NFD') } }), await packed(scheduled)];
  const unasked = vi.fn();
  expect(byWord.toString('latin1')).toMatch(/^-> scrypt \S+ 17$/m);
  await expect(check(byWord, { identities: unasked })).rejects.toThrow(/is encrypted$/);
  await expect(check(byWord, { passphrase: 'wrong' })).rejects.toThrow('The passphrase does not open');
  await check(byWord, { passphrase: 'ríght'.normalize('NFC'), findKey: unasked, identities: unasked });
  await expect(check(byKey, { passphrase: 'right', findKey: unasked })).rejects.toThrow('encrypted to a backup key');
  await expect(check(byKey, { identities: [stranger] })).rejects.toThrow('The backup key does not open');
  await check(byKey, { identities: async () => identities });
  expect(unasked).not.toHaveBeenCalled();
});

it("falls back on the key in the cluster's record", async () => {
  const bytes = await packed({ lock: { passphrase: 'in the record', random: true } });
  expect(await check(bytes, { passphrase: 'other', findKey: async () => 'in the record' })).toBe('it was used');
});

it('says why a file does not open', async () => {
  await expect(opened(folder)).rejects.toThrow('it is not a file');
  await expect(opened(newPath())).rejects.toThrow(/Cannot read .*ENOENT/);
  for (const bytes of ['', 'kind: Cluster\n', gzipSync(''), gzipSync(data)]) {
    await expect(check(bytes)).rejects.toThrow('is not a Keelson backup');
  }
  await expect(check(`age-encryption.org/v1\n-> ${'x'.repeat(2 ** 20)}`)).rejects.toThrow('header cannot be read');
  expect(() => passphraseOf({ KEELSON_BACKUP_PASSPHRASE: '' })).toThrow('KEELSON_BACKUP_PASSPHRASE is empty');
});

describe('an archive that was put together by hand', () => {
  const entry = {
    manifest: (fields = {}) => ['manifest.json', JSON.stringify({ format: 2, ...manifest, ...fields })],
    state: ['cluster.json', JSON.stringify(state)],
    snapshot: ['snapshot.db', withHash(data)],
  };
  async function archive(...entries) {
    const pack = tar.pack();
    for (const [name, content] of entries) pack.entry({ name }, content);
    pack.finalize();
    return gzipSync(await buffer(pack));
  }

  it.each([
    ['not a Keelson backup', [['README', 'hello']]],
    ['format 3, which a newer Keelson wrote', [entry.manifest({ format: 3 })]],
    ['its manifest cannot be read', [entry.manifest({ kubernetesVersion: '$(id)' }), entry.state, entry.snapshot]],
    ['it has no snapshot', [entry.manifest(), entry.state]],
    ['its record and keys cannot be read', [entry.manifest(), entry.snapshot]],
    ['it has snapshot.db twice', [entry.manifest(), entry.state, entry.snapshot, entry.snapshot]],
    ['does not match its checksum', [entry.manifest(), entry.state, ['snapshot.db', flipped(withHash(data), 5)]]],
    ['does not match its checksum', [entry.manifest(), entry.state, ['snapshot.db', '']]],
    ['cluster.json is too large', [entry.manifest(), ['cluster.json', Buffer.alloc(2 ** 24 + 1)]]],
    [
      'its data is of cluster shop (id zzzzzzzzzz), and its record of shop',
      [entry.manifest({ cluster: { ...cluster, id: 'zzzzzzzzzz' } }), entry.state, entry.snapshot],
    ],
  ])('is refused: %s', async (why, entries) => {
    await expect(check(await archive(...entries))).rejects.toThrow(why);
  });

  it('may have entries that a later release adds', async () => {
    const bytes = await archive(entry.manifest(), ['../later', data], entry.state, entry.snapshot);
    expect((await opened(saved(bytes))).data.equals(withHash(data))).toBe(true);
  });
});

describe('in a bucket', () => {
  const name = objectName({ ...manifest, reason: 'scheduled' });
  function holding(bytes: Buffer, as = name) {
    const store = new MemoryStore();
    store.objects.set(as, bytes);
    return { store, name: as };
  }

  it('a backup is fetched once, however often its snapshot is read', async () => {
    const source = holding(await packed(scheduled));
    await withBackup(source, { identities }, async ({ snapshot }) => {
      for (const _ of [1, 2]) expect(gunzipSync(await buffer(snapshot())).equals(withHash(data))).toBe(true);
    });
    expect(source.store.calls).toEqual(['read']);
    await expect(opened({ ...source, name: 'other' })).rejects.toThrow('There is no backup s3://bucket/prefix/other');
  });

  it('nothing that a stranger can make passes for a backup', async () => {
    const format1 = readFileSync(new URL('fixtures/v1.backup', import.meta.url));
    for (const bytes of [await packed(), format1]) {
      await expect(opened(holding(bytes), { identities })).rejects.toThrow('is not an age file');
      await expect(opened(saved(bytes, name), { identities })).rejects.toThrow('is not an age file');
    }
    const theirs = stateWith(cluster, { ...secrets, backupKeys: [await newIdentity()] });
    // Not even with the recipient, which the steward knows.
    for (const forged of [theirs, await sealState(theirs, recipient)]) {
      const source = holding(await packed({ state: forged, lock: { recipient } }));
      await expect(opened(source, { identities })).rejects.toThrow('was not made by the cluster');
    }
  });

  it('an old backup does not pass for a newer one', async () => {
    const later = objectName({ cluster, createdAt: '2040-01-01T00:00:00Z', reason: 'scheduled' });
    await expect(opened(holding(await packed(scheduled), later), { identities })).rejects.toThrow('despite its name');
  });

  it('a listing has only backups, the newest first', async () => {
    const store = new MemoryStore();
    const names = [
      'my-shop-aaaaaaaaaa-20300102T030405Z-upgrade.tar.gz.age',
      'my-shop-bbbbbbbbbb-20300103T000000Z.tar.gz.age',
      'my-shop-aaaaaaaaaa-20300231T000000Z.tar.gz.age',
      'my-shop-aaaaaaaaaa-20301301T000000Z.tar.gz.age',
      'copies/my-shop-aaaaaaaaaa-20300101T000000Z.tar.gz.age',
      'notes.txt',
    ];
    for (const each of names) store.objects.set(each, Buffer.alloc(3));
    expect((await listBackups(store)).map((each) => each.name)).toEqual([names[1], names[0]]);
    expect(await listBackups(store, 'aaaaaaaaaa')).toEqual([
      {
        name: names[0],
        url: store.url + names[0],
        bytes: 3,
        createdAt: '2030-01-02T03:04:05.000Z',
        reason: 'upgrade',
        cluster: { name: 'my-shop', id: 'aaaaaaaaaa' },
      },
    ]);
  });
});

it('a key file gives its keys, and a bad one is not quoted', async () => {
  const text = keyFileText(cluster, identities);
  expect(await readKeyFile(saved(text.replaceAll('\n', '\r\n')))).toEqual(identities);
  await expect(readKeyFile(saved(text.slice(0, -3)))).rejects.toThrow(/line 3 is not an age identity$/);
  await expect(readKeyFile(saved('# nothing\n'))).rejects.toThrow('it holds no key');
  await expect(readKeyFile(newPath())).rejects.toThrow('ENOENT');
});

describe('format 1', () => {
  const fixture = (name: string) => fileURLToPath(new URL(`fixtures/${name}.backup`, import.meta.url));

  it.each([
    ['v1', undefined],
    ['v1-encrypted', 'correct horse'],
  ])('%s still opens', async (name, passphrase) => {
    const found = await opened(fixture(name), { passphrase });
    expect(found).toMatchObject({ manifest: { cluster, kubernetesVersion: '1.34.3' }, secrets: { version: 1 } });
    expect([found.data.toString(), found.record]).toEqual(['a snapshot', undefined]);
  });

  it('needs its passphrase', async () => {
    await expect(opened(fixture('v1-encrypted'))).rejects.toThrow('is encrypted');
    await expect(opened(fixture('v1-encrypted'), { passphrase: 'wrong' })).rejects.toThrow('does not open');
    const bytes = readFileSync(fixture('v1-encrypted'));
    const keys = { passphrase: 'correct horse' };
    await expect(check(flipped(bytes, bytes.length - 30), keys)).rejects.toThrow(/byte \d+ fails its check/);
  });

  it('lets no changed byte and no cut pass', async () => {
    const bytes = readFileSync(fixture('v1'));
    for (let at = 0; at < bytes.length; at += at < 50 || at > bytes.length - 80 ? 1 : 37) {
      await expect(check(flipped(bytes, at))).rejects.toThrow(/is damaged|not a Keelson backup/);
      await expect(check(bytes.subarray(0, at))).rejects.toThrow(/is damaged|not a Keelson backup/);
    }
    await expect(check(Buffer.concat([bytes, bytes]))).rejects.toThrow('past its end');
  });
});

describe("etcd's stream", () => {
  const lines = gatewayLines(data).map((line) => `${line}\n`);
  const body = lines.slice(0, -1).join('');
  const decoded = (text: string) =>
    decodeSnapshot(linesOf(Readable.from((text.match(/[^]{1,777}/g) ?? []).map((part) => Buffer.from(part)))));

  it('becomes a snapshot file', async () => {
    const found = await opened(saved(await packed({ snapshot: decoded(lines.join('')) })));
    expect(found.data.equals(withHash(data))).toBe(true);
  });

  it.each([
    [body, 'does not match its checksum'],
    [body.slice(0, -9), /broke off$/],
    [`${body}{"error":{"message":"stopped"}}\n`, /broke off.*stopped/],
    ['', 'gave no snapshot'],
  ])('leaves no file if it breaks off (%#)', async (text, why) => {
    const before = readdirSync(folder);
    const writing = writeNewFile(newPath(), packBackup({ manifest, ...scheduled, snapshot: decoded(text) }));
    await expect(writing).rejects.toMatchObject({ code: 'unreachable', message: expect.stringMatching(why) });
    expect(readdirSync(folder)).toEqual(before);
  });

  it('is read no faster than the backup is taken away, and is closed if that stops', async () => {
    let [sent, closed] = [0, false];
    async function* endless() {
      try {
        for (; ; sent += 2 ** 15) yield { data: randomBytes(2 ** 15), size: 2 ** 34 };
      } finally {
        closed = true;
      }
    }
    let taken = 0;
    for await (const chunk of packBackup({ manifest, ...scheduled, snapshot: endless() })) {
      if ((taken += chunk.length) < 2 ** 20) continue;
      await new Promise((resolve) => setTimeout(resolve, 300));
      break;
    }
    expect(sent - taken).toBeLessThan(2 ** 22);
    await expect.poll(() => closed).toBe(true);
  });
});

it('a backup replaces no file', async () => {
  const path = saved('older');
  await expect(writeNewFile(path, [data])).rejects.toThrow('it exists');
  expect(readFileSync(path, 'utf8')).toBe('older');
});
