import { messageOf } from '../../base/errors.ts';
import { Lease } from '../../engine/lease.ts';
import { poll } from '../../engine/patience.ts';
import { identifyProcess } from '../../engine/process.ts';
import type { Tags } from '../../engine/store.ts';
import type { RunContext } from '../context/run-context.ts';
import type { ClusterRecord } from './record.ts';

const RELEASE_WITHIN_MS = 20_000;

export interface LockRequest {
  operation: string;
  record: ClusterRecord;
  tags: Tags;
  lockTimeoutMs?: number;
  /** The process that the lease names as its holder. Default: this one. */
  pid?: number;
}

/** Runs `work` under the cluster's lease, with the record read again, and frees the lease however it ends. */
export async function withLease<T>(
  context: RunContext,
  request: LockRequest,
  work: (lease: Lease) => Promise<T>,
): Promise<T> {
  const { runtime, calls, cloud, stop } = context;
  const { record, operation } = request;
  const holder = { who: cloud.caller.slice(-160), operation, process: identifyProcess(request.pid) };
  const lease = new Lease({ runtime, calls, stop, holder, store: cloud.records(record.name), now: () => cloud.now() });
  let settled = false;
  try {
    await record.read(await lease.acquire(request.tags, request.lockTimeoutMs));
    // A listing can show this lease and not yet the head that a killed run has just made, which must not get a twin.
    if (!record.head && lease.followsUnsettledRun)
      await poll(runtime, cloud.consistencyMs, async () => (await record.read()).head);
    const result = await work(lease);
    settled = true;
    return result;
  } finally {
    record.dropDraft();
    // Nothing else is running now, and the lease must be freed even after an interrupt.
    const release = (): Promise<void> => lease.release({ settled, erase: !record.head });
    await context.cleanUp(RELEASE_WITHIN_MS, release).catch((error: unknown) => {
      const message = `The lease was not freed, and ends by itself within a minute: ${messageOf(error)}`;
      // With no cluster, the lease is the last trace, and the run has not done its job while it stays.
      if (settled && !record.head) throw error;
      runtime.emit({ type: 'warning', message });
    });
  }
}
