// The record's store on the real Neutron, under rivals, and the secret store on Barbican.
import { expect, test } from 'vitest';
import { connectTo } from '../support/openstack/connect.ts';
import { useLab } from '../support/openstack/lab.ts';
import { storeBench } from '../support/openstack/store.ts';

useLab();

test('both stores hold any ASCII at their full size, and keep the first value of a name', async () => {
  const { account, anchors } = await storeBench();
  const cloud = await connectTo(account);
  for (const store of [cloud.records('shop'), cloud.secrets('shop')]) {
    const value = Array.from({ length: store.maxBytes }, (_, index) => String.fromCharCode(33 + (index % 94))).join('');
    await store.create('a', value, {});
    await store.create('a', 'second', {});
    expect([...(await store.list())]).toEqual([['a', value]]);
    await store.overwrite('a', 'short\n%41 value');
    expect([...(await store.list())]).toEqual([['a', 'short\n%41 value']]);
    expect((await cloud.records('shop-2').list()).size + (await cloud.secrets('sho').list()).size).toBe(0);
    await store.delete(['a', 'absent']);
    expect((await store.list()).size).toBe(0);
  }
  expect(await anchors()).toEqual([]);
});

test.each([{}, { staleMs: 300, pageSize: 1 }])(
  'of four first callers only one value ever shows, with %j',
  async (faults) => {
    const { account, open, anchors } = await storeBench();
    const stores = await Promise.all([1, 2, 3, 4].map(() => open()));
    account.setFaults(faults);
    const shown = new Set<string>();
    await Promise.all(
      stores.map(async (store, index) => {
        await store.create('lease-1', `caller ${index}`, {});
        shown.add((await store.list()).get('lease-1'));
      }),
    );
    account.setFaults({});
    shown.add((await stores[0].list()).get('lease-1')).delete(undefined);
    expect(shown.size).toBe(1);
    expect(await account.direct.list('neutron', 'ports?name=lease-1')).toHaveLength(1);
    await stores[0].delete(['lease-1']);
    expect(await anchors()).toEqual([]);
  },
);
