import { messageOf } from '../base/errors.ts';
import { randomId } from '../base/identity.ts';
import { allFinished } from '../base/runtime.ts';
import { generateSecrets } from '../kubernetes/secrets.ts';
import type { ClusterInput } from '../spec/schema.ts';
import { validateSpec } from '../spec/validate.ts';
import { userAddonsOf } from './addons.ts';
import { Builder } from './builder.ts';
import { Consent, refuseIfLocked, refuseUnexpected } from './consent.ts';
import { type LockRequest, withLease } from './locking.ts';
import { type ClusterRecord, entryTags, readRecord } from './record.ts';
import { type Session, withSession } from './session.ts';
import { type Survey, survey } from './survey.ts';
import type { ApplyOptions, Plan } from './types.ts';

/** Makes the cloud and the cluster match the spec, and gives the plan that it ran. With nothing to change it writes nothing. */
export async function apply(cluster: ClusterInput, options: ApplyOptions = {}): Promise<Plan> {
  const document = validateSpec(cluster);
  return withSession(document.spec.cloud, options, async (session) => {
    const userAddons = await userAddonsOf(session.runtime, document, options);
    const record = await readRecord(session, document.metadata.name);
    const newId = randomId(session.runtime.random);
    const request = { document, record, newId, userAddons, infrastructureOnly: options.only !== undefined };
    const consent = new Consent(options);

    const first = await survey(session, request);
    if (first.plan.changes.length > 0) refuseIfLocked(session, record, options);
    refuseUnexpected(first.plan, options);
    await (record.head?.secrets ? first.design.secrets() : first.vault.checkWritable());
    if (first.plan.changes.length === 0) return awaitHealth(session, record, first);
    await consent.obtain(first.plan);

    const tags = entryTags(first.design.cluster, 'lease', document.spec.tags);
    const lock: LockRequest = { ...options, operation: 'apply', record, tags };
    return withLease(session, lock, async (lease) => {
      const current = await survey(session, { ...request, holdsLease: true });
      refuseUnexpected(current.plan, options);
      await consent.obtain(current.plan);
      const builder = new Builder(session, record, current, { epoch: lease.epoch, via: options.via });
      await buildInfrastructure(session, record, current, builder);
      if (current.dials) await session.host?.built();
      if (current.dials) await buildKubernetes(builder);
      return current.plan;
    });
  });
}

/** With nothing to write, a run still waits for what an earlier one left starting. */
async function awaitHealth(session: Session, record: ClusterRecord, surveyed: Survey): Promise<Plan> {
  const { plan, dials } = surveyed;
  const builder = new Builder(session, record, surveyed, { epoch: '' });
  await builder.build();
  if (!dials) return plan;
  const { awaitReadyNodes } = await import('../kubernetes/converge.ts');
  return { ...plan, unchecked: [...plan.unchecked, ...(await awaitReadyNodes(builder))] };
}

async function buildInfrastructure(
  session: Session,
  record: ClusterRecord,
  surveyed: Survey,
  builder: Builder,
): Promise<void> {
  const { design, vault } = surveyed;
  const { cluster, body } = design;
  const { tags, deletionProtection } = body.document.spec;
  const converged = record.head?.converged === true && record.body === body;
  const owner = session.host?.owner ?? record.head?.owner;
  await record.save(
    { id: cluster.id, phase: 'new', ...record.head, owner, converged, protected: deletionProtection },
    body,
  );

  if (!record.head?.secrets) {
    const secrets = await generateSecrets(cluster, new Date(session.cloud.now()));
    await record.update({ secrets: await vault.write(secrets, tags) });
    const message = `The cluster's secrets are in ${vault.file}. Back it up: without it the cluster cannot be managed.`;
    if (vault.file) session.runtime.emit({ type: 'warning', message });
  }
  await builder.build();
  if (converged) return;
  await vault.prune(record.head?.secrets);
  if (body.retiredTags) await allFinished([record.retag(tags, body.retiredTags), vault.retag(tags, body.retiredTags)]);
  await record.update({ converged: true }, { retiredTags: undefined });
}

async function buildKubernetes(builder: Builder): Promise<void> {
  const { convergeKubernetes } = await import('../kubernetes/converge.ts');
  try {
    await convergeKubernetes(builder);
  } catch (error) {
    await closeAfterFailure(builder);
    throw error;
  }
  await builder.closeAccess();
}

const CLOSE_WITHIN_MS = 5 * 60_000;

/** Also after an interrupt or a timeout, so that no SSH port stays open; a second Ctrl-C still ends the process. */
async function closeAfterFailure(builder: Builder): Promise<void> {
  const { runtime } = builder;
  const { signal } = runtime;
  runtime.signal = AbortSignal.timeout(CLOSE_WITHIN_MS);
  await builder.closeAccess().catch((error: unknown) => {
    const message = `This run's SSH access was not closed; the next apply removes it: ${messageOf(error)}`;
    runtime.emit({ type: 'warning', message });
  });
  runtime.signal = signal;
}
