// One small cluster on the AWS emulator, in which causes are staged and undone one after another.
import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { marked } from '../aws/harness.ts';
import { type AwsAccount, openAwsAccount } from '../support/aws/account.ts';
import { awsAdapter } from '../support/rig/aws.ts';
import { keyFragments } from '../support/rig/checks.ts';
import { clusterWith, machineType } from '../support/rig/day-two.ts';
import { type Booted, Rig } from '../support/rig/rig.ts';
import { LAB_CIDR } from '../support/rig/world.ts';

vi.setConfig({ testTimeout: 900_000, hookTimeout: 900_000 });
const cluster = clusterWith({
  kubernetes: { version: '1.34.3' },
  network: { cidr: LAB_CIDR, topology: 'public' },
  controlPlane: { count: 1, machineType },
  workers: [{ name: 'general', count: 1, machineType }],
});

let account: AwsAccount;
let rig: Rig;
const member = () => rig.machines('control-plane')[0];
const worker = () => rig.machines('worker')[0];
const shell = (machine: Booted, script: string, ...args: string[]) =>
  rig.lab.exec(machine, 'bash', '-ec', script, 'bash', ...args);
const keelson = (...args: string[]) => rig.spawn(args, cluster).finished;
const json = async (...args: string[]) => JSON.parse((await keelson(...args, '--json')).stdout);

/** Some causes take a while to show, and others to pass. */
async function expectCause(cause: object | null, ...flags: string[]) {
  let found;
  const look = async () => {
    const { code, stdout } = await keelson('doctor', '--json', ...flags);
    found = JSON.parse(stdout);
    if (process.env.RIG_VERBOSE)
      console.error(JSON.stringify(found.checks?.filter(({ result }) => result !== 'passed') ?? found));
    return { code, cause: found.cause };
  };
  await expect.poll(look, { timeout: 150_000, interval: 2000 }).toMatchObject({ code: cause ? 1 : 0, cause });
  return found;
}

/** The cause is undone however the test ends, so that the next one starts from a healthy cluster. */
async function stage(machine: Booted, harm: string, cure: string): Promise<void> {
  onTestFinished(async () => {
    await shell(machine, cure);
    await expectCause(null);
  });
  await shell(machine, harm);
}

const withoutPod = (name: string, beforeCure = ':'): Promise<void> =>
  stage(
    member(),
    `mv /etc/kubernetes/manifests/${name}.yaml /root/; while pidof -q ${name}; do sleep 1; done`,
    `${beforeCure}; mv /root/${name}.yaml /etc/kubernetes/manifests/; systemctl restart kubelet`,
  );

beforeAll(async () => {
  account = await openAwsAccount();
  rig = await Rig.start(awsAdapter(account));
  await rig.keelson(['apply', '--yes', '--timeout', '12m'], cluster);
});
afterAll(() => rig?.close().finally(() => account.close()));

it('says nothing of a healthy cluster, and leaves no way in', async () => {
  const { checks } = await expectCause(null);
  expect.soft(checks.map(({ result }) => result)).toEqual(Array(8).fill('passed'));
  expect
    .soft(await keelson('status', '--check'))
    .toMatchObject({ code: 0, stdout: expect.stringMatching(/^Healthy\n/) });
  expect.soft((await json('plan')).changes).toEqual([]);
  expect.soft((await keelson('certs', 'check', '--min-days', '30')).code).toBe(0);
  expect.soft((await keelson('certs', 'check', '--min-days', '400')).code).toBe(1);
});

it('names a closed security group, and leaves it closed', async () => {
  const { ec2 } = account.direct;
  const Filters = marked(await json('status'), 'control-plane');
  const [{ GroupId, IpPermissions }] = (await ec2.describeSecurityGroups({ Filters })).SecurityGroups;
  await ec2.revokeSecurityGroupIngress({ GroupId, IpPermissions });
  onTestFinished(async () => void (await rig.keelson(['apply', '--yes', '--only', 'repair'], cluster)));
  const start = account.calls.length;
  await expectCause({ check: 'network', code: 'firewall-changed', message: expect.stringContaining('control-plane') });
  expect(account.calls.slice(start).filter(({ write }) => write)).toEqual([]);
});

it('says what it can while another run holds the lease', async () => {
  const other = rig.spawn(['bastion', 'open', '--verbose'], cluster);
  await other.shows(/write ec2/);
  other.child.kill('SIGSTOP');
  const found = await json('doctor').finally(() => other.child.kill('SIGCONT'));
  expect.soft(found).toMatchObject({ cause: null, run: { command: 'bastion' } });
  expect
    .soft(found.checks.filter(({ result }) => result !== 'passed'))
    .toMatchObject([{ name: 'machines', result: 'incomplete' }]);
  // The rest go through this bastion.
  expect(await other.finished).toMatchObject({ code: 0 });
});

it('follows logs by address with no lease, and leaves no reader behind', async () => {
  const following = rig.spawn(['logs', member().privateIp, '--follow', '-n', '3'], cluster);
  onTestFinished(() => void following.child.kill('SIGKILL'));
  await Promise.all(
    ['boot', 'kubelet', 'etcd', 'kube-apiserver'].map((name) => following.shows(new RegExp(`^${name}: `, 'm'))),
  );
  expect.soft((await json('status')).run).toBeNull();
  await shell(member(), 'echo "a new line, password=correct-horse" >>/var/log/keelson.log');
  await following.shows('boot: a new line');
  following.child.kill('SIGINT');
  expect
    .soft(await following.finished)
    .toMatchObject({ code: 130, stdout: expect.not.stringContaining('correct-horse') });
  await expect.poll(() => shell(member(), 'pidof tail journalctl || true'), { timeout: 20_000 }).toBe('');
  expect((await json('logs', worker().publicIp, '-n', '1')).machine).toBe(worker().nodeName);
});

it("gathers a bundle without the cluster's keys", async () => {
  const fragments = await keyFragments(rig);
  const plant = 'cd /etc/kubernetes/pki; for key in ca.key sa.key; do cat $key; base64 $key; base64 -w20 $key; done';
  await shell(member(), `{ echo planted; ${plant}; } >>/var/log/keelson.log`);
  const file = join(rig.lab.folder, 'bundle.tar.gz');
  expect((await keelson('doctor', '--bundle', file)).code).toBe(0);
  expect.soft(statSync(file).mode & 0o777).toBe(0o600);
  const tar = (...args: string[]) => execFileSync('tar', [...args], { maxBuffer: 2 ** 28 }).toString();
  for (const name of [`${member().nodeName}/etcd.log`, `${worker().nodeName}/kubelet.log`, 'nodes.json'])
    expect.soft(tar('-tf', file)).toContain(name);
  const text = tar('-xOf', file);
  const encoded = (await shell(member(), 'base64 -w20 /etc/kubernetes/pki/sa.key')).split('\n').slice(3, -4);
  expect(text).toContain('planted');
  expect([...fragments, ...encoded].filter((secret) => text.includes(secret))).toEqual([]);
});

it('names a full disk', async () => {
  const resize = (size: string) => `mount -o remount,size=${size} /var/lib/etcd`;
  await stage(member(), resize('$(($(df --output=used /var/lib/etcd | tail -n 1) * 103 / 100))k'), resize('50%'));
  await expectCause({
    code: 'disk-full',
    machine: member().nodeName,
    message: expect.stringContaining('/var/lib/etcd'),
  });
});

it('names a stopped kubelet', async () => {
  await stage(worker(), 'systemctl stop kubelet', 'systemctl start kubelet');
  await expectCause({
    code: 'service-stopped',
    machine: worker().nodeName,
    message: expect.stringContaining('kubelet'),
  });
});

it('names a machine that does not answer', async () => {
  const rule = 'INPUT -p tcp --dport 22 -j REJECT';
  await stage(worker(), `iptables -I ${rule}`, `iptables -D ${rule}`);
  await expectCause({ code: 'machine-silent', machine: worker().nodeName });
});

it('names an expired certificate', async () => {
  const brief = {
    apiVersion: 'kubeadm.k8s.io/v1beta4',
    kind: 'ClusterConfiguration',
    encryptionAlgorithm: 'ECDSA-P256',
    certificateValidityPeriod: '1s',
  };
  const files = '/etc/kubernetes/pki/apiserver.{crt,key}';
  await stage(
    member(),
    `systemctl stop keelson-steward; cp -p ${files} /root/; echo '${JSON.stringify(brief)}' >/run/brief; kubeadm certs renew apiserver --config /run/brief`,
    'cp /root/apiserver.{crt,key} /etc/kubernetes/pki/; systemctl start keelson-steward',
  );
  await expectCause({
    code: 'certificate-expired',
    message: expect.stringContaining('apiserver'),
    remedy: expect.stringContaining('certs renew'),
  });
});

it('names a stopped scheduler', async () => {
  await withoutPod('kube-scheduler');
  await expectCause({ check: 'api', code: 'component-down', message: expect.stringContaining('kube-scheduler') });
});

it('names a crashing add-on', async () => {
  onTestFinished(async () => {
    await rig.mend('flannel');
    await rig.lab.kubectl(member(), '-n', 'kube-system', 'delete', 'pods', '-l', 'k8s-app=flannel', '--wait=false');
    await expectCause(null);
  });
  await rig.crash('flannel');
  await expectCause({ check: 'addons', code: 'addon-failing', message: expect.stringContaining('flannel') });
  expect((await keelson('status', '--check')).code).toBe(1);
});

it('names a stopped etcd, and not the API that it takes down', async () => {
  // A kubelet asks for a static pod's mirror before it starts the pod, and an API without etcd lets such calls hang.
  await withoutPod('etcd', 'pidof kube-apiserver | xargs -r kill -KILL');
  await expectCause({ check: 'etcd', code: 'etcd-down', machine: member().nodeName });
  expect((await keelson('status', '--check')).code).toBe(1);
});

it('names a stopped machine', async () => {
  await account.direct.ec2.stopInstances({ InstanceIds: [member().id] });
  await expectCause({ code: 'machine-stopped', message: expect.stringContaining('control-plane-0') }, '--read-only');
});
