import { randomId } from '../base/identity.ts';
import type { ClusterInput } from '../spec/schema.ts';
import { validateSpec } from '../spec/validate.ts';
import { userAddonsOf } from './addons.ts';
import { readRecord } from './record.ts';
import { withSession } from './session.ts';
import { survey } from './survey.ts';
import type { Plan, PlanOptions } from './types.ts';

/** What `apply` would change. It writes nothing and reads no secret. */
export async function plan(cluster: ClusterInput, options: PlanOptions = {}): Promise<Plan> {
  const document = validateSpec(cluster);
  return withSession(document.spec.cloud, options, async (session) => {
    const userAddons = await userAddonsOf(session.runtime, document, options);
    const record = await readRecord(session, document.metadata.name);
    const newId = randomId(session.runtime.random);
    return (
      await survey(session, { document, record, newId, userAddons, infrastructureOnly: options.only !== undefined })
    ).plan;
  });
}
