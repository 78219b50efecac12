// The provider itself, for what no use case shows alone. It may write with no lease.
import { onTestFinished } from 'vitest';
import { connect } from '../../../src/clouds/openstack/index.ts';
import { Calls } from '../../../src/engine/calls.ts';
import { hastyClock } from '../../contract/runs.ts';
import type { OpenStackAccount } from './account.ts';

export async function connectTo({ env }: OpenStackAccount, { signal = new AbortController().signal } = {}) {
  const runtime = { env, signal, clock: hastyClock(2), random: Math.random, emit() {} };
  const calls = new Calls(runtime);
  calls.writeGuard = () => {};
  const cloud = await connect({ cloud: { openstack: {} }, runtime, calls });
  onTestFinished(() => cloud.close());
  return cloud;
}
