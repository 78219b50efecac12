// Status, certificates, backup and restore on one control plane. test/long has the loss of machines.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { resolveTarget } from '../../src/cluster/context/target.ts';
import { withCluster } from '../../src/cluster/state/handle.ts';
import { writeNewFile } from '../../src/kubernetes/backup/write.ts';
import { NODE_AGENT } from '../../src/kubernetes/node/assets.ts';
import { issueCertificate } from '../../src/kubernetes/pki/x509.ts';
import { stewardProgram } from '../../src/kubernetes/steward/program.ts';
import { ENTRY } from '../../src/model/journal.ts';
import { APPLY, loseSecrets, SLOW, Story } from '../recovery/story.ts';
import { eventually, expectNoLeak, expectReadyNodes, keyFragments } from '../support/rig/checks.ts';

describe('a cluster with one control plane', SLOW, () => {
  const story = new Story(1, { inside: true });
  const { run, json } = story;
  const member = () => story.rig.machines('control-plane')[0];
  const worker = () => story.rig.machines('worker')[0];
  const shell = (machine, script: string, ...args: string[]) =>
    story.rig.lab.exec(machine, 'bash', '-ec', script, 'bash', ...args);
  const machinesOf = (status) => status.pools.flatMap(({ machines }) => machines);
  const tokens = () => story.kubectl('get', 'secrets', '-n', 'kube-system', '-o', 'jsonpath={.items[*].metadata.name}');
  const file = () => join(story.rig.lab.folder, 'shop.backup');
  const passphrase = () => ['--passphrase-file', story.rig.file('passphrase', 'correct horse\n')];
  const ended = expect.stringMatching(/1\.34.*2026-10/);
  const STEWARD = '/usr/local/lib/keelson-steward/steward.cjs';
  let revoked: string;

  const keyFile = () => join(story.rig.lab.folder, 'shop.key');
  const backups = () => json('backup', 'list');
  const inBucket = (work) =>
    withCluster(resolveTarget(story.cluster), { env: story.account.env }, async (cluster) =>
      work((await cluster.observe('view')).site.backups(), cluster),
    );

  /** Unpacks the newest backup with the real age and tar. */
  async function newestBackup() {
    const [[{ name }], cwd] = [await backups(), mkdtempSync(join(story.rig.lab.folder, 'backup-'))];
    await inBucket((store) => writeNewFile(join(cwd, name), store.read(name)));
    const tools = (script: string) =>
      execFileSync('bash', ['-euo', 'pipefail', '-c', script, 'bash', keyFile(), name], { cwd }).toString();
    const state = JSON.parse(tools('age -d -i "$1" "$2" | tar -xz; age -d -i "$1" cluster.json.age'));
    return { ...state, name, tools, snapshot: readFileSync(join(cwd, 'snapshot.db')) };
  }

  async function expireControlPlane() {
    const config = { apiVersion: 'kubeadm.k8s.io/v1beta4', kind: 'ClusterConfiguration' };
    const brief = JSON.stringify({ ...config, encryptionAlgorithm: 'ECDSA-P256', certificateValidityPeriod: '1s' });
    await shell(
      member(),
      'systemctl stop keelson-steward; echo "$1" >/run/brief; kubeadm certs renew all --config /run/brief',
      brief,
    );
    await expect.poll(async () => (await json('status')).unchecked.length, eventually).toBe(1);
  }

  it('shows its health, with no write', async () => {
    story.account.calls.length = 0;
    await expect.poll(async () => (await json('status')).etcd?.healthy, eventually).toBe(true);
    const status = await json('status');
    expect(status).toMatchObject({ kubernetes: { apiServerVersion: '1.34.3' }, warnings: [ended], unchecked: [] });
    expect(status.certificates.daysLeft).toBe(364);
    expect(machinesOf(status)).toMatchObject([0, 1].map(() => ({ ready: true, version: '1.34.3' })));
    const { certificates, unchecked } = await json('certs', 'check');
    expect(certificates.at(-1)).toMatchObject({
      machine: member().nodeName,
      name: 'earliest on record',
      daysLeft: 364,
    });
    expect(unchecked).toEqual([expect.stringContaining('--via auto')]);
    expect(story.account.calls.filter(({ write }) => write)).toEqual([]);
  });

  it('has the flags, the modes and the audit log that the CIS benchmark scores', async () => {
    const manifest = (name: string) => shell(member(), `cat /etc/kubernetes/manifests/kube-${name}.yaml`);
    for (const name of ['apiserver', 'controller-manager', 'scheduler']) {
      expect(await manifest(name)).toContain('--profiling=false');
    }
    expect((await manifest('apiserver')).match(/--(audit-log-max|service-account-extend).*/g)).toEqual([
      '--audit-log-maxage=30',
      '--audit-log-maxbackup=10',
      '--audit-log-maxsize=100',
      '--service-account-extend-token-expiration=false',
    ]);
    expect(await shell(member(), 'stat -c "%a %U:%G" /var/lib/etcd')).toBe('700 etcd:etcd\n');
    const files =
      '/var/lib/kubelet/config.yaml $(systemctl show kubelet -P FragmentPath -P DropInPaths | grep -o "[^ ]*/kubelet.service[^ ]*")';
    for (const machine of [member(), worker()])
      expect(await shell(machine, `stat -c %a ${files} | sort -u`)).toBe('600\n');

    await story.kubectl('create', 'secret', 'generic', 'audited', '--from-literal=word=hush');
    const lines = () => shell(member(), 'grep audited /var/log/kubernetes/audit.log || true');
    await expect.poll(lines, eventually).toContain('"level":"Metadata"');
    expect(await story.kubectl('get', 'pods', '-n', 'kube-system', '-l', 'k8s-app=network-policy')).toMatch(
      /(Running[^]*){2}/,
    );
  });

  it("gets this release's node agent and steward in place of earlier ones, with no restart of Kubernetes", async () => {
    const agent = () => shell(member(), 'cat /usr/local/sbin/keelson-node');
    const pids = (unit: string) => shell(member(), `systemctl show -P MainPID ${unit}`);
    expect(await agent()).toBe(NODE_AGENT);
    await shell(member(), 'echo "# earlier" >>/usr/local/sbin/keelson-node; echo // earlier >>"$1"', STEWARD);
    await withCluster(resolveTarget(story.cluster), { env: story.account.env }, (cluster) =>
      cluster.locked('test', {}, ({ record }) => {
        const { journal } = record.body;
        return record.update(
          {},
          { journal: journal.with(journal.clear([ENTRY.nodeAgent, ENTRY.steward, ENTRY.stewardOn])) },
        );
      }),
    );
    const [kubelet, tend, steward] = await Promise.all(['kubelet', 'keelson-tend', 'keelson-steward'].map(pids));
    expect(await json(...APPLY)).toMatchObject({
      changes: ['steward', 'node-agent'].map((kind) => ({ kind, disruptive: false })),
      nodes: 'ready',
    });
    expect([await agent(), await pids('kubelet')]).toEqual([NODE_AGENT, kubelet]);
    expect(await pids('keelson-tend')).not.toBeOneOf([tend, '0\n']);
    expect(await pids('keelson-steward')).not.toBeOneOf([steward, '0\n']);
    expect(await shell(member(), 'sha256sum "$1"', STEWARD)).toContain(stewardProgram('aws').sha256);
  });

  it("gets scheduled backups, which the real age, tar and etcd's tool open", async () => {
    await story.kubectl('create', 'configmap', 'scheduled');
    story.cluster.spec.backups = { keep: { hourly: 0, daily: 0 } };
    expect((await json(...APPLY)).changes.filter(({ disruptive }) => disruptive)).toEqual([]);
    await run('backup', 'key', '-o', keyFile());
    const { name, tools, snapshot, record } = await newestBackup();
    expect(snapshot.includes('/registry/configmaps/default/scheduled')).toBe(true);
    // It checks the snapshot's closing hash.
    tools('"$XDG_CACHE_HOME/node-lab/bin/etcdctl" snapshot restore snapshot.db --data-dir data 2>&1');
    expect(await json('status')).toMatchObject({ id: record.head.id, backups: { last: { name } }, warnings: [ended] });
    story.account.calls.length = 0;
    expect((await json(...APPLY)).changes).toEqual([]);
    expect(story.account.calls.filter(({ write }) => write)).toEqual([]);
  });

  it('gives the steward a changed record with no SSH', async () => {
    const orders = () => shell(member(), 'stat -c "%a %G %y" /etc/keelson/backups.json');
    const before = await orders();
    story.cluster.spec.workers[0].repair = { after: '2h' };
    await run(...APPLY);
    expect([await orders(), before]).toEqual([before, expect.stringMatching(/^640 keelson-steward /)]);
    for (const { name } of await backups())
      await inBucket((store, cluster) => cluster.locked('test', {}, () => store.remove(name)));
    await shell(member(), 'systemctl restart keelson-steward');
    await expect.poll(backups, eventually).not.toEqual([]);
    expect((await newestBackup()).record.body.document.spec.workers[0].repair).toEqual({ after: '2h' });
  });

  it('is backed up, and then takes a new join token with the same machines', async () => {
    await story.kubectl('create', 'secret', 'generic', 'before', '--from-literal=word=kept');
    expect(await json('backup', '-o', file(), ...passphrase())).toMatchObject({ file: file(), encrypted: true });
    await story.kubectl('create', 'secret', 'generic', 'after');

    revoked = /"(\w{6})\.\w{16}"/.exec(worker().text)![1];
    expect(await tokens()).toContain(revoked);
    const [token] = (await newestBackup()).secrets.bootstrapTokens;
    const { tokenId } = await json('certs', 'rotate-token');
    expect(await tokens()).toContain(tokenId);
    expect(await tokens()).not.toContain(revoked);
    expect(story.rig.history).toHaveLength(2);
    // The new secrets bring a new backup, which takes the place of the last.
    await vi.waitFor(async () => {
      expect(await backups()).toHaveLength(1);
      expect((await newestBackup()).secrets.bootstrapTokens).toEqual([expect.not.stringContaining(token)]);
    }, eventually);
  });

  it('has its certificates renewed by apply after they have expired, with the API down', async () => {
    const [certificate, key] = await Promise.all(
      ['crt', 'key'].map((part) => shell(member(), `cat /etc/kubernetes/pki/ca.${part}`)),
    );
    for (const machine of [member(), worker()]) {
      const subject = { name: `system:node:${machine.nodeName}`, organisations: ['system:nodes'] };
      const expired = await issueCertificate({ certificate, key }, subject, new Date(), -60_000);
      const install = 'echo "$1" >/var/lib/kubelet/pki/kubelet-client-current.pem; systemctl restart kubelet';
      await shell(machine, install, expired.certificate + expired.key);
    }
    await expireControlPlane();

    const { certificates } = await json('certs', 'check', '--via', 'auto');
    const expired = certificates.filter(({ daysLeft }) => daysLeft < 0);
    expect(expired.map(({ machine, name }) => `${machine} ${name}`)).toEqual(
      expect.arrayContaining([
        `${worker().nodeName} kubelet-client`,
        ...['apiserver', 'etcd/peer', 'scheduler.conf'].map((name) => `${member().nodeName} ${name}`),
      ]),
    );
    const warnings = [expect.stringMatching(/A certificate on i-\w+ expired on \d{4}-/), ended];
    expect(await json('status')).toMatchObject({ etcd: null, warnings });

    const containers = () => shell(member(), 'pidof kube-apiserver kube-scheduler kube-controller-manager || true');
    const before = (await containers()).trim().split(' ');
    expect((await json(...APPLY)).changes).toMatchObject([{ kind: 'certificates' }]);
    expect(
      (await containers())
        .trim()
        .split(' ')
        .filter((pid) => before.includes(pid)),
    ).toEqual([]);
    const renewed = (await json('certs', 'check', '--via', 'auto')).certificates;
    expect(renewed.filter(({ daysLeft }) => daysLeft < 360)).toEqual([]);
    expect(renewed).toHaveLength(certificates.length);
    // A Node looks Ready for a while after its kubelet has gone, so its next heartbeat is the proof.
    const beat = () =>
      story.kubectl('get', 'lease', worker().nodeName, '-n', 'kube-node-lease', '-o', 'jsonpath={.spec.renewTime}');
    await expect.poll(beat, eventually).not.toBe(await beat());
  });

  it('has them renewed by the steward too, with the API down', async () => {
    await expireControlPlane();
    await shell(member(), 'systemctl start keelson-steward');
    const actions = async () => (await json('status')).steward?.actions.map(({ message }) => message) ?? [];
    await expect.poll(actions, eventually).toContain(`Renewed the certificates of ${member().nodeName}`);
  });

  it('is restored to the backup, at a higher revision and without the revoked token', async () => {
    const revision = async () =>
      Number(JSON.parse(await story.kubectl('get', '--raw', '/api/v1/namespaces')).metadata.resourceVersion);
    const before = await revision();
    const [earlier] = await backups();
    await run('restore', file(), '--yes', ...passphrase());
    expect(await story.kubectl('get', 'secrets', '-o', 'name')).toBe('secret/audited\nsecret/before\n');
    expect(await story.kubectl('get', 'secret', 'before', '-o', 'jsonpath={.data.word}')).toBe(btoa('kept'));
    expect(await revision()).toBeGreaterThan(before + 1e8);
    expect(await tokens()).not.toContain(revoked);
    await vi.waitFor(() => expectReadyNodes(story.rig, story.kubeconfig, 2), eventually);
    expect((await json('plan')).changes).toEqual([]);
    // Backups go on, and spare the one from before the restore.
    expect(await backups()).toContainEqual(earlier);
    expect((await newestBackup()).name).not.toBe(earlier.name);
    // The restore has noted the worker as one that no key admits again.
    const { data } = JSON.parse(
      await story.kubectl('-n', 'kube-system', 'get', 'configmap/keelson-admissions', '-o', 'json'),
    );
    expect(data[worker().nodeName]).toMatch(/^general \w+ - /);
  });

  it('shows its machines without its secrets, and has shown no key', async () => {
    await loseSecrets(story.account);
    const status = await json('status');
    expect(status.unchecked).toEqual([expect.stringContaining('The secrets of cluster shop are missing')]);
    expect(machinesOf(status)).toMatchObject([0, 1].map(() => ({ state: 'running', ready: null })));
    expectNoLeak(story.rig, await keyFragments(story.rig));
  });
});
