// Joins that overlap can leave several members half joined.
import { expect, it } from 'vitest';
import { hashOf } from '../../src/base/hash.ts';
import { removeMembersAt } from '../../src/kubernetes/control-plane/membership.ts';
import { ClusterConnection } from '../../src/kubernetes/remote/connection.ts';
import { unreachable } from '../../src/kubernetes/wait.ts';
import { fakeRuntime, newFacts } from './fixtures.ts';

function etcdWith(addresses: string[]) {
  const [members, facts] = [new Set(addresses), newFacts()];
  const etcd = {
    members: async () => [...members].map((address) => ({ id: address, address })),
    // As etcd's mayRemoveMember: one that is down may always go, and one that is up only if a quorum stays up.
    async remove({ id }) {
      const up = [...members].filter((address) => !address.startsWith('down'));
      if (up.includes(id) && up.length - 1 < 1 + Math.floor((members.size - 1) / 2))
        throw unreachable('etcdserver: unhealthy cluster');
      members.delete(id);
    },
  };
  const connection = Object.assign(new ClusterConnection({ runtime: fakeRuntime(), facts: () => facts }, {}), { etcd });
  return {
    members,
    remove: (...gone: string[]) =>
      removeMembersAt(
        connection,
        gone.map((each) => hashOf(each)),
      ),
  };
}

it('removes a member that is down, though etcd lists one before it that cannot go yet', async () => {
  const { members, remove } = etcdWith(['first', 'up', 'down']);
  await remove('up', 'down');
  expect([...members]).toEqual(['first']);
});

it('fails while etcd refuses one of them', async () => {
  const { members, remove } = etcdWith(['first', 'up', 'down']);
  await expect(remove('up')).rejects.toThrow('unhealthy cluster');
  expect(members.size).toBe(3);
});
