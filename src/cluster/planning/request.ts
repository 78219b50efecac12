// From what a caller asks for to what is planned.
import { required } from '../../base/errors.ts';
import { randomId } from '../../base/identity.ts';
import type { UserAddon } from '../../model/user-addons.ts';
import type { SpecUse } from '../../spec/rules/index.ts';
import type { Cluster } from '../../spec/schema/index.ts';
import type { LockOptions, PlanOptions } from '../context/options.ts';
import type { ClusterHandle } from '../state/handle.ts';
import { userAddonsOf } from './addons.ts';
import type { RunMode } from './pool-targets.ts';
import { awaitDeletion, recordToApplyOn } from './preflight/state.ts';
import { refuseReferences, settle, type Settled } from './references.ts';

export interface PlanRequest {
  document: Cluster;
  /** The id that the cluster gets if it does not exist. */
  newId: string;
  mode: RunMode;
  infrastructureOnly?: boolean;
  holdsLease?: boolean;
  /** Without them, the user's add-ons are left alone. */
  userAddons?: UserAddon[];
  /** The texts of the files that the document refers to. Without them, the record has them already. */
  contents?: Settled['contents'];
  /** The machine that `replace` names. */
  replacing?: string;
  /** Looks for newer images than the pinned ones, and replaces machines of an older boot revision. */
  newImages?: boolean;
  /** Leaves out the checks of quotas and of what the cluster depends on. */
  skipsPreflight?: boolean;
  /** Tries the controllers' credential. That reads the secrets, which `plan` never does. */
  triesCredential?: boolean;
}

export type Intent = Pick<PlanRequest, 'replacing' | 'newImages'>;

/** A repair and a `replace` go by the recorded spec, so the one at hand only names the cluster. */
export const useOf = ({ only }: PlanOptions, { replacing }: Intent = {}): SpecUse =>
  only === 'repair' || replacing !== undefined ? 'find' : 'apply';

/** The request follows the record as it is read again: a run on the recorded spec must not undo one that came between. */
export async function requestFor(
  cluster: ClusterHandle,
  options: PlanOptions & LockOptions,
  intent: Intent = {},
  newId: string = randomId(cluster.context.runtime.random),
): Promise<() => PlanRequest> {
  const { context, target, record } = cluster;
  const { only } = options;
  const partial = intent.replacing === undefined ? only === 'repair' && 'repair' : 'replace';
  const given = partial ? undefined : target.document;
  if (given && (options.addons === 'refuse' || context.operator?.localFiles === false)) refuseReferences(given);
  const settled = given && settle(given, { directory: context.directory, env: context.runtime.env });
  await awaitDeletion(cluster, options.lockTimeoutMs);
  const mustExist = !given || intent.newImages;
  if (mustExist && !(await recordToApplyOn(cluster))) throw cluster.notFound();
  const userAddons = given && (await userAddonsOf(context.runtime, given, options, record.head?.id ?? newId));
  return () => {
    if (mustExist && !record.head) throw cluster.notFound();
    return {
      ...intent,
      document: required(settled?.document ?? record.whole()?.body.document, 'a recorded spec'),
      newId,
      userAddons,
      contents: settled?.contents,
      mode: partial || 'full',
      infrastructureOnly: only === 'infrastructure',
    };
  };
}

/** For a cluster that is known to exist: its recorded spec, with no rollout. */
export function repairRequest({ recorded: { head, body } }: ClusterHandle): PlanRequest {
  return { document: body.document, newId: head.id, mode: 'repair' };
}
