// The record's store on the real Neutron, under kills and lost replies.
import { expect, test } from 'vitest';
import { useLab } from '../support/openstack/lab.ts';
import { storeBench } from '../support/openstack/store.ts';

useLab();

test('a kill or a lost reply at any write leaves one value, and nothing that the next caller does not clear', async () => {
  const { account, open, anchors } = await storeBench();
  for (const mode of ['after', 'lost-reply'] as const) {
    for (const nth of [1, 2, 3, 4]) {
      const killer = new AbortController();
      const first = await open(killer.signal);
      account.setFaults({ write: { nth, mode } });
      const life = first.create('lease-1', 'first', {}).then(() => first.delete(['lease-1']));
      await (mode === 'after' ? account.struck() : life);
      killer.abort();
      account.setFaults({});
      await life.catch(() => undefined);

      const next = await open();
      const before = await next.list();
      expect(before.size, `${mode} ${nth}`).toBe((await anchors()).length);
      await next.create('lease-1', 'next', {});
      expect([...(await next.list())]).toEqual([['lease-1', before.get('lease-1') ?? 'next']]);
      await next.delete(['lease-1']);
      expect(await anchors()).toEqual([]);
    }
  }
});

test('a second anchor shows as a spare lease, hides no entry, and goes with it', async () => {
  const { account, open, anchors } = await storeBench();
  const store = await open();
  await store.create('lease-1', 'first', {});
  const [{ id, name, description }] = await anchors();
  await account.direct.make('neutron', 'networks', 'network', { name, description });
  expect(Object.fromEntries(await store.list())).toEqual({ 'lease-0': '', 'lease-1': 'first' });
  await (await open()).create('lease-1', 'rival', {});
  expect(Object.fromEntries(await store.list())).toEqual({ 'lease-1': 'first' });
  expect(await anchors()).toMatchObject([{ id }]);
});
