// The real CLI against moto, with every instance booted in the node lab. Each group's tests are one story, in order.
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { type AwsAccount, openAwsAccount } from '../support/aws/account.ts';
import { awsAdapter } from '../support/rig/aws.ts';
import {
  etcdctl,
  eventually,
  expectEtcdMembers,
  expectJoinedByIdentity,
  expectKubeadmRuns,
  expectNoLeak,
  expectPodRuns,
  expectReadyNodes,
  keyFragments,
} from '../support/rig/checks.ts';
import { clusterWith as clusterOf, machineType, tellAsStory } from '../support/rig/day-two.ts';
import { Rig, type RigOptions } from '../support/rig/rig.ts';
import { LAB_CIDR } from '../support/rig/world.ts';

const SLOW = { timeout: 900_000 };
const APPLY = ['apply', '--yes', '--timeout', '12m'];

const clusterWith = (spec: object) => clusterOf({ kubernetes: { version: '1.34.3' }, ...spec });

let account: AwsAccount;
let rig: Rig;
let before: unknown;
let kubeconfig: string;

function withRig(options: RigOptions): void {
  // The first start builds the lab's image.
  beforeAll(async () => {
    account = await openAwsAccount();
    before = await account.inventory();
    rig = await Rig.start(awsAdapter(account), options);
  }, SLOW.timeout);
  tellAsStory(() => rig);
  afterAll(() => rig?.close().finally(() => account.close()));
}

async function expectCleanDestroy(cluster: object): Promise<void> {
  const fragments = await keyFragments(rig);
  for (const command of [['status', '--json'], ['plan', '--json'], ['get']]) await rig.keelson(command, cluster);
  await rig.keelson(['destroy', '--yes'], cluster);
  expect(await account.inventory()).toEqual(before);
  expectNoLeak(rig, fragments);
}

describe('three control planes on a private network, reached from the internet', SLOW, () => {
  const taints = [{ key: 'team', value: 'shop', effect: 'PreferNoSchedule' }];
  const scripts = { preInstall: 'echo one >>/root/order', preJoin: '#!/bin/sh\necho "two $0" >>/root/order' };
  const spec = {
    kubernetes: { version: '1.34.3', kubelet: { maxPods: 77 } },
    controlPlane: { count: 3, machineType },
    workers: [{ name: 'general', count: 1, machineType, labels: { team: 'shop' }, taints, scripts }],
  };
  const cluster = clusterWith(spec);
  const changed = clusterWith({
    ...spec,
    api: { allowedCidrs: ['203.0.113.0/24'], extraNames: ['k8s.shop.example'] },
    network: { cidr: LAB_CIDR, kubeProxy: 'nftables' },
  });
  const nodes = () => [...rig.machines('control-plane'), ...rig.machines('worker')];
  withRig({});

  it('is finished by the next apply after a SIGKILL during the second join', async () => {
    const first = rig.spawn(APPLY, cluster);
    await first.shows(/kubeadm join[^]*kubeadm join/);
    await vi.waitFor(() => expectKubeadmRuns(rig), { ...eventually, interval: 100 });
    first.child.kill('SIGKILL');
    expect((await first.finished).stderr).toContain('through the bastion');
    const machines = nodes();

    const { stderr } = await rig.keelson(APPLY, cluster);
    expect(stderr).not.toContain('kubeadm init');
    kubeconfig = (await rig.keelson(['kubeconfig'], cluster)).stdout;
    await expectReadyNodes(rig, kubeconfig, 4);
    await expectJoinedByIdentity(rig, kubeconfig);
    await expectEtcdMembers(rig, kubeconfig, machines[0]);
    await rig.caughtUp();
    expect(
      rig
        .machines()
        .map(({ id }) => id)
        .sort(),
    ).toEqual(machines.map(({ id }) => id).sort());
  });

  it('runs a pod for the real kubectl', () => expectPodRuns(rig, kubeconfig, 'first'));

  it('makes no write on a second apply, and still checks the nodes', async () => {
    account.calls.length = 0;
    const { stdout } = await rig.keelson([...APPLY, '--json'], cluster);
    expect(JSON.parse(stdout)).toMatchObject({ changes: [], unchecked: [] });
    expect(account.calls.length).toBeGreaterThan(0);
    expect(account.calls.filter(({ write }) => write)).toEqual([]);
  });

  it('has set the worker up as the spec says', async () => {
    const [worker] = rig.machines('worker');
    const node = JSON.parse(await rig.kubectl(kubeconfig, 'get', 'node', worker.nodeName, '-o', 'json'));
    expect(node).toMatchObject({
      metadata: { labels: { team: 'shop' } },
      spec: { taints },
      status: { capacity: { pods: '77' } },
    });
    expect(await rig.lab.exec(worker, 'cat', '/root/order')).toBe('one\ntwo /etc/keelson/pre-join\n');
    // The rules are read, never tried: no test dials a metadata address.
    const rules = await rig.lab.exec(
      worker,
      'sh',
      '-c',
      'iptables -t mangle -S FORWARD; ip6tables -t mangle -S FORWARD',
    );
    for (const address of ['169.254.169.254/32', '100.100.100.200/32', 'fd00:ec2::254/128']) {
      expect(rules).toContain(`-d ${address} -p tcp -m tcp ! --dport 53 -j DROP`);
    }
  });

  it('encrypts Secrets at rest, and gives other groups no access', async () => {
    await rig.kubectl(kubeconfig, 'create', 'secret', 'generic', 'card', '--from-literal=number=plain-as-day');
    const stored = await etcdctl(
      rig,
      kubeconfig,
      rig.machines('control-plane')[0],
      'get',
      '/registry/secrets/default/card',
    );
    expect(stored).toContain('k8s:enc:secretbox:v1:');
    expect(stored).not.toContain('plain-as-day');
    const guest = await rig.keelson(['kubeconfig', '--user', 'guest', '--group', 'guests'], cluster);
    await expect(rig.kubectl(guest.stdout, 'get', 'secrets')).rejects.toThrow('User "guest" cannot list');
  });

  it('takes a lost member, a join that dies half way, a lost load balancer, a new name and a new proxy mode', async () => {
    const [lost, ...kept] = rig.machines('control-plane');
    const { ec2, elbv2 } = account.direct;
    const internal = (await elbv2.describeLoadBalancers({})).LoadBalancers?.find(({ Scheme }) => Scheme === 'internal');
    await ec2.terminateInstances({ InstanceIds: [lost.id] });
    await elbv2.deleteLoadBalancer({ LoadBalancerArn: internal?.LoadBalancerArn });
    await rig.caughtUp();

    const healing = rig.spawn(APPLY, changed);
    await healing.shows(/kubeadm join/);
    const fresh = rig.machines('control-plane').find((machine) => !kept.includes(machine))!;
    // kubeadm writes this manifest just after it has added the member.
    const cut =
      'until [ -e /etc/kubernetes/manifests/etcd.yaml ]; do sleep 0.05; done; systemctl kill -s KILL keelson-kubeadm';
    await rig.lab.exec(fresh, 'sh', '-c', cut);
    const { code, stderr } = await healing.finished;
    expect(code, stderr).toBe(0);
    for (const { privateIp } of [lost, fresh]) expect(stderr).toContain(`Removed the dead etcd member at ${privateIp}`);

    await expectReadyNodes(rig, kubeconfig, 4);
    await expectEtcdMembers(rig, kubeconfig, kept[0]);
    for (const member of rig.machines('control-plane')) {
      const url = 'https://k8s.shop.example:6443/livez';
      const curl = [
        'curl',
        '-sS',
        '--cacert',
        '/etc/kubernetes/pki/ca.crt',
        '--resolve',
        'k8s.shop.example:6443:127.0.0.1',
        url,
      ];
      expect(await rig.lab.exec(member, ...curl)).toBe('ok');
    }
    await expectPodRuns(rig, kubeconfig, 'second');
    expect(await rig.lab.exec(rig.machines('worker')[0], 'curl', '-sS', 'http://127.0.0.1:10249/proxyMode')).toBe(
      'nftables',
    );
  });

  it('refuses to initialise again when all three are lost, and is restored to what it held at the backup', async () => {
    const file = join(rig.lab.folder, 'shop.backup');
    await rig.keelson(['backup', '--unencrypted', '-o', file], changed);
    await rig.kubectl(kubeconfig, 'create', 'secret', 'generic', 'too-late');
    await account.direct.ec2.terminateInstances({ InstanceIds: rig.machines('control-plane').map(({ id }) => id) });
    await rig.caughtUp();

    account.calls.length = 0;
    const { code, stderr } = await rig.spawn(APPLY, changed).finished;
    expect(code).toBe(1);
    expect(stderr).toMatch(/shop needs a restore[^]*keelson restore/);
    expect(account.calls.filter(({ write }) => write)).toEqual([]);

    await rig.keelson(['restore', file, '--yes', '--timeout', '12m'], changed);
    const numbers = await rig.kubectl(
      kubeconfig,
      'get',
      'secrets',
      '-o',
      'jsonpath={range .items[*]}{.data.number};{end}',
    );
    expect(numbers).toBe(`${btoa('plain-as-day')};`);
    // A restore waits only for the control plane.
    await vi.waitFor(() => expectReadyNodes(rig, kubeconfig, 4), eventually);
    await expectEtcdMembers(rig, kubeconfig, rig.machines('control-plane')[0]);
    expect(JSON.parse((await rig.keelson(['plan', '--json'], changed)).stdout).changes).toEqual([]);
  });

  it('is destroyed without a trace, and has shown no key', () => expectCleanDestroy(cluster));
});

const count = Number(process.env.RIG_CONTROL_PLANES ?? 1);

describe(`${count} control plane(s) with an internal API, reached from inside the network`, SLOW, () => {
  const workers = [{ name: 'general', count: 1, machineType }];
  const spec = { api: { access: 'internal' }, controlPlane: { count, machineType }, workers };
  const cluster = clusterWith(spec);
  const scripts = { preInstall: 'echo token: $(cat /etc/keelson/applicant-token); echo no licence server; exit 1' };
  // A new name opens SSH. Without it, Keelson gives a worker four minutes before it opens a way in to look.
  const api = { ...spec.api, extraNames: ['k8s.shop.example'] };
  const broken = clusterWith({
    ...spec,
    api,
    workers: [...workers, { name: 'broken', count: 1, machineType, scripts }],
  });
  withRig({ inside: true });

  it('comes up in one apply, with no bastion', async () => {
    await rig.keelson(APPLY, cluster);
    kubeconfig = (await rig.keelson(['kubeconfig'], cluster)).stdout;
    await expectReadyNodes(rig, kubeconfig, count + 1);
    await expectPodRuns(rig, kubeconfig, 'first');
    expect(rig.history.filter(({ role }) => role === 'bastion')).toEqual([]);
  });

  it("reports a worker's failed boot with its log, without the join token", async () => {
    const { code, stderr } = await rig.spawn(APPLY, broken).finished;
    expect(code, stderr).toBe(1);
    expect(stderr).toMatch(
      /failed to boot[^]*token: \w{6}\.\[redacted\][^]*no licence server[^]*scripts\.preInstall failed/,
    );
  });

  it('is destroyed without a trace, and has shown no key', () => expectCleanDestroy(broken));
});
