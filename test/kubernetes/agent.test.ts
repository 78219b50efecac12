// The parts of a node's script that the node lab cannot run: it has no disks and no package repository.
// Commands are replaced by shell functions, and the system's folders by a temporary one.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeEach, expect, it } from 'vitest';
import { AGENT_FUNCTIONS } from '../../src/kubernetes/boot/agent.ts';

let root: string;
const read = (path: string) => readFileSync(join(root, path), 'utf8');

beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), 'keelson-agent-'));
  for (const folder of ['etc/apt/sources.list.d', 'etc/apt/keyrings', 'var/lib/keelson', 'disks'])
    mkdirSync(join(root, folder), { recursive: true });
  return () => rmSync(root, { recursive: true });
});

function run(script: string) {
  const logged = ['apt-get', 'apt-mark', 'curl', 'chmod', 'mount', 'mkfs.ext4', 'systemctl', 'kubeadm', 'kubelet'];
  const stubs = logged.map((name) => `${name}() { echo "${name} $*" >>${root}/calls; }`).join('\n');
  const functions = AGENT_FUNCTIONS.replace(/(?<=[\s="<>])\/(etc|var|run)\//g, `${root}/$1/`);
  writeFileSync(join(root, 'calls'), '');
  const input = `set -euo pipefail\n${functions}\n${stubs}\nsleep() { SECONDS=$((SECONDS + 100)); }\n${script}`;
  const { status, stderr } = spawnSync('bash', ['-c', input], { cwd: root, encoding: 'utf8' });
  return { status, stderr, calls: read('calls').replaceAll(root, '') };
}

const DISKS = `STATE_DISK_DEVICES='disks/*' STATE_DIRS=$PWD/var/lib/etcd
echo -e 'disk \\npart /' >disks/root; echo 'part /' >disks/root1
lsblk() { cat "$3"; }; mountpoint() { false; }
`;
const BLANK = `blkid() { grep -q mkfs calls && echo keelson-state; }\n`;

it('formats the one spare disk, and keeps what the folder held', () => {
  const { status, calls } = run(
    `${DISKS}${BLANK}echo 'disk ' >disks/b; ln -s b disks/alias; mkdir var/lib/etcd; echo kept >var/lib/etcd/f; state_disk`,
  );
  expect(status).toBe(0);
  expect(calls.match(/mkfs.*/g)).toEqual(['mkfs.ext4 -q -L keelson-state /disks/b']);
  expect(calls).toContain('mount --bind /var/lib/keelson-state/etcd /var/lib/etcd');
  expect(read('var/lib/keelson-state/etcd/f')).toBe('kept\n');
  expect(read('etc/fstab').trim().split('\n')).toHaveLength(2);
});

it.each([
  ['no spare disk', BLANK, 'expected one state disk'],
  ['two spare disks', `${BLANK}echo 'disk ' | tee disks/b disks/c`, 'expected one state disk'],
  ['a disk with other data', `echo 'disk ' >disks/b; blkid() { echo photos; }`, 'holds other data'],
])('formats nothing when it finds %s', (_name, setup, message) => {
  expect(run(`${DISKS}${setup}\nstate_disk`)).toEqual({
    status: 1,
    stderr: expect.stringContaining(message),
    calls: '',
  });
});

const PACKAGES = `KUBERNETES_VERSION=1.34.3 PACKAGE_REPOSITORY=https://packages.example/deb\n`;

it('installs and holds the exact version where the image has another', () => {
  const { status, calls } = run(
    `${PACKAGES}command() { [ $2 != containerd ]; }; kubeadm() { echo v1.33.4; }; packages`,
  );
  expect(status).toBe(0);
  expect(calls).toMatch(
    /install .* ca-certificates containerd\n[^]*install .* kubeadm=1.34.3-\* kubelet=1.34.3-\* kubectl=1.34.3-\*\napt-mark hold/,
  );
  expect(read('etc/apt/sources.list.d/kubernetes.list')).toMatch(
    /^deb \[signed-by=\S+\] https:\/\/packages.example\/deb\/ \/\n$/,
  );
});

it('does not mark a stage whose downloads never work', () => {
  const { status, stderr } = run(`${PACKAGES}command() { true; }; curl() { false; }; once packages`);
  expect([status, stderr]).toEqual([1, expect.stringContaining('gave up on: curl')]);
  expect(() => read('var/lib/keelson/packages')).toThrow('ENOENT');
});

it("keeps an image's containerd settings if they name the cgroup driver", () => {
  run(
    `KUBERNETES_VERSION=1.34.3; kubeadm() { echo k8s/pause:9; }; printf 'mine = 1\\n  SystemdCgroup = false\\n' >a; echo 'disabled_plugins = ["cri"]' >b; containerd_config a; containerd_config b`,
  );
  expect(read('a')).toBe('mine = 1\n  SystemdCgroup = true\n');
  expect(read('b')).toMatch(/^version = 2\n[^]*sandbox_image = "k8s\/pause:9"\n[^]*options\]\nSystemdCgroup = true\n$/);
  expect(read('b.orig')).toContain('disabled_plugins');
});

it.each([
  ['no section', 'version = 2', '[plugins."io.containerd.grpc.v1.cri".registry]'],
  ['version 3', 'version = 3', '[plugins."io.containerd.cri.v1.images".registry]'],
  ['an empty path', "  [plugins.'io.containerd.cri.v1.images'.registry]\n  config_path = ''", "images'.registry]"],
])('points containerd at the mirrors, once, in a file with %s', (_name, text, section) => {
  writeFileSync(join(root, 'a'), `${text}\n[other]\nconfig_path = "kept"\n`);
  expect(run('use_mirrors a; use_mirrors a').status).toBe(0);
  expect(read('a')).toContain(`${section}\nconfig_path = "`);
  expect(
    read('a')
      .match(/config_path.*/g)
      ?.sort(),
  ).toEqual([expect.stringMatching(/certs\.d"$/), 'config_path = "kept"']);
});

it('never cleans a node that has joined', () => {
  expect(run('touch var/lib/keelson/{attempted,join}; clean')).toMatchObject({ status: 1, calls: '' });
});
