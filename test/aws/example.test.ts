// examples/aws.yaml through the real command, on moto with none of the tests' strictness.
import { expect, onTestFinished, test } from 'vitest';
import { openAwsAccount } from '../support/aws/account.ts';
import { runCli } from '../support/cli.ts';
import { awsHarness } from './harness.ts';

test('the example is built, stays quiet, is repaired, and leaves nothing', async () => {
  const account = await openAwsAccount({ strict: false });
  onTestFinished(() => account.close());
  const keelson = async (...args: string[]) => {
    const { code, stdout, stderr } = await runCli([...args, '-f', 'examples/aws.yaml', '--json'], { env: account.env });
    expect(code, stderr).toBeOneOf([0, 2]);
    return { code, ...JSON.parse(stdout) };
  };
  const before = await account.inventory();
  await keelson('apply', '--yes');

  const status = await keelson('status');
  expect(status.pools.map(({ name, machines }) => [name, machines.length])).toEqual([
    ['control-plane', 3],
    ['general', 3],
    ['batch', 2],
  ]);
  expect(status.pools[0].machines.map(({ zone }) => zone)).toEqual(['us-east-1a', 'us-east-1b', 'us-east-1c']);
  expect(status.bastion.publicIp).toContain('.');

  account.calls.length = 0;
  expect((await keelson('apply', '--yes')).changes).toEqual([]);
  expect(account.calls.filter(({ write }) => write)).toEqual([]);

  const drifted = await awsHarness.drift(account, status);
  const pending = await keelson('plan', '--detailed-exitcode');
  expect(pending.code).toBe(2);
  expect(new Set(pending.changes.map(({ kind }) => kind))).toEqual(new Set(drifted));
  await keelson('apply', '--yes', '--expect', pending.digest);
  expect((await keelson('plan', '--detailed-exitcode')).code).toBe(0);

  await keelson('destroy', '--yes');
  expect(await account.inventory()).toEqual(before);
});
