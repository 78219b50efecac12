// The files that a released version left on its user's computer.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { withBackup } from '../../src/kubernetes/backup/read.ts';
import { BOOT_REVISION } from '../../src/model/fingerprint.ts';
import { runCli } from '../support/cli.ts';
import { storedIn } from './checks.ts';
import { fixturePath, readFixture } from './fixtures.ts';

test.each(['gcp', 'alibaba'])(
  "the sandbox's saved %s example opens, and only `upgrade` replaces its machines",
  async (cloud) => {
    const { specs, files } = readFixture('sandbox');
    const folder = mkdtempSync(join(tmpdir(), 'keelson-released-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    for (const [name, text] of Object.entries<string>(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), text);
    }
    const keelson = async (...args: string[]) => {
      const options = { env: { KEELSON_SANDBOX_DIR: folder }, stdin: specs[cloud] };
      const { code, stdout, stderr } = await runCli([...args, '--sandbox', '--json', '-f', '-'], options);
      expect(code, stderr).toBe(0);
      return JSON.parse(stdout);
    };
    const machines = async () => (await keelson('status')).pools.flatMap((pool) => pool.machines);

    const before = await machines();
    expect(before.length).toBeGreaterThan(3);
    expect(before.filter(({ upToDate }) => !upToDate)).toEqual([]);
    expect((await keelson('apply', '--yes')).changes.filter(({ disruptive }) => disruptive)).toEqual([]);
    expect(await machines()).toEqual(before);
    expect((await keelson('plan')).changes).toEqual([]);

    expect(before.filter(({ olderBoot }) => !olderBoot)).toEqual([]);
    const { changes } = await keelson('upgrade', '--yes', '--allow-disruption');
    expect(changes.flatMap(({ fields }) => fields)).toContainEqual({
      path: 'bootRevision',
      from: 1,
      to: BOOT_REVISION,
    });
    const after = await machines();
    expect(after.map(({ zone }) => zone).sort()).toEqual(before.map(({ zone }) => zone).sort());
    expect(after.filter(({ olderBoot, upToDate }) => olderBoot || !upToDate)).toEqual([]);
    expect((await keelson('upgrade', '--yes')).changes).toEqual([]);
  },
);

test('a backup opens, with the keys of its cluster and the whole of etcd', async () => {
  const { secrets } = storedIn(readFixture('gcp').states['at-rest']);
  await withBackup(fixturePath('gcp.backup'), { passphrase: 'a passphrase for the fixture' }, async (backup) => {
    expect(backup.manifest).toMatchObject({ cluster: { name: 'shop' }, kubernetesVersion: '1.33.4' });
    expect(backup.secrets).toMatchObject(secrets);
    const snapshot = gunzipSync(await buffer(backup.snapshot()));
    expect(snapshot.includes('/registry/daemonsets/kube-system/flannel')).toBe(true);
  });
});
