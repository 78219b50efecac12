// Reads and edits IAM policies, which are shared with others.
import * as z from 'zod';
import { CloudError, unless } from '../../../../engine/faults.ts';
import { Patience } from '../../../../engine/patience.ts';
import type { Gcp, Request } from '../../api/client.ts';

export const POLICY_VERSION = 3;

const bindingSchema = z.looseObject({
  role: z.string(),
  members: z.array(z.string()).default([]),
  condition: z.looseObject({ expression: z.string().default('') }).optional(),
});
export const policySchema = z.looseObject({ bindings: z.array(bindingSchema).default([]) });
export type Policy = z.output<typeof policySchema>;

/** Changes a policy against its etag, since others may change it too. */
export async function editPolicy(
  gcp: Gcp,
  write: Request,
  read: () => Promise<Policy>,
  edit: (policy: Policy) => Policy,
): Promise<void> {
  const patience = new Patience(gcp.runtime, 'the IAM policy');
  for (;;) {
    const body = { policy: { ...edit(await read()), version: POLICY_VERSION } };
    if (await unless('exists', gcp.call({ ...write, method: 'POST', body, write: 'once' }, z.object({})))) return;
    await patience.endure(
      new CloudError('busy', `Others keep changing the IAM policy of ${write.path.split(':')[0]}`),
      ['busy'],
    );
  }
}

export interface Grant {
  role: string;
  /** In CEL. */
  condition?: string;
}

export const describeGrant = ({ role, condition }: Grant): string =>
  condition === undefined ? role : `${role} if ${condition}`;

export function granting(policy: Policy, member: string, grants: readonly Grant[]): Policy {
  const bindings = structuredClone(policy.bindings);
  for (const { role, condition: expression } of grants) {
    const binding = bindings.find((each) => each.role === role && each.condition?.expression === expression);
    const condition = expression === undefined ? undefined : { title: 'Keelson', expression };
    if (!binding) bindings.push({ role, members: [member], condition });
    else if (!binding.members.includes(member)) binding.members.push(member);
  }
  return { ...policy, bindings };
}

interface ProjectPolicy {
  read(): Promise<Policy>;
  /** Gives the member these grants and no others. `isSame` also knows it in its deleted form. */
  setRoles(member: string, grants: readonly Grant[], isSame: (other: string) => boolean): Promise<void>;
}

export function projectPolicy(gcp: Gcp): ProjectPolicy {
  const request = (verb: string, body?: object): Request => ({
    service: 'cloudresourcemanager',
    action: `projects.${verb}`,
    method: 'POST',
    path: `${gcp.projectPath}:${verb}`,
    body,
  });
  const read = (): Promise<Policy> =>
    gcp.call(request('getIamPolicy', { options: { requestedPolicyVersion: POLICY_VERSION } }), policySchema);
  return {
    read,
    setRoles: (member, grants, isSame) =>
      editPolicy(gcp, request('setIamPolicy'), read, (policy) => {
        const bindings = policy.bindings.map((binding) => ({
          ...binding,
          members: binding.members.filter((other) => !isSame(other)),
        }));
        const granted = granting({ ...policy, bindings }, member, grants);
        return { ...granted, bindings: granted.bindings.filter(({ members }) => members.length > 0) };
      }),
  };
}
