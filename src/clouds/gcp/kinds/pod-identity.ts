// The workload identity pool, its provider, and the roles of its subjects on the project.
import * as z from 'zod';
import { POD_IDENTITY_TAG } from '../../../base/identity.ts';
import { unless } from '../../../engine/faults.ts';
import { differences, type Found, type Kind, type Look, setDifferences } from '../../../engine/resource.ts';
import { ISSUER_KEY, keyDifferences, podKeyOf } from '../../kit/pod-identity.ts';
import type { Request } from '../api/client.ts';
import { poolIdOf, PROVIDER_ID } from '../integrations/pod-identity.ts';
import type { Scope } from '../scope.ts';
import { describeGrant, type Grant, projectPolicy } from './shared/iam-policy.ts';
import { NETWORKING } from './network.ts';
import { computeKind } from './shared/compute-kind.ts';

const stateSchema = z.object({
  name: z.string(),
  state: z.string().optional(),
  disabled: z.boolean().default(false),
  attributeMapping: z.record(z.string(), z.string()).default({}),
  attributeCondition: z.string().default(''),
  oidc: z
    .object({
      issuerUri: z.string(),
      jwksJson: z.string().optional(),
      allowedAudiences: z.array(z.string()).default([]),
    })
    .optional(),
});
type State = z.output<typeof stateSchema>;

/** With no record, a label on an address tells. That address is made first, and deleted last. */
async function mayHavePodIdentities(scope: Scope, look: Look): Promise<boolean> {
  if (scope.details) return scope.details.pods !== undefined;
  const addresses = await look.once('marked addresses', () => computeKind(scope, NETWORKING.address).list(look));
  return addresses.some(({ state }) => POD_IDENTITY_TAG in state.labels);
}

interface Definition<Props> extends Pick<Kind<Props, State>, 'name' | 'uses' | 'publishesKeys' | 'diff'> {
  /** As in its permissions. */
  collection: string;
  parent: string;
  id: string;
  settings(props: Props): object;
  /** What an update sets. */
  updateMask: string;
}

/** Its path holds the cluster's id. Every write is an operation, whose end the listing shows. */
function softDeletedKind<Props>(scope: Scope, definition: Definition<Props>): Kind<Props, State> {
  const { collection, parent, id, settings, updateMask, ...rest } = definition;
  const [{ gcp }, path] = [scope, `${parent}/${id}`];
  const request = (verb: string, more: Partial<Request> = {}): Request => ({
    service: 'iam',
    action: `${collection}.${verb}`,
    path,
    ...more,
  });
  const read = (): Promise<State | undefined> => unless('missing', gcp.call(request('get'), stateSchema));
  return {
    ...rest,
    slow: true,
    actions: {
      read: [`iam.${collection}.get`],
      write: ['create', 'update', 'delete', 'undelete'].map((verb) => `iam.${collection}.${verb}`),
    },
    async list(look) {
      const state = (await mayHavePodIdentities(scope, look)) && (await read());
      return state && state.state !== 'DELETED' ? [{ key: ISSUER_KEY, id: path, state }] : [];
    },
    /** A deleted one keeps its name for 30 days, so it is brought back. */
    async create(props) {
      const body = { description: scope.description(ISSUER_KEY), ...settings(props) };
      const write =
        (await read())?.state === 'DELETED'
          ? request('undelete', { path: `${path}:undelete`, body: {} })
          : request('create', { path: parent, query: { [`${collection.slice(0, -1)}Id`]: id }, body });
      await gcp.send({ ...write, method: 'POST', write: 'once' });
      return { key: ISSUER_KEY, id: path, state: stateSchema.parse({ name: path }), status: 'pending' };
    },
    update(_found, props) {
      const [body, query] = [settings(props), { updateMask }];
      return gcp.send(request('patch', { method: 'PATCH', query, body, write: 'repeatable' }));
    },
    delete: () => gcp.send(request('delete', { method: 'DELETE', write: 'once' })),
  };
}

const poolsIn = ({ gcp }: Scope): string => `${gcp.projectPath}/locations/global/workloadIdentityPools`;

export const identityPoolKind = (scope: Scope): Kind<object, State> =>
  softDeletedKind<object>(scope, {
    name: 'identity-pool',
    uses: ['address'],
    collection: 'workloadIdentityPools',
    parent: poolsIn(scope),
    id: poolIdOf(scope),
    settings: () => ({ disabled: false }),
    updateMask: 'disabled',
    diff: ({ state }) => differences(state, { disabled: false }),
  });

const RULES = { disabled: false, attributeMapping: { 'google.subject': 'assertion.sub' }, attributeCondition: '' };

export const identityProviderKind = (scope: Scope): Kind<{ issuer: string }, State> =>
  softDeletedKind<{ issuer: string }>(scope, {
    name: 'identity-provider',
    uses: ['identity-pool'],
    publishesKeys: true,
    collection: 'workloadIdentityPoolProviders',
    parent: `${poolsIn(scope)}/${poolIdOf(scope)}/providers`,
    id: PROVIDER_ID,
    // With no list of audiences, a token must be for this provider.
    settings: ({ issuer }) => ({ ...RULES, oidc: { issuerUri: issuer, jwksJson: JSON.stringify(scope.tokenKeys()) } }),
    // Field by field, as Google's own Terraform provider names them.
    updateMask: [...Object.keys(RULES), 'oidc.allowed_audiences', 'oidc.issuer_uri', 'oidc.jwks_json'].join(),
    diff: ({ state }, { issuer }) => [
      ...differences({ ...state, ...state.oidc }, { ...RULES, issuerUri: issuer, allowedAudiences: [] }),
      ...keyDifferences(state.oidc?.jwksJson, scope.tokenKeys()),
    ],
  });

export function podBindingKind(scope: Scope): Kind<{ member: string; grants: Grant[] }, string[]> {
  const policy = projectPolicy(scope.gcp);
  const ours = new RegExp(
    `^(?:deleted:)?(principal://[^?]*/${poolIdOf(scope)}/subject/system:serviceaccount:([^:]+):([^?]+))`,
  );
  const setRoles = (member: string, grants: readonly Grant[]): Promise<void> =>
    policy.setRoles(member, grants, (each) => ours.exec(each)?.[1] === member);
  return {
    name: 'pod-binding',
    uses: ['identity-pool'],
    actions: { read: ['resourcemanager.projects.getIamPolicy'], write: ['resourcemanager.projects.setIamPolicy'] },
    async list(look) {
      if (!(await mayHavePodIdentities(scope, look))) return [];
      const found = new Map<string, Found<string[]>>();
      for (const { role, members, condition } of (await policy.read()).bindings) {
        for (const member of members) {
          const [, id, namespace = '', serviceAccount = ''] = ours.exec(member) ?? [];
          if (!id) continue;
          const grant = describeGrant({ role, condition: condition?.expression });
          const state = [...(found.get(id)?.state ?? []), id === member ? grant : `${role} (of a deleted pool)`];
          found.set(id, { key: podKeyOf({ namespace, serviceAccount }), id, state });
        }
      }
      return [...found.values()];
    },
    summary: ({ grants }) => ({ roles: grants.map(({ role }) => role) }),
    diff: ({ state }, { grants }) => setDifferences('roles', state, grants.map(describeGrant)),
    async create({ member, grants }, { key }) {
      await setRoles(member, grants);
      return { key, id: member, state: grants.map(describeGrant) };
    },
    update: ({ id }, { grants }) => setRoles(id, grants),
    delete: ({ id }) => setRoles(id, []),
  };
}
