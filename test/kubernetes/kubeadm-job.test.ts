// The job's dealings with the kubelet, the controller manager and the scheduler, with stand-ins for the programs that it calls.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';

const JOB = readFileSync('src/kubernetes/node/assets/remote/kubeadm-job.sh', 'utf8');

/** The port refuses that many requests before it answers. */
function wait(version: string, port: number, refusals: number): [number | null, string] {
  const script = `set -euo pipefail
    left=${refusals}
    kubeadm() { echo ${version}; }
    curl() { [[ $* != *:${port}/* ]] || ((left-- <= 0)); }
    sleep() { :; }
    ${/^await_components\(\) \{[^]*?^\}/m.exec(JOB)?.[0]}
    await_components`;
  const { status, stdout } = spawnSync('bash', ['-c', script], { encoding: 'utf8' });
  return [status, stdout];
}

it('fails a join whose component never runs, where kubeadm would not', () => {
  expect(wait('v1.31.14', 10_257, 1000)).toEqual([1, expect.stringMatching(/^kube-controller-manager is not/)]);
  expect(wait('v1.32.13', 10_259, 1000)).toEqual([1, expect.stringMatching(/^kube-scheduler is not/)]);
  expect(JOB).toMatch(/^kubeadm "\$VERB".*\nawait_components\n[^]*^touch \S+\/join$/m);
});

it('waits for a slow component, and leaves the wait to a newer kubeadm', () => {
  expect(wait('v1.32.13', 10_259, 30)).toEqual([0, '']);
  expect(wait('v1.33.4', 10_259, 1000)).toEqual([0, '']);
});

it.for([
  ['9d2c4b7e5f1a4c3b8e6d0a1f2b3c4d5e/containers', 'try-restart kubelet\n'],
  ['9d2c4b7e-5f1a-4c3b-8e6d-0a1f2b3c4d5e/volumes', 'try-restart kubelet\n'],
  ['9d2c4b7e-5f1a-4c3b-8e6d-0a1f2b3c4d5e/containers', ''],
])("restarts a joining kubelet only if it has started none of the API's containers: %s", ([made, restart]) => {
  const cwd = mkdtempSync(join(tmpdir(), 'keelson-pods-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  mkdirSync(join(cwd, 'pods', made), { recursive: true });
  const wake = /^wake_kubelet\(\) \{[^]*?^\}/m.exec(JOB)?.[0].replace('/var/lib/kubelet/', '');
  const script = `curl() { :; }; systemctl() { echo "$*"; }\n${wake}\nwake_kubelet`;
  expect(spawnSync('bash', ['-c', script], { cwd, encoding: 'utf8' })).toMatchObject({ status: 0, stdout: restart });
});
