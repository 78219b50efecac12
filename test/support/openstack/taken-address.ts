import { expect } from 'vitest';
import { apply, type ClusterInput, destroy } from '../../../src/index.ts';
import { additions, type Bench, failureOf } from '../../contract/runs.ts';
import type { OpenStackAccount } from './account.ts';
import { lendNetwork } from './harness.ts';

/** A stranger takes the floating address `id`, and `listing` must go on showing it alone. Ends with the cluster destroyed. */
export async function expectTakenAddressSpared(
  { account, options, empty }: Bench<OpenStackAccount>,
  spec: ClusterInput,
  id: string,
  listing: string,
): Promise<void> {
  const { direct } = account;
  const built = await account.inventory();
  const { networkId: network_id } = await lendNetwork(account);
  const { id: port_id } = await direct.make('neutron', 'ports', 'port', { network_id });
  const theirs = additions(built, await account.inventory());
  const point = (to) => direct.call('neutron', 'PUT', `floatingips/${id}`, { floatingip: { port_id: to } });
  await point(port_id);
  for (const run of [apply, destroy]) {
    const { code, message } = await failureOf(run(spec, options));
    expect([code, message]).toEqual(['dependency', expect.stringContaining(port_id)]);
    expect(await direct.list('neutron', listing)).toMatchObject([{ id, port_id }]);
  }
  await point(null);
  await destroy(spec, options);
  expect(additions(empty, await account.inventory())).toEqual(theirs);
}
