// The operator rotates a running cluster's keys, which it keeps in a Secret, by an annotation.
import { afterAll, expect, it } from 'vitest';
import { openAlibabaAccount } from '../alibaba/account.ts';
import { cluster, endpointsIn, Fleet, keysIn } from '../operator/fleet.ts';
import { alibabaAdapter } from '../support/rig/alibaba.ts';
import { eventually, expectReadyNodes } from '../support/rig/checks.ts';
import { Rig } from '../support/rig/rig.ts';
import { LAB_CIDR } from '../support/rig/world.ts';

const SLOWLY = { timeout: 600_000, interval: 3000 };
const closers: (() => Promise<void>)[] = [];
afterAll(async () => {
  for (const close of closers.reverse()) await close();
}, 300_000);

it('starts and finishes a rotation, and keeps the kubeconfig working', { timeout: 1_800_000 }, async () => {
  const account = await openAlibabaAccount();
  closers.push(() => account.close());
  const fleet = await Fleet.start();
  closers.push(() => fleet.close());
  const rig = await Rig.start({ ...alibabaAdapter(account), ports: [fleet.api.port] }, { inside: true });
  closers.push(() => rig.close());
  const env = { ...endpointsIn(account.env), KEELSON_DIAL_MACHINES: '1' };
  const operator = await fleet.operator(['--lease-duration=5m'], { env, prefix: rig.lab.netPrefix });
  const kubeconfig = async () => atob((await fleet.get('red', 'secret/shop-kubeconfig')).data.value);
  const state = async () => {
    const { rotation, error } = (await fleet.get('red', 'cluster/shop')).status;
    return { stage: rotation?.stage, error: error?.message };
  };

  await fleet.tenant('red', keysIn(account.env));
  await fleet.apply(
    cluster('alibaba', 'red', 'shop', { network: { cidr: LAB_CIDR }, secrets: { store: 'kubernetes' } }),
  );
  await fleet.wait('red', 'cluster/shop', 'condition=Ready', '20m');
  const old = await kubeconfig();

  await fleet.annotate('red', 'shop', 'rotate=start', 'rotate-only=ca,ssh');
  await expect.poll(state, SLOWLY).toEqual({ stage: 'started' });
  const during = await kubeconfig();
  for (const each of [old, during]) await expectReadyNodes(rig, each, 2);

  await fleet.annotate('red', 'shop', 'rotate=finish');
  await expect.poll(state, SLOWLY).toEqual({});
  const after = await kubeconfig();
  expect(new Set([old, during, after]).size).toBe(3);
  await expect.poll(() => rig.kubectl(after, 'get', '--raw', '/readyz'), eventually).toBe('ok');
  await expectReadyNodes(rig, during, 2);
  await expect(rig.kubectl(old, '--insecure-skip-tls-verify', 'get', '--raw', '/api')).rejects.toThrow(
    'must be logged in',
  );
  expect(operator.logs()).toMatch(/"reason":"RotationStarted"[^]*"reason":"RotationFinished"/);
  expect(await operator.stop()).toBe(0);
});
