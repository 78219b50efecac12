// Upkeep of clusters whose secrets are not in the cloud, on simulated GCP. No machine is dialled.
import { mkdtempSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withContext } from '../../src/cluster/context/run-context.ts';
import { withLease } from '../../src/cluster/state/lease.ts';
import { readRecord } from '../../src/cluster/state/record.ts';
import { readChunks } from '../../src/engine/store.ts';
import { apply, restore, rotateJoinToken, validateSpec } from '../../src/index.ts';
import { writeBackup } from '../backups/support.ts';
import { failureOf, openBench } from '../contract/runs.ts';
import { clusterWith, gcpHarness } from '../gcp/harness.ts';

const scratch = () => mkdtempSync(join(process.env.HOME, 'test-'));

test('a file of secrets that has moved is used where the spec now says', async () => {
  const { account, options } = await openBench(gcpHarness);
  const [from, to] = [scratch(), scratch()].map((folder) => join(folder, 'keys.json'));
  const at = (path: string) => clusterWith({ secrets: { store: 'file', path } });
  await apply(at(from), options);
  renameSync(from, to);
  const [keys, templates] = [readFileSync(to, 'utf8'), await account.all('instanceTemplates', 'pool-')];
  await rotateJoinToken(at(to), options);
  expect(readFileSync(to, 'utf8')).not.toBe(keys);
  expect(await account.all('instanceTemplates', 'pool-')).not.toEqual(templates);
});

test("a cluster whose secrets only the operator can read is restored with the backup's", async () => {
  const { options, writesOf } = await openBench(gcpHarness);
  const cluster = validateSpec(clusterWith({ secrets: { store: 'kubernetes' } }));
  const entries = new Map<string, string>();
  const put = async (name: string, value: string) => void entries.set(name, value);
  const store = { maxBytes: 2 ** 20, list: async () => entries, create: put, overwrite: put, delete: async () => {} };
  await apply(cluster, {
    ...options,
    operator: { owner: 'red', secrets: () => store, signedIn() {}, async built() {} },
  });
  const head = await withContext(cluster.spec.cloud, options, async (session) => {
    const record = await readRecord(session, 'shop');
    await withLease(session, { operation: 'test', record, tags: {} }, () => record.update({ phase: 'initialised' }));
    return record.head;
  });
  const file = join(scratch(), 'backup');
  const manifest = {
    cluster: { name: 'shop', id: head.id },
    createdAt: new Date().toISOString(),
    kubernetesVersion: cluster.spec.kubernetes.version,
  };
  await writeBackup(file, manifest, readChunks(entries, [...entries.keys()][0].replace(/-\d+of\d+$/, '')));

  // The plan is declined, so the run ends before it would connect.
  const kinds: string[] = [];
  const confirm = ({ changes }) => kinds.push(...changes.map(({ kind }) => kind)) < 0;
  const env = { ...options.env, KEELSON_DIAL_MACHINES: '1' };
  const writes = await writesOf(async () => {
    const { message } = await failureOf(restore(cluster, file, { ...options, env, allowDisruption: true, confirm }));
    expect(message).toContain('not confirmed');
  });
  expect([kinds.includes('etcd-data'), kinds.includes('secrets'), writes]).toEqual([true, false, []]);
});
