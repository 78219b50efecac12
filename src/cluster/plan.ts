import type { ClusterInput } from '../spec/schema.ts';
import { validateSpec } from '../spec/validate.ts';
import { requestFor } from './request.ts';
import { resolveTarget, withSession } from './session.ts';
import { survey } from './survey.ts';
import type { Plan, PlanOptions } from './types.ts';

/** What `apply` would change. It writes nothing and reads no secret. */
export async function plan(cluster: ClusterInput, options: PlanOptions = {}): Promise<Plan> {
  const target = resolveTarget(validateSpec(cluster));
  return withSession(target.cloud, options, async (session) => {
    const { request } = await requestFor(session, target, options);
    return (await survey(session, request())).plan;
  });
}
