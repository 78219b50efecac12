// What the tests of one file share, in order: an API server, an operator, and an account on each cloud.
import { afterAll, beforeAll, expect } from 'vitest';
import type { Account } from '../contract/account.ts';
import { countsOf } from '../contract/runs.ts';
import { runCli } from '../support/cli.ts';
import { type CloudName, cluster, endpointsIn, Fleet, keysIn, type Operator } from './fleet.ts';

export const SLOW = { timeout: 400_000 };
/** The cloud on which all that is the same for every cloud is tested. */
export const MAIN = 'alibaba';

export let fleet: Fleet;
/** The one that was started last. */
export let operator: Operator;
/** The first cloud's account, and its inventory when it was opened. */
export let account: Account;
export let empty: unknown;
const accounts: Record<string, Account> = {};

export const counts = async () => countsOf(await account.inventory());
export const shop = (namespace: string, spec = {}, metadata = {}) => cluster(MAIN, namespace, 'shop', spec, metadata);
export const cli = (args: string[], document: object) =>
  runCli([...args, '-f', '-'], { env: account.env, stdin: JSON.stringify(document) });

/** The operator has an identity of its own, which only the namespace `trusted` may use. */
export async function startOperator(...flags: string[]): Promise<Operator> {
  const env = Object.assign({}, ...Object.values(accounts).map((each) => endpointsIn(each.env)), account.env);
  return (operator = await fleet.operator(['--rate=1000', '--allow-own-identity=trusted', ...flags], { env }));
}

export function useScene(clouds: Partial<Record<CloudName, () => Promise<Account>>>): void {
  beforeAll(async () => {
    for (const [cloud, open] of Object.entries(clouds)) accounts[cloud] = await open();
    [account] = Object.values(accounts);
    empty = await account.inventory();
    fleet = await Fleet.start();
    await startOperator('--lease-duration=5m');
    for (const namespace of ['red', 'blue', 'trusted']) await fleet.tenant(namespace, keysIn(account.env));
  }, SLOW.timeout);

  afterAll(async () => {
    await fleet?.close();
    await Promise.all(Object.values(accounts).map((each) => each.close()));
  });
}

/** A cluster is built, scaled, and deleted along with its credentials. */
export async function expectLife(cloud: CloudName): Promise<void> {
  const before = await accounts[cloud].inventory();
  await fleet.tenant(cloud, keysIn(accounts[cloud].env));
  const document = cluster(cloud, cloud, 'life');
  await fleet.apply(document);
  await fleet.built(cloud, 'life');
  await fleet.patch(cloud, 'cluster/life', { workers: [{ ...document.spec.workers[0], count: 2 }] });
  await fleet.wait(cloud, 'cluster/life', 'jsonpath={.status.pools[1].running}=2');

  const { status, metadata } = await fleet.get(cloud, 'cluster/life');
  expect(metadata.finalizers).toEqual(['keelson.dev/cloud-resources']);
  expect(status).toMatchObject({ observedGeneration: 2, cloud, kubeconfigSecret: 'life-kubeconfig' });
  expect(status.conditions.find(({ type }) => type === 'Ready').reason).toBe('MachinesNotDialled');
  const { data } = await fleet.get(cloud, 'secret/life-kubeconfig');
  expect(atob(data.value)).toContain(`server: ${status.endpoint}`);
  expect(await fleet.api.kubectl('get', 'clusters', '-n', cloud)).toMatch(`${cloud} `);

  await fleet.remove(cloud, 'secret/cloud', 'cluster/life');
  expect(await accounts[cloud].inventory()).toEqual(before);
  expect((await fleet.get(cloud, 'secrets')).items).toEqual([]);
  expect(await fleet.reasons(cloud)).toEqual(
    expect.arrayContaining(['Creating', 'InfrastructureReady', 'Updating', 'Deleting', 'Deleted']),
  );
}
