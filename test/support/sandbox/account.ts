import type { Simulator } from '../../../src/sandbox/cloud.ts';
import type { Faults } from '../../../src/sandbox/faults.ts';
import { SIMULATORS } from '../../../src/sandbox/registry.ts';
import { Sandbox } from '../../../src/sandbox/sandbox.ts';
import type { Account, Call } from '../../contract/account.ts';

export interface SandboxAccount extends Account {
  readonly url: string;
  /** The same account with no faults and no log, for a client that is not Keelson's. */
  readonly directUrl: string;
  readonly directEnv: Record<string, string>;
  /** Also takes operation times, quotas and stock. */
  setFaults(faults: Faults): void;
  /** Moves the cloud's clock forward. */
  advance(ms: number): void;
}

/** An empty account of one simulated cloud. `simulator` stands in for the registry's, to wrap it in checks. */
export async function openSandboxAccount(cloud: string, simulator?: Simulator): Promise<SandboxAccount> {
  const errors: unknown[] = [];
  let aheadMs = 0;
  const sandbox = await Sandbox.open({
    simulators: { [cloud]: simulator ? async () => simulator : SIMULATORS[cloud] },
    describeCalls: true,
    now: () => Date.now() + aheadMs,
    onError: (error) => errors.push(error),
  });
  const [front, back] = await Promise.all([sandbox.serve(), sandbox.serveDirect()]);
  let strike: Call | undefined;
  const waiting: ((call: Call) => void)[] = [];

  return {
    url: front.url,
    env: front.env,
    directUrl: back.url,
    directEnv: back.env,
    calls: sandbox.calls,
    setFaults(faults) {
      strike = undefined;
      sandbox.setFaults(faults, (call) => {
        strike = call;
        for (const resolve of waiting.splice(0)) resolve(call);
      });
    },
    struck: async () => strike ?? new Promise((resolve) => waiting.push(resolve)),
    advance(ms) {
      aheadMs += ms;
    },
    inventory: async () => JSON.parse(JSON.stringify(sandbox.inventory())),
    async close() {
      sandbox.setFaults({});
      await Promise.all([front.close(), back.close()]);
      if (errors.length > 0) throw new AggregateError(errors, `The sandbox failed: ${(errors[0] as Error).stack}`);
    },
  };
}
