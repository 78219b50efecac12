import type { Role } from '@aws-sdk/client-iam';
import { required } from '../../../base/errors.ts';
import { same } from '../../../base/hash.ts';
import { compareSets } from '../../../base/lists.ts';
import { allFinished } from '../../../base/runtime.ts';
import { unless } from '../../../engine/faults.ts';
import {
  type Difference,
  differences,
  type Found,
  type Kind,
  type Look,
  setDifferences,
} from '../../../engine/resource.ts';
import { POD_PREFIX } from '../../kit/pod-identity.ts';
import { WRITER_KEY } from '../integrations/pod-identity.ts';
import { type Policy, trustPolicy } from '../integrations/policies.ts';
import { type Scope, tagList } from '../scope.ts';
import { canonical, iamName, iamPath, listRoles, ownIamKey } from './shared/iam.ts';
import { mayHavePodIdentities } from './shared/pod-identity.ts';

interface Props {
  /** Default: EC2's machines. */
  trust?: Policy;
  policy: Policy | undefined;
  attached: string[];
}

interface State {
  role: Role;
  /** The document of our inline policy, and the names of all. */
  policy: unknown;
  inline: string[];
  attached: string[];
}

const POLICY_NAME = 'keelson';

const foundOf = (key: string, state: State): Found<State> => ({
  key,
  id: required(state.role.RoleName, 'a role name'),
  state,
});
const foreignInline = ({ inline }: State, { policy }: Props): string[] =>
  inline.filter((name) => name !== POLICY_NAME || !policy);

const USES = { role: [], 'pod-role': ['identity-provider'], 'issuer-role': ['security-group'] };
type Name = keyof typeof USES;

function kindNameOf(key: string): Name {
  if (key === WRITER_KEY) return 'issuer-role';
  return key.startsWith(POD_PREFIX) ? 'pod-role' : 'role';
}

export const roleKind = (scope: Scope): Kind<Props, State> => rolesKind(scope, 'role');
export const podRoleKind = (scope: Scope): Kind<Props, State> => rolesKind(scope, 'pod-role');
export const issuerRoleKind = (scope: Scope): Kind<Props, State> => rolesKind(scope, 'issuer-role');

function rolesKind(scope: Scope, name: Name): Kind<Props, State> {
  const { aws, cluster } = scope;
  const { iam } = aws;
  const trustOf = ({ trust }: Props): Policy => trust ?? trustPolicy(scope);
  const boundary = scope.spec?.cloud.aws?.permissionsBoundary;

  function boundaryDifferences({ PermissionsBoundary }: Role): Difference[] {
    const from = PermissionsBoundary?.PermissionsBoundaryArn;
    const to = boundary ?? (from === scope.details?.retiredBoundary ? undefined : from);
    return from === to ? [] : [{ path: 'permissionsBoundary', from: from ?? null, to: to ?? null }];
  }

  async function read({ sweeping }: Look, key: string, RoleName: string): Promise<Found<State>> {
    const [{ Role: role }, inline, attached, own] = await allFinished([
      iam.call('GetRole', { RoleName }),
      iam.all('ListRolePolicies', { RoleName }, 'PolicyNames'),
      iam.all('ListAttachedRolePolicies', { RoleName }, 'AttachedPolicies'),
      !sweeping && unless('missing', iam.call('GetRolePolicy', { RoleName, PolicyName: POLICY_NAME })),
    ]);
    return foundOf(key, {
      role: required(role, 'a role'),
      inline,
      attached: attached.map(({ PolicyArn = '' }) => PolicyArn),
      policy: own ? own.PolicyDocument : undefined,
    });
  }

  async function strip(RoleName: string, inline: readonly string[], attached: readonly string[]): Promise<void> {
    await allFinished([
      ...inline.map((PolicyName) => unless('missing', iam.call('DeleteRolePolicy', { RoleName, PolicyName }))),
      ...attached.map((PolicyArn) => unless('missing', iam.call('DetachRolePolicy', { RoleName, PolicyArn }))),
    ]);
  }

  return {
    name,
    uses: USES[name],
    actions: {
      read: [
        'ListRoles',
        'GetRole',
        'ListRolePolicies',
        'GetRolePolicy',
        'ListAttachedRolePolicies',
        'ListInstanceProfilesForRole',
      ].map((a) => `iam:${a}`),
      write: [
        'CreateRole',
        'DeleteRole',
        'PutRolePolicy',
        'DeleteRolePolicy',
        'AttachRolePolicy',
        'DetachRolePolicy',
        'UpdateAssumeRolePolicy',
        'PutRolePermissionsBoundary',
        'DeleteRolePermissionsBoundary',
        'TagRole',
        'UntagRole',
      ].map((a) => `iam:${a}`),
    },
    async list(look) {
      if (name === 'role' ? scope.details?.usesIam === false : !(await mayHavePodIdentities(scope, look))) return [];
      const reads = (await listRoles(aws, cluster.name, cluster.id)).map(({ Path, RoleName = '' }) => {
        const key = ownIamKey(scope, Path, RoleName);
        return key && kindNameOf(key) === name ? unless('missing', read(look, key, RoleName)) : undefined;
      });
      return (await allFinished(reads)).flatMap((found) => found ?? []);
    },
    summary: ({ attached }) => ({
      policies: attached.length > 0 ? attached : undefined,
      permissionsBoundary: boundary,
    }),
    diff: ({ key, state }, props) => [
      ...differences(
        { trust: canonical(state.role.AssumeRolePolicyDocument), policy: canonical(state.policy) },
        { trust: canonical(trustOf(props)), policy: props.policy && canonical(props.policy) },
      ),
      ...boundaryDifferences(state.role),
      ...setDifferences('inlinePolicies', foreignInline(state, props), []),
      ...setDifferences('policies', state.attached, props.attached),
      ...scope.tagDifferences(state.role, scope.tags(key)),
    ],
    async create(props, { key }) {
      const Tags = tagList(scope.tags(key));
      const reply = await iam.call('CreateRole', {
        RoleName: iamName(scope, key),
        Path: iamPath(aws, cluster.name, cluster.id, key),
        AssumeRolePolicyDocument: JSON.stringify(trustOf(props)),
        PermissionsBoundary: boundary,
        Tags,
      });
      return foundOf(key, {
        role: { ...required(reply.Role, 'a role'), Tags, PermissionsBoundary: { PermissionsBoundaryArn: boundary } },
        policy: undefined,
        inline: [],
        attached: [],
      });
    },
    async update({ id: RoleName, key, state }, props) {
      const { set, removed } = scope.tagChanges(state.role, scope.tags(key));
      const trust = trustOf(props);
      const { add, remove } = compareSets(state.attached, props.attached, String);
      // First, since an account may allow the other writes only on a role that has its boundary.
      if (boundaryDifferences(state.role).length > 0) {
        await (boundary
          ? iam.call('PutRolePermissionsBoundary', { RoleName, PermissionsBoundary: boundary })
          : iam.call('DeleteRolePermissionsBoundary', { RoleName }));
      }
      if (removed.length > 0) await iam.call('UntagRole', { RoleName, TagKeys: removed });
      if (Object.keys(set).length > 0) await iam.call('TagRole', { RoleName, Tags: tagList(set) });
      if (!same(canonical(state.role.AssumeRolePolicyDocument), canonical(trust))) {
        await iam.call('UpdateAssumeRolePolicy', { RoleName, PolicyDocument: JSON.stringify(trust) });
      }
      if (props.policy && !same(canonical(state.policy), canonical(props.policy))) {
        await iam.call('PutRolePolicy', {
          RoleName,
          PolicyName: POLICY_NAME,
          PolicyDocument: JSON.stringify(props.policy),
        });
      }
      for (const PolicyArn of add) await iam.call('AttachRolePolicy', { RoleName, PolicyArn });
      await strip(RoleName, foreignInline(state, props), remove);
    },
    async delete({ id, state }) {
      await strip(id, state.inline, state.attached);
      await iam.call('DeleteRole', { RoleName: id });
    },
    async blockers({ id }) {
      const profiles = await unless(
        'missing',
        iam.all('ListInstanceProfilesForRole', { RoleName: id }, 'InstanceProfiles'),
      );
      return (profiles ?? []).map(({ Path, InstanceProfileName }) => ({
        what: `instance profile ${InstanceProfileName}`,
        passing: ownIamKey(scope, Path, InstanceProfileName) !== undefined,
      }));
    },
  };
}
