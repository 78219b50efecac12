// What `destroy` does with backups, and a restore of a destroyed cluster as far as it goes without machines.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { resolveTarget } from '../../src/cluster/context/target.ts';
import { stateOf } from '../../src/cluster/execution/backups.ts';
import { withCluster } from '../../src/cluster/state/handle.ts';
import { openSite } from '../../src/cluster/state/site.ts';
import { readChunks, valueNames } from '../../src/engine/store.ts';
import {
  type ClusterInput,
  exportBackupKey,
  listBackups,
  type Plan,
  restore,
  type RestoreOptions,
} from '../../src/index.ts';
import { recipientOf } from '../../src/kubernetes/backup/age.ts';
import { objectName } from '../../src/kubernetes/backup/names.ts';
import { packBackup } from '../../src/kubernetes/backup/pack.ts';
import { cloudOf } from '../../src/spec/clouds/index.ts';
import { snapshotOf } from '../backups/support.ts';
import type { Account } from './account.ts';
import { apply, destroy, list, planDestroy, status } from './commands.ts';
import type { Harness } from './harness.ts';
import { crash, failureOf, openBench } from './runs.ts';

/** A cluster with one backup in its own bucket, such as its steward would take. */
async function backedUp<A extends Account>(harness: Harness<A>) {
  const bench = await openBench(harness);
  const plain = harness.spec('shop', bench.account);
  const spec: ClusterInput = {
    ...plain,
    spec: { ...plain.spec, backups: {}, ssh: { allowedCidrs: ['203.0.113.0/24'] } },
  };
  await apply(spec, bench.options);
  const backup = await withCluster(resolveTarget(spec), bench.options, async (handle) => {
    const { body } = await handle.require();
    const [state, cluster] = [await stateOf(handle), handle.identity];
    const manifest = {
      cluster,
      createdAt: new Date().toISOString(),
      kubernetesVersion: body.document.spec.kubernetes.version,
    };
    const [key] = state.secrets.backupKeys!;
    const store = openSite(handle.context.cloud, cluster, body).backups()!;
    const name = objectName({ ...manifest, reason: 'scheduled' });
    await handle.locked('test', {}, async () =>
      store.write(
        name,
        packBackup({ manifest, state, snapshot: snapshotOf(), lock: { recipient: await recipientOf(key) } }),
      ),
    );
    return { cluster, name, url: store.url + name, key, secrets: state.secrets };
  });
  const { name: cloud, region, project } = cloudOf(resolveTarget(spec).cloud);
  const place = { name: 'shop', cloud, region: region!, project };

  // No run gets as far as a machine: each is refused, declined or stopped before.
  const dialling = { ...bench.options, env: { ...bench.account.env, KEELSON_DIAL_MACHINES: '1' } };
  async function planOf(target, from: string, more: RestoreOptions = {}): Promise<Plan> {
    let shown: Plan | undefined;
    const confirm = (plan: Plan) => !(shown = plan);
    const failure = await failureOf(restore(target, { from }, { ...dialling, ...more, confirm }));
    if (!shown) throw failure;
    return shown;
  }
  return { ...bench, ...backup, spec, place, dialling, planOf };
}

function keyFileWith(key: string): string {
  const folder = mkdtempSync(join(tmpdir(), 'keelson-key-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'key'), `${key}\n`);
  return join(folder, 'key');
}

export function describeRecovery<A extends Account>(cloud: string, harness: Harness<A>): void {
  describe(`backups of a destroyed cluster on ${cloud}`, () => {
    test('stay with their key and no other, until they are deleted without a trace', async () => {
      const { account, options, spec, place, cluster, key, empty, writesOf, planOf, name, url } =
        await backedUp(harness);
      const undecided = async () =>
        expect(await failureOf(destroy(spec, options))).toMatchObject({ reason: 'backups-undecided' });
      expect(await writesOf(undecided)).toEqual([]);
      expect((await planDestroy(spec, options)).warnings.join()).toContain('Backups need');

      const { warnings } = await destroy(spec, { ...options, backups: 'keep' });
      expect(warnings.join()).toContain(`keelson restore --from latest --name shop --cloud ${place.cloud}`);
      expect(await list(spec, options)).toMatchObject([{ ...cluster, onlyBackups: true }]);
      expect(await listBackups(spec, options)).toMatchObject([{ name, url }]);
      expect(await failureOf(status(spec, options))).toMatchObject({ code: 'not-found' });
      const values = await withCluster(resolveTarget(spec), options, async ({ context }) => {
        const entries = await context.cloud.secrets('shop').list();
        return valueNames([...entries.keys()]).map((each) => readChunks(entries, each));
      });
      expect(values).toEqual([{ backupKeys: [key] }]);

      const writes = await writesOf(async () => {
        await undecided();
        expect((await destroy(spec, { ...options, backups: 'keep' })).changes).toEqual([]);
        for (const [target, from] of [
          [place, 'latest'],
          [spec, name],
          [place, url],
        ] as const) {
          const plan = await planOf(target, from);
          expect(plan.target.id).toBe(cluster.id);
          expect(plan.changes.map(({ kind }) => kind).slice(0, 3)).toEqual(['record', 'secrets', 'etcd-data']);
          expect(plan.changes.filter(({ action }) => action !== 'create')).toEqual([]);
          expect(plan.warnings.join()).toMatch(/holds no volumes.*new address/);
        }
        const other = { ...spec, spec: { ...spec.spec, network: { serviceCidrs: ['10.200.0.0/16'] } } };
        await expect(planOf(other, 'latest')).rejects.toThrow('spec.network.serviceCidrs');
      });
      expect(writes).toEqual([]);

      const file = `${keyFileWith(key)}.exported`;
      await exportBackupKey(place, { ...options, file });
      expect(readFileSync(file, 'utf8')).toContain(key);

      // A later cluster of that name has nothing to do with them.
      const later = harness.spec('shop', account);
      await apply(later, options);
      await expect(planOf(place, url, { keyFile: keyFileWith(key) })).rejects.toThrow('The backup is of cluster shop');
      await destroy(later, { ...options, backups: 'delete' });
      // As when a pipeline runs that job again.
      expect((await failureOf(destroy(later, { ...options, backups: 'delete' }))).message).toContain('an earlier one');
      expect(await listBackups(place, options)).toHaveLength(1);
      await apply(later, options);
      await destroy(later, { ...options, id: cluster.id, backups: 'delete' });
      expect((await status(later, options)).phase).toBe('new');
      await destroy(later, options);
      expect(await account.inventory()).toEqual(empty);
    });

    test('count while they can be recovered, and where only an earlier spec put them', async () => {
      const { options, spec, place, cluster, name, url } = await backedUp(harness);
      const bucket = url.slice(0, -name.length);
      await withCluster(resolveTarget(spec), options, (handle) =>
        handle.locked('test', {}, () => handle.context.cloud.objects(bucket).remove(name)),
      );
      expect(await listBackups(spec, options)).toEqual([]);
      expect(await failureOf(destroy(spec, options))).toMatchObject({ reason: 'backups-undecided' });

      const borrower = (backups?: object) => ({
        ...spec,
        metadata: { name: 'other' },
        spec: { ...spec.spec, backups },
      });
      await apply(borrower({ bucket }), options);
      await apply(borrower(), options);
      expect((await failureOf(destroy(borrower(), options))).message).toContain(`perhaps some in ${bucket}other-`);
      await destroy(borrower(), { ...options, backups: 'keep' });
      const file = `${keyFileWith('')}.exported`;
      expect(await exportBackupKey({ ...place, name: 'other' }, { ...options, file })).toMatchObject({ keys: 1 });
      expect((await status(spec, options)).id).toBe(cluster.id);
    });

    test('make no twin of a cluster whose machines live', async () => {
      const { account, options, spec, place, cluster, key, url, writesOf, planOf } = await backedUp(harness);
      const [keyFile, renamed] = [keyFileWith(key), { ...place, name: 'copy' }];
      const vouched = { keyFile, originalIsGone: true };
      await expect(planOf(renamed, url, vouched)).rejects.toThrow('this would be its twin');
      await harness.loseRecord(account, cluster);
      expect(
        await writesOf(async () => {
          expect((await failureOf(planOf(place, 'latest'))).hint).toContain(`--adopt ${cluster.id}`);
          await expect(planOf(renamed, url)).rejects.toThrow('is encrypted to a backup key');
        }),
      ).toEqual([]);

      await destroy(spec, { ...options, backups: 'keep' });
      const plan = await planOf(renamed, url, { keyFile });
      expect(plan.target.id).not.toBe(cluster.id);
      expect(plan.warnings.join()).toContain('gets a new id');
    });

    test('keep their key wherever destroy is killed, and a restore that is stopped can only go on', async () => {
      const bench = await backedUp(harness);
      const { account, options, spec, place, cluster, secrets, empty, dialling, planOf } = bench;
      const keeping = { backups: 'keep' as const, lockTimeoutMs: 120_000 };
      // It dies just after its first write to the secrets.
      const when = (call) => call.write && harness.touchesSecrets(call);
      await crash(bench, { write: { when, mode: 'after' } }, (given) => destroy(spec, { ...given, ...keeping }));
      await destroy(spec, { ...options, ...keeping });

      const stop = new AbortController();
      const onEvent = (event) => event.type === 'step' && event.phase === 'infrastructure' && stop.abort();
      const stopped = restore(place, { from: 'latest' }, { ...dialling, signal: stop.signal, onEvent });
      expect(await failureOf(stopped)).toMatchObject({ code: 'interrupted' });
      expect((await failureOf(apply(spec, dialling))).message).toContain('needs a restore');
      const read = withCluster(resolveTarget(spec), options, (handle) => handle.require().then(handle.secrets));
      expect(await read).toEqual(secrets);
      const plan = await planOf(place, 'latest');
      expect([plan.target.id, plan.changes[0].kind]).toEqual([cluster.id, 'etcd-data']);

      await destroy(spec, { ...options, backups: 'delete' });
      expect(await account.inventory()).toEqual(empty);
    });
  });
}
