import { onTestFinished } from 'vitest';
import { openOpenStackAccount } from './account.ts';
import { connectTo } from './connect.ts';

/** A project, a way to open the record's store of `shop` as a new run would, and its anchor networks. */
export async function storeBench() {
  const account = await openOpenStackAccount();
  onTestFinished(() => account.close());
  const open = async (signal?: AbortSignal) => (await connectTo(account, { signal })).records('shop');
  const anchors = () => account.direct.list('neutron', 'networks?name=keelson-record-shop');
  return { account, open, anchors };
}
