import type { Cluster } from '../spec/schema.ts';
import { existingRecord } from './existing.ts';
import { resolveTarget, withSession } from './session.ts';
import type { RunOptions, Target } from './types.ts';

/** The last applied spec, with its defaults filled in. */
export async function get(target: Target, options: RunOptions = {}): Promise<Cluster> {
  const { name, cloud } = resolveTarget(target);
  return withSession(cloud, options, async (session) => (await existingRecord(session, name)).body.document);
}
