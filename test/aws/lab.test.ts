import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { openAwsAccount, UBUNTU_IMAGE } from '../support/aws/account.ts';
import { awsClients } from '../support/aws/clients.ts';

const MACHINE = { ImageId: UBUNTU_IMAGE, InstanceType: 't3.small', MinCount: 1, MaxCount: 1 } as const;

async function open(options?: { strict: boolean }) {
  const account = await openAwsAccount(options);
  onTestFinished(() => account.close());
  return { account, ...awsClients(account.env.AWS_ENDPOINT_URL) };
}

/** The error's code on the wire, or `ok`. */
const outcome = (call: Promise<unknown>) =>
  call.then(
    () => 'ok',
    (error) => error.Error?.Code ?? error.Code ?? error.code ?? error.name,
  );

describe('accounts', () => {
  test('are independent, and log only what comes through the front', async () => {
    const [a, b] = await Promise.all([open(), open()]);
    const before = await b.account.inventory();
    const { Vpc } = await a.ec2.createVpc({ CidrBlock: '10.0.0.0/16' });
    await a.account.direct.ssm.putParameter({ Name: '/p', Value: 'v', Type: 'String' });
    await a.account.direct.iam.createInstanceProfile({ InstanceProfileName: 'p' });
    await a.account.direct.route53.createHostedZone({ Name: 'example.test', CallerReference: 'a' });
    const after = await a.account.inventory();
    expect(after.vpcs).toHaveProperty([Vpc.VpcId]);
    expect(Object.keys(after.ssm_parameters)).toEqual(['/p']);
    expect(Object.keys(after.route53_zones)).toHaveLength(1);
    expect(await b.account.inventory()).toEqual(before);
    expect((await b.sts.getCallerIdentity({})).Account).toBe(b.account.id);
    expect(a.account.calls).toEqual([
      { service: 'ec2', action: 'CreateVpc', write: true, status: 200, request: 'CidrBlock=10.0.0.0/16' },
    ]);
  });

  test('log requests with base64 and gzip undone at any depth', async () => {
    const { account, ec2 } = await open();
    const inner = Buffer.from('a very secret value').toString('base64');
    await ec2.runInstances({ ...MACHINE, UserData: gzipSync(`content: ${inner}`).toString('base64') });
    expect(account.calls[0].request).toContain('UserData=content: a very secret value');
  });
});

describe.each([true, false])('faults with strict %s', (strict) => {
  test.each([
    ['before', ['/1']],
    ['after', ['/1', '/2']],
  ] as const)('a write struck %s silences the account', async (mode, stored) => {
    const { account, ssm } = await open({ strict });
    const put = (Name: string) => outcome(ssm.putParameter({ Name, Value: 'v', Type: 'String' }));
    account.setFaults({ write: { nth: 2, mode } });
    await put('/1');
    await ssm.getParameter({ Name: '/1' });
    const second = put('/2');
    expect((await account.struck()).request).toContain('Name=/2');
    const third = put('/3');
    await vi.waitFor(() => expect(account.calls).toHaveLength(4), 30_000);
    expect(Object.keys((await account.inventory()).ssm_parameters)).toEqual(stored);
    account.setFaults({});
    expect([await second, await third, await put('/4')]).toEqual(['ECONNRESET', 'ECONNRESET', 'ok']);
    expect(account.calls.map((call) => call.status)).toEqual([200, 200, 0, 0, 200]);
  });

  test('a lost reply hides a performed write of one action', async () => {
    const { account, ec2 } = await open({ strict });
    account.setFaults({ write: { nth: 1, action: 'AllocateAddress', mode: 'lost-reply' } });
    await ec2.createInternetGateway({});
    expect(await outcome(ec2.allocateAddress({}))).toBe('ECONNRESET');
    expect((await ec2.describeAddresses({})).Addresses).toHaveLength(1);
    expect((await account.struck()).action).toBe('AllocateAddress');
  });
});

describe('refusals', () => {
  test.each([
    ['forbidden', ['UnauthorizedOperation', 'AccessDenied', 'AccessDeniedException', 'AccessDenied']],
    ['throttled', ['RequestLimitExceeded', 'Throttling', 'ThrottlingException', 'Throttling']],
    ['unavailable', ['Unavailable', 'ServiceUnavailable', 'ServiceUnavailable', 'ServiceUnavailable']],
    ['quota', ['AddressLimitExceeded', 'LimitExceeded', 'ParameterLimitExceeded', 'LimitsExceeded']],
  ] as const)('%s has the shape of each protocol', async (as, codes) => {
    const { account, ec2, iam, ssm, route53 } = await open();
    account.setFaults({ refuse: { when: (call) => call.write, as } });
    const calls = [
      ec2.allocateAddress({}),
      iam.createInstanceProfile({ InstanceProfileName: 'p' }),
      ssm.putParameter({ Name: '/p', Value: 'v', Type: 'String' }),
      route53.createHostedZone({ Name: 'example.test', CallerReference: 'a' }),
    ];
    expect(await Promise.all(calls.map(outcome))).toEqual(codes);
    expect((await ec2.describeAddresses({})).Addresses).toEqual([]);
  });

  test('refuseWith gives any error until it is lifted', async () => {
    const { account, ec2 } = await open();
    const lift = account.refuseWith((call) => call.write, { status: 400, code: 'Odd', message: 'a < b' });
    await expect(ec2.allocateAddress({})).rejects.toMatchObject({ name: 'Odd', message: 'a < b' });
    lift();
    expect(await outcome(ec2.allocateAddress({}))).toBe('ok');
  });

  test('throttling repeats with its seed', async () => {
    const { account, sts } = await open();
    const run = async (seed: number) => {
      account.setFaults({ throttle: { share: 0.5, seed } });
      const outcomes = [];
      while (outcomes.length < 12) outcomes.push(await outcome(sts.getCallerIdentity({})));
      return outcomes;
    };
    const first = await run(1);
    expect(new Set(first)).toEqual(new Set(['ok', 'Throttling']));
    expect(await run(1)).toEqual(first);
    expect(await run(2)).not.toEqual(first);
  });

  test('latency holds a reply back while later calls pass', async () => {
    const { account, sts } = await open();
    account.setFaults({ latencyMs: 600_000 });
    void outcome(sts.getCallerIdentity({}));
    await vi.waitFor(() => expect(account.calls).toHaveLength(1), 30_000);
    account.setFaults({ latencyMs: 1 });
    await sts.getCallerIdentity({});
    expect(account.calls.map((call) => call.status)).toEqual([0, 200]);
  });
});
