// Every key of a three-member cluster is replaced, under load and with a kill in each stage. One story, in order.
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { resolveTarget } from '../../src/cluster/context/target.ts';
import { withCluster } from '../../src/cluster/state/handle.ts';
import { clientKeys, hostKeys } from '../../src/kubernetes/pki/ssh-keys.ts';
import type { Secrets } from '../../src/model/secrets.ts';
import { APPLY, SLOW, Story } from '../recovery/story.ts';
import { etcdctl, eventually, expectEtcdMembers, expectPodRuns, expectReadyNodes } from '../support/rig/checks.ts';
import { workload } from '../support/rig/day-two.ts';
import type { Booted } from '../support/rig/rig.ts';
import { startWriter } from '../support/rig/writer.ts';

const ROTATE = ['certs', 'rotate'];
const TOKEN_SECRET = JSON.stringify({
  apiVersion: 'v1',
  kind: 'Secret',
  type: 'kubernetes.io/service-account-token',
  metadata: { name: 'robot', annotations: { 'kubernetes.io/service-account.name': 'default' } },
});
const words = (error: Error & { stdout?: string }) => `${error.message}${error.stdout}`;

/** All that someone could have taken along. */
interface Credentials {
  secrets: Secrets;
  kubeconfig: string;
  token: string;
}

describe('a cluster with three members', SLOW, () => {
  const story = new Story(3, { inside: true });
  Object.assign(story.cluster.spec, { bastion: { persistent: true }, ssh: { allowedCidrs: ['0.0.0.0/0'] } });
  const members = () => story.rig.machines('control-plane');
  const backup = () => join(story.rig.lab.folder, 'shop.backup');
  let old: Credentials;
  let stopWriter: () => Promise<{ longestGapMs: number }>;

  const storedSecrets = () =>
    withCluster(resolveTarget(story.cluster), { env: story.account.env }, (cluster) => cluster.secrets());
  const newKubeconfig = async () => (story.kubeconfig = (await story.run('kubeconfig')).stdout);
  const stage = async () => (await story.json('status')).rotation?.stage ?? null;
  const configMap = (namespace: string, name: string, key: string) =>
    story.kubectl('-n', namespace, 'get', 'configmap', name, '-o', `go-template={{index .data "${key}"}}`);

  async function credentials(): Promise<Credentials> {
    const token = await story.kubectl('create', 'token', 'default', '--duration=3h');
    return { secrets: await storedSecrets(), kubeconfig: story.kubeconfig, token };
  }

  async function killed(step: string, at: RegExp, expected: string, ...flags: string[]): Promise<void> {
    const run = story.start(...ROTATE, step, ...flags);
    await run.shows(at);
    run.child.kill('SIGKILL');
    expect((await run.finished).signal).toBe('SIGKILL');
    expect(await stage()).toBe(expected);
  }

  /** What each API server and each SSH server says to them. */
  async function answersTo({ secrets, kubeconfig, token }: Credentials) {
    const { rig } = story;
    const whoami = (member: Booted, config: string, ...flags: string[]) =>
      rig
        .kubectl(
          config,
          '-s',
          `https://${member.privateIp}:6443`,
          '--insecure-skip-tls-verify',
          ...flags,
          'get',
          '--raw',
          '/api',
        )
        .then(() => 'accepted', words)
        .then((text) => (/You must be logged in/.test(text) ? 'refused' : text));
    const key = rig.file('ssh-key', clientKeys(secrets)[0].privateKey);
    chmodSync(key, 0o600);
    const options = ['BatchMode=yes', 'IdentitiesOnly=yes', 'StrictHostKeyChecking=no', 'UserKnownHostsFile=/dev/null'];
    const login = ({ privateIp }: Booted) =>
      rig.lab
        .netExec('ssh', '-F/dev/null', '-i', key, ...options.map((each) => `-o${each}`), `keelson@${privateIp}`, 'true')
        .then(() => 'accepted', words)
        // A bastion lets the key in, and then has no shell for it.
        .then((text) => (/not available/.test(text) ? 'accepted' : /Permission denied/.test(text) ? 'refused' : text));
    const answers = { certificate: new Set<string>(), token: new Set<string>(), ssh: new Set<string>() };
    for (const member of members()) {
      answers.certificate.add(await whoami(member, kubeconfig));
      answers.token.add(await whoami(member, '', '--token', token.trim()));
    }
    for (const machine of rig.machines()) answers.ssh.add(await login(machine));
    return Object.fromEntries(Object.entries(answers).map(([name, all]) => [name, [...all].join(', ')]));
  }
  const all = (answer: string) => ({ certificate: answer, token: answer, ssh: answer });

  /** The cluster works, and holds the keys that are in its secrets and no others. */
  async function expectOneSetOfKeys(name: string): Promise<void> {
    const { rig, kubeconfig } = story;
    const secrets = await storedSecrets();
    const { authorities, encryptionKeys, serviceAccountKeys, bootstrapTokens, sshClientSeeds, hostKeySeeds } = secrets;
    const lists = [...Object.values(authorities), encryptionKeys, serviceAccountKeys, bootstrapTokens, sshClientSeeds];
    expect.soft([...lists, hostKeySeeds].map(({ length }) => length)).toEqual(Array(8).fill(1));
    expect.soft(await stage()).toBeNull();

    const [{ certificate }] = authorities.cluster;
    await expect.poll(() => configMap('default', 'kube-root-ca.crt', 'ca.crt'), eventually).toBe(certificate);
    expect.soft(await configMap('kube-public', 'cluster-info', 'kubeconfig')).toContain(`data: ${btoa(certificate)}\n`);
    const extensions = (key: string) => configMap('kube-system', 'extension-apiserver-authentication', key);
    expect.soft(await extensions('client-ca-file')).toBe(certificate);
    expect.soft(await extensions('requestheader-client-ca-file')).toBe(authorities.frontProxy[0].certificate);
    const pki = (machine: Booted, file: string) => rig.lab.exec(machine, 'cat', `/etc/kubernetes/pki/${file}`);
    const [worker] = rig.machines('worker');
    expect.soft(await pki(worker, 'ca.crt')).toBe(certificate);
    const [hostKey] = hostKeys(secrets, 'worker/general');
    expect.soft(await rig.lab.netExec('ssh-keyscan', worker.privateIp)).toContain(hostKey.publicKey);
    for (const member of members()) {
      expect.soft(await pki(member, 'etcd/ca.crt')).toBe(authorities.etcd[0].certificate);
      expect
        .soft((await pki(member, 'encryption.json')).match(/"name":"[^"]+"/g))
        .toEqual([`"name":"${encryptionKeys[0].name}"`]);
    }

    const stored = await etcdctl(rig, kubeconfig, members()[0], 'get', '/registry/secrets/', '--prefix');
    const marks = stored.match(/k8s:enc:secretbox:v1:[^:]+/g);
    expect.soft([...new Set(marks)]).toEqual([`k8s:enc:secretbox:v1:${encryptionKeys[0].name}`]);
    expect.soft(await story.kubectl('get', 'secret', 'a', '-o', 'jsonpath={.data.word}')).toBe(btoa('first'));
    await vi.waitFor(() => expectReadyNodes(rig, kubeconfig, 4), eventually);
    await expectEtcdMembers(rig, kubeconfig, members()[0]);
    await expectPodRuns(rig, kubeconfig, name);
    await story.kubectl('delete', 'pod', name);
    expect.soft((await story.json('plan')).changes).toEqual([]);
    // The steward signs in with the CA that its machine has.
    await expect
      .poll(async () => (await story.json('status')).warnings.filter((each) => /steward/.test(each)), eventually)
      .toEqual([]);
  }

  it('has a workload, Secrets and a backup', async () => {
    const { rig } = story;
    await story.kubectl('apply', '-f', rig.file('web.json', workload(2, 1)));
    await story.kubectl('create', 'secret', 'generic', 'a', '--from-literal=word=first');
    await story.kubectl('apply', '-f', rig.file('robot.json', TOKEN_SECRET));
    await story.kubectl('rollout', 'status', 'deployment/web', '--timeout=300s');
    await story.run('backup', 'key', '-o', join(rig.lab.folder, 'shop.key'));
    await story.run('backup', '--unencrypted', '-o', backup());
    old = await credentials();
    expect.soft(await answersTo(old)).toEqual(all('accepted'));
  });

  it('starts a rotation through two kills, and the old kubeconfig goes on writing', async () => {
    stopWriter = await startWriter(story.rig, story.kubeconfig, 'start');
    await killed('start', /Restarting control-plane-1/, 'trusting');
    await newKubeconfig();
    expect.soft(await story.kubectl('get', '--raw', '/readyz')).toBe('ok');
    await killed('start', /Stage switching[^]*Restarting control-plane-1/, 'switching', '--via', 'bastion');
    const { rotation } = await story.json(...ROTATE, 'start');
    expect.soft(rotation.stage).toBe('started');
    expect
      .soft((await story.run('status')).stdout)
      .toMatch(/Rotation +started \(ca, service-account, encryption, ssh, backup\)/);
    expect.soft((await story.json('plan')).changes).toEqual([]);
    await stopWriter();
  });

  it('refuses to finish, and names what depends on the old keys', async () => {
    stopWriter = await startWriter(story.rig, await newKubeconfig(), 'finish');
    const { code, stderr } = await story.start(...ROTATE, 'finish').finished;
    expect.soft(code).not.toBe(0);
    const named = [...stderr.matchAll(/^ +(pod|Secret) ([\w-]+\/[a-z]+)/gm)].map(([, kind, name]) => `${kind} ${name}`);
    expect.soft(named, stderr).toEqual(['pod default/web', 'pod default/web', 'Secret default/robot']);
    expect.soft(await stage()).toBe('started');

    await story.kubectl('rollout', 'restart', 'deployment/web');
    await story.kubectl('delete', 'secret', 'robot');
    await story.kubectl('rollout', 'status', 'deployment/web', '--timeout=300s');
  });

  it('is repaired half way, when its members still serve under the CA that no longer signs', async () => {
    await killed('finish', /Stage reissuing[^]*Restarting control-plane-0/, 'reissuing');
    const [lost] = members().filter(({ text }) =>
      text.includes(hostKeys(old.secrets, 'control-plane/control-plane-0')[0].publicKey),
    );
    await story.terminate([lost, ...story.rig.machines('worker')]);
    expect
      .soft((await story.start(...ROTATE, 'finish').finished).stderr)
      .toContain('lacks a member in control-plane-0');
    await story.run(...APPLY);
    await expectReadyNodes(story.rig, story.kubeconfig, 4);
  });

  it('finishes through another kill, with no acknowledged write lost', async () => {
    await killed('finish', /Stage retiring[^]*Restarting control-plane-1/, 'retiring');
    expect.soft((await story.start(...ROTATE, 'cancel').finished).stderr).toContain('the old keys are gone');
    await story.run(...ROTATE, 'finish');
    await stopWriter();
    await expectOneSetOfKeys('rotated');
    expect.soft(await answersTo(old)).toEqual(all('refused'));
    expect.soft(await answersTo(await credentials())).toEqual(all('accepted'));
    const history = etcdctl(story.rig, story.kubeconfig, members()[0], 'get', '/registry/secrets/default/a', '--rev=2');
    await expect.soft(history).rejects.toThrow('compacted');
  });

  it('keeps its keys when the older backup is restored', async () => {
    const before = await storedSecrets();
    await story.kubectl('delete', 'secret', 'a');
    story.rig.controller.vigilant = true;
    await story.run('restore', backup(), '--yes');
    await expectOneSetOfKeys('restored');
    story.rig.controller.vigilant = false;
    expect.soft(await storedSecrets()).toEqual(before);
    expect.soft(await answersTo(old)).toEqual(all('refused'));
    const token = atob(await story.kubectl('get', 'secret', 'robot', '-o', 'jsonpath={.data.token}'));
    expect.soft(await answersTo({ ...(await credentials()), token })).toEqual(all('accepted'));
  });

  it('works as before once a rotation is cancelled, through a kill in each stage', async () => {
    const kept = await credentials();
    stopWriter = await startWriter(story.rig, story.kubeconfig, 'cancel');
    await killed('start', /Stage switching[^]*Restarting control-plane-1/, 'switching');
    const added = { secrets: await storedSecrets(), kubeconfig: (await story.run('kubeconfig')).stdout };
    await story.kubectl('create', 'secret', 'generic', 'b', '--from-literal=word=meanwhile');
    await killed('cancel', /Restarting control-plane-0/, 'reverting');
    await killed('cancel', /Stage discarding[^]*Restarting control-plane-1/, 'discarding');
    await story.run(...ROTATE, 'cancel');
    await stopWriter();
    await expectOneSetOfKeys('cancelled');
    expect.soft(await story.kubectl('get', 'secret', 'b', '-o', 'jsonpath={.data.word}')).toBe(btoa('meanwhile'));
    expect.soft(await answersTo(kept)).toEqual(all('accepted'));
    expect.soft(await answersTo({ ...kept, ...added })).toEqual({ ...all('refused'), token: 'accepted' });
  });
});
