// `keelson ssh` and `bastion` with the real ssh, through a real sshd on the bastion. Kubernetes is not needed for it.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { awsSpec } from '../aws/harness.ts';
import { type AwsAccount, openAwsAccount } from '../support/aws/account.ts';
import { awsAdapter } from '../support/rig/aws.ts';
import { eventually } from '../support/rig/checks.ts';
import { Rig } from '../support/rig/rig.ts';
import { LAB_CIDR } from '../support/rig/world.ts';

const SLOW = { timeout: 600_000 };
const cluster = awsSpec('shop', { network: { cidr: LAB_CIDR } });
let account: AwsAccount;
let rig: Rig;

beforeAll(async () => {
  account = await openAwsAccount();
  rig = await Rig.start(awsAdapter(account));
  await rig.keelson(['apply', '--yes', '--only', 'infrastructure'], cluster);
  await rig.caughtUp();
  for (const machine of rig.machines()) await rig.lab.exec(machine, 'cloud-init', 'status', '--wait');
}, SLOW.timeout);
afterAll(() => rig?.close().finally(() => account.close()));

const ssh = (machine: string, ...command: string[]) =>
  rig.spawn(['ssh', '-f', rig.file('cluster.yaml', JSON.stringify(cluster)), machine, '--', ...command]).finished;

describe('access to private machines', SLOW, () => {
  it('opens a bastion, and runs a command on a worker by its pool', async () => {
    const { code, stdout, stderr } = await ssh('general', 'echo "$(hostname) $SSH_CLIENT"');
    expect(code, stderr).toBe(0);
    const [[worker], [bastion]] = [rig.machines('worker'), rig.machines('bastion')];
    expect(stdout.split(' ').slice(0, 2)).toEqual([worker.hostname, bastion.privateIp]);
  });

  it("uses the open bastion for a machine named by its id, and passes on the command's exit code", async () => {
    account.calls.length = 0;
    expect((await ssh(rig.machines('control-plane')[0].id, 'sudo', 'sh', '-c', '"exit 7"')).code).toBe(7);
    expect(account.calls.filter(({ write }) => write)).toEqual([]);
    expect(await ssh('absent')).toMatchObject({ code: 3, stderr: expect.stringContaining('general') });
  });

  it('refuses a machine that shows another host key', async () => {
    const [worker] = rig.machines('worker');
    const rekey = 'rm /etc/ssh/ssh_host_* && ssh-keygen -A && systemctl restart ssh';
    await rig.lab.exec(worker, 'sh', '-c', rekey);
    expect(await ssh('general', 'true')).toMatchObject({
      code: 255,
      stderr: expect.stringContaining('Host key verification failed'),
    });
  });

  it('makes a key for a person who gives none, and the bastion shuts itself down on time', async () => {
    const { stdout, stderr } = await rig.keelson(['bastion', 'open', '--ttl', '20s', '--json'], cluster);
    const key = join(process.env.HOME, '.local/state/keelson/ssh/id_ed25519');
    expect([stderr.includes(key), existsSync(key)]).toEqual([true, true]);
    const { id, expiresAt } = JSON.parse(stdout);
    await rig.caughtUp();
    const bastion = rig.machines('bastion').find((machine) => machine.id === id);
    const isUp = () =>
      rig.lab.exec(bastion, 'true').then(
        () => true,
        () => false,
      );
    await expect.poll(isUp, eventually).toBe(false);
    expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(expiresAt));
  });
});
