import { docs, text } from '../document.ts';
import { edited, error } from '../reply.ts';
import { guard, type Layer, type View } from './layer.ts';

/** Whether a trust policy lets this external id in. Principals and other conditions are not judged. */
function trusts(document: string, externalId: string | undefined): boolean {
  const policy = JSON.parse(document.trimStart().startsWith('{') ? document : decodeURIComponent(document));
  return docs(policy, 'Statement').some((statement) => {
    const condition = docs(statement, 'Condition.StringEquals')[0] ?? {};
    const wanted = Object.entries(condition).find(([key]) => key.toLowerCase() === 'sts:externalid')?.[1];
    return statement.Effect === 'Allow' && (wanted === undefined || [wanted].flat().some((id) => id === externalId));
  });
}

export const assumeRole = (view: View): Layer =>
  guard(async ({ name, params: { RoleArn = '', ExternalId } }) => {
    if (name !== 'sts:AssumeRole') return undefined;
    const [role] = await view.list('iam', 'GetRole', 'Role', { RoleName: RoleArn.replace(/.*\//, '') });
    if (role?.Arn === RoleArn && trusts(text(role, 'AssumeRolePolicyDocument'), ExternalId)) return undefined;
    return error(
      'AccessDenied',
      `User: testing is not authorized to perform: sts:AssumeRole on resource: ${RoleArn}`,
      403,
    );
  });

/** IAM's listings leave tags out. */
export const untaggedProfiles: Layer = async (request, next) => {
  const reply = await next(request);
  if (!request.name.startsWith('iam:ListInstanceProfiles')) return reply;
  return edited(request, reply, (result) => {
    const profiles = docs(result, 'InstanceProfiles.member');
    for (const item of profiles.flatMap((profile) => [profile, ...docs(profile, 'Roles.member')])) delete item.Tags;
  });
};
