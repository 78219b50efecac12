// A cluster that loses its record, is destroyed and comes back, and then comes back in another account. One story.
import { writeFileSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { awsHarness } from '../aws/harness.ts';
import { APPLY, SLOW } from '../recovery/story.ts';
import { type AwsAccount, openAwsAccount } from '../support/aws/account.ts';
import { awsAdapter } from '../support/rig/aws.ts';
import { eventually, expectReadyNodes } from '../support/rig/checks.ts';
import { clusterWith, machineType, tellAsStory } from '../support/rig/day-two.ts';
import { Rig } from '../support/rig/rig.ts';

const cluster = clusterWith({
  kubernetes: { version: '1.34.3' },
  zones: ['us-east-1a'],
  controlPlane: { count: 1, machineType },
  workers: [{ name: 'general', count: 1, machineType }],
  backups: { every: '1m', keep: { hourly: 1, daily: 1 } },
});
const BY_NAME = ['--name', 'shop', '--cloud', 'aws', '--region', 'us-east-1'];
const patiently = { timeout: 300_000, interval: 3000 };

let account: AwsAccount;
let rig: Rig;
let empty: unknown;
let folder: string;
let id: string;
/** The one from before any disaster. */
let kubeconfig: string;

const run = (...args: string[]) => rig.keelson(args, cluster);
const json = async (...args: string[]) => JSON.parse((await run(...args, '--json')).stdout);
const backups = async (): Promise<{ name: string; url: string; createdAt: string }[]> => json('backup', 'list');

async function open(): Promise<void> {
  account = await openAwsAccount();
  empty = await account.inventory();
  rig = await Rig.start(awsAdapter(account), { inside: true });
}
const close = () => rig?.close().finally(() => account.close());

/** Only the server's address is new. */
async function expectData(): Promise<void> {
  const old = kubeconfig.replace(/server: .*/, `server: ${(await json('status')).endpoint}`);
  const word = () => rig.kubectl(old, 'get', 'secret', 'orders', '-o', 'jsonpath={.data.word}');
  await expect.poll(word, eventually).toBe(btoa('precious'));
  await vi.waitFor(() => expectReadyNodes(rig, old, 2), eventually);
  expect((await json('plan')).changes).toEqual([]);
}

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'keelson-disaster-'));
  await open();
}, SLOW.timeout);
tellAsStory(() => rig);
afterAll(() => close()?.finally(() => rm(folder, { recursive: true })));

describe('a cluster with scheduled backups', SLOW, () => {
  let first: string;

  it('has its first when apply ends', async () => {
    await run(...APPLY);
    [{ name: first }] = await backups();
    ({ id } = await json('status'));
    kubeconfig = (await run('kubeconfig')).stdout;
    await rig.kubectl(kubeconfig, 'create', 'secret', 'generic', 'orders', '--from-literal=word=precious');
  });

  it('gets more with no Keelson running, and loses the older ones', async () => {
    const written = new Date().toISOString();
    await vi.waitFor(async () => {
      const listed = await backups();
      expect(listed[0].createdAt > written).toBe(true);
      expect(listed.map(({ name }) => name)).toEqual([expect.not.stringContaining(first)]);
    }, patiently);
  });

  it('is adopted once its record is lost, and is not initialised again', async () => {
    const [member] = rig.machines('control-plane');
    const joinedAt = () =>
      rig.lab.exec(member, 'stat', '-c', '%y', '/var/lib/keelson/join', '/etc/kubernetes/admin.conf');
    const [before, machines] = [await joinedAt(), rig.machines().map((each) => each.id)];
    await awsHarness.loseRecord(account, { name: 'shop', id });
    expect((await rig.spawn(APPLY, cluster).finished).stderr).toContain(`--adopt ${id}`);

    const other = {
      ...cluster,
      spec: { ...cluster.spec, network: { ...cluster.spec.network, serviceCidrs: ['10.200.0.0/16'] } },
    };
    expect((await rig.spawn([...APPLY, '--adopt', id], other).finished).stderr).toContain('serviceCidrs: it has 10.96');
    expect((await json('status')).phase).toBe('lost');

    expect((await run(...APPLY, '--adopt', id)).stderr).not.toMatch(/Running kubeadm|only rebuilds/);
    expect([await joinedAt(), rig.machines().map((each) => each.id)]).toEqual([before, machines]);
    await expectData();
  });

  it('is destroyed, and comes back from its latest backup with a run that follows a killed one', async () => {
    await run('backup', 'key', '-o', join(folder, 'key'));
    expect((await rig.spawn(['destroy', '--yes'], cluster).finished).stderr).toContain('--keep-backups');
    const command = /run: keelson (restore .*)/.exec((await run('destroy', '--yes', '--keep-backups')).stderr)![1];
    await rig.caughtUp();
    expect(rig.machines()).toEqual([]);

    const killed = rig.spawn([...command.split(' '), '--yes']);
    await killed.shows('Sending the snapshot');
    killed.child.kill('SIGKILL');
    await killed.finished;
    expect((await rig.spawn(APPLY, cluster).finished).stderr).toContain('needs a restore');
    await rig.keelson([...command.split(' '), '--yes']);
    expect((await json('status')).id).toBe(id);
    await expectData();
  });

  it('comes back in another account, with nothing left but a backup and its key', async () => {
    const [{ name, url }] = await backups();
    const { Body } = await account.direct.s3.getObject({ Bucket: new URL(url).host, Key: name });
    writeFileSync(join(folder, name), await Body!.transformToByteArray());
    await run('destroy', '--yes', '--delete-backups');
    expect(await account.inventory()).toEqual(empty);
    await close();
    await open();

    const restoring = ['restore', '--from', join(folder, name), '--key-file', join(folder, 'key'), '--yes', ...BY_NAME];
    expect((await rig.spawn(restoring).finished).stderr).toContain('--original-is-gone');
    expect(await account.inventory()).toEqual(empty);
    expect((await rig.keelson([...restoring, '--original-is-gone'])).stdout).toMatch(/no volumes[^]*new address/);
    expect((await json('status')).id).not.toBe(id);
    await expectData();
    expect(await backups()).not.toEqual([]);
    await run('destroy', '--yes', '--delete-backups');
    expect(await account.inventory()).toEqual(empty);
  });
});
