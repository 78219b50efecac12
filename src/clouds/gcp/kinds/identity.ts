// Service accounts, the control plane's roles, and their bindings in the project's policy.
import * as z from 'zod';
import { messageOf } from '../../../base/errors.ts';
import { allFinished } from '../../../base/runtime.ts';
import { CloudError, faultOf, unless } from '../../../engine/faults.ts';
import { Patience, poll } from '../../../engine/patience.ts';
import { type Found, type Kind, setDifferences } from '../../../engine/resource.ts';
import { CONTROL_PLANE } from '../../../spec/names.ts';
import { paged, type Request } from '../api/client.ts';
import { VOLUMES } from '../integrations/policies.ts';
import type { Scope } from '../scope.ts';
import {
  describeGrant,
  editPolicy,
  type Grant,
  granting,
  POLICY_VERSION,
  type Policy,
  policySchema,
  projectPolicy,
} from './shared/iam-policy.ts';

/** Beyond this many, one listing of the project's accounts is cheaper than asking for each. */
const MOST_ASKED_BY_NAME = 4;
const SETTLES_WITHIN_MS = 15_000;
const ACCOUNT_USER = 'roles/iam.serviceAccountUser';
/** These hang on a Compute Engine resource, whose tags can be searched for, so that they outlive none. */
const ANCHOR = 'health-check';

const description = z.string().default('');
const accountSchema = z.object({ email: z.string(), description });
type Account = z.output<typeof accountSchema>;
const roleSchema = z.object({
  description,
  deleted: z.boolean().optional(),
  includedPermissions: z.array(z.string()).default([]),
});

const accountId = (scope: Scope, key: string): string => scope.name(key, 30);
const domainOf = ({ gcp }: Scope): string => `@${gcp.block.project}.iam.gserviceaccount.com`;
export const emailOf = (scope: Scope, key: string): string => accountId(scope, key) + domainOf(scope);
/** Undefined when the record is lost. */
const knownKeys = ({ details }: Scope): string[] | undefined =>
  details && [...details.accounts.wanted, ...details.accounts.retired];

/**
 * Whoever attaches a disk to a machine must be allowed to act as its account. `usedBy` gets that on this account alone:
 * on the project, it could act as any account there. The state is who has it.
 */
export function serviceAccountKind(scope: Scope): Kind<{ usedBy: string }, string[]> {
  const { gcp } = scope;
  const collection = `${gcp.projectPath}/serviceAccounts`;
  const request = (verb: string, path = collection): Request => ({
    service: 'iam',
    action: `serviceAccounts.${verb}`,
    path,
  });

  const [made, deleted] = [new Set<string>(), new Set<string>()];
  const get = (email: string): Promise<Account | undefined> =>
    unless('missing', gcp.call(request('get', `${collection}/${email}`), accountSchema));
  const listAll = (): Promise<Account[]> =>
    gcp.list(
      { ...request('list'), query: { pageSize: 100 } },
      paged.extend({ accounts: z.array(accountSchema).optional() }),
      (page) => page.accounts,
    );

  /** IAM answers 403, not 404, for an account that is new or was just deleted. Only its listing tells. */
  async function candidates(): Promise<Account[]> {
    const emails = knownKeys(scope)?.map((key) => emailOf(scope, key));
    if (!emails || emails.length > MOST_ASKED_BY_NAME) return listAll();
    let denial: unknown;
    const settled = await poll(gcp.runtime, SETTLES_WITHIN_MS, async () => {
      const refused = new Set<string>();
      const ask = (email: string): Promise<Account | undefined> =>
        get(email).catch((error: unknown) => {
          if (faultOf(error) !== 'forbidden') throw error;
          denial = error;
          refused.add(email);
          return undefined;
        });
      const answered = (await allFinished(emails.map(ask))).flatMap((account) => account ?? []);
      const listed = refused.size > 0 ? (await listAll()).filter(({ email }) => refused.has(email)) : [];
      // One that stays both listed and refused, and that this run did not touch, means a missing permission.
      return listed.every(({ email }) => made.has(email) || deleted.has(email)) ? [...answered, ...listed] : undefined;
    });
    if (!settled) throw denial;
    return settled;
  }

  /** Whether a refusal may only mean that the account is on its way in or out. */
  const isUnsettled = async (error: unknown, email: string): Promise<boolean> =>
    faultOf(error) === 'forbidden' && (made.has(email) || !(await unless('forbidden', get(email))));

  /** Gives undefined for an account that is gone, or not known everywhere yet. */
  async function ifSettled<T>(email: string, work: Promise<T>): Promise<T | undefined> {
    try {
      return await unless('missing', work);
    } catch (error) {
      if (await isUnsettled(error, email)) return undefined;
      throw error;
    }
  }

  async function onceSettled(email: string, work: () => Promise<void>): Promise<void> {
    const patience = new Patience(gcp.runtime, email);
    for (;;) {
      try {
        return await work();
      } catch (error) {
        if (!(await isUnsettled(error, email))) throw error;
        await patience.endure(new CloudError('missing', messageOf(error)), ['missing']).catch((last: unknown) => {
          throw faultOf(last) === 'missing' ? error : last;
        });
      }
    }
  }

  const policyOf = (email: string): Promise<Policy> => {
    const query = { 'options.requestedPolicyVersion': POLICY_VERSION };
    const path = `${collection}/${email}:getIamPolicy`;
    return gcp.call({ ...request('getIamPolicy', path), method: 'POST', query }, policySchema);
  };

  async function usersOf(email: string): Promise<string[]> {
    const { bindings = [] } = (await ifSettled(email, policyOf(email))) ?? {};
    return bindings.flatMap(({ role, members, condition }) => (role === ACCOUNT_USER && !condition ? members : []));
  }

  return {
    name: 'service-account',
    uses: [ANCHOR],
    actions: {
      read: ['get', 'list', 'getIamPolicy'].map((verb) => `iam.serviceAccounts.${verb}`),
      write: ['create', 'delete', 'setIamPolicy'].map((verb) => `iam.serviceAccounts.${verb}`),
    },
    async list({ sweeping }) {
      const found = scope.claim(await candidates()).map(async ({ key, item: { email } }) => ({
        key,
        id: email,
        state: sweeping ? [] : await usersOf(email),
      }));
      return allFinished(found);
    },
    diff: ({ state }, { usedBy }) =>
      state.includes(`serviceAccount:${usedBy}`) ? [] : [{ path: 'usedBy', from: null, to: usedBy }],
    update: ({ id }, { usedBy }) =>
      onceSettled(id, () =>
        editPolicy(
          gcp,
          request('setIamPolicy', `${collection}/${id}:setIamPolicy`),
          () => policyOf(id),
          (policy) => granting(policy, `serviceAccount:${usedBy}`, [{ role: ACCOUNT_USER }]),
        ),
      ),
    async create(_props, { key }) {
      made.add(emailOf(scope, key));
      const body = {
        accountId: accountId(scope, key),
        serviceAccount: { displayName: `${scope.cluster.name} ${key}`, description: scope.description(key) },
      };
      const { email } = await gcp.call({ ...request('create'), method: 'POST', body, write: 'once' }, accountSchema);
      return { key, id: email, state: [] };
    },
    async delete({ id }) {
      deleted.add(id);
      await ifSettled(
        id,
        gcp.send({ ...request('delete', `${collection}/${id}`), method: 'DELETE', write: 'repeatable' }),
      );
    },
  };
}

export function roleKind(scope: Scope): Kind<{ permissions: readonly string[] }, string[]> {
  const { gcp, cluster } = scope;
  const roleIdOf = (key: string): string => `keelson_${key.replace('-', '_')}_${cluster.id}`;
  const idOf = (key: string): string => `${gcp.projectPath}/roles/${roleIdOf(key)}`;
  const request = (verb: string, path: string): Request => ({ service: 'iam', action: `roles.${verb}`, path });
  const read = (key: string): Promise<z.output<typeof roleSchema> | undefined> =>
    unless('missing', gcp.call(request('get', idOf(key)), roleSchema));
  return {
    name: 'iam-role',
    uses: [ANCHOR],
    actions: {
      read: ['iam.roles.get'],
      write: ['create', 'update', 'delete', 'undelete'].map((verb) => `iam.roles.${verb}`),
    },
    async list() {
      const keys = knownKeys(scope)?.includes(CONTROL_PLANE) === false ? [] : [CONTROL_PLANE, VOLUMES];
      const roles = await allFinished(keys.map(read));
      return scope
        .claim(roles.flatMap((role) => (role && !role.deleted ? role : [])))
        .map(({ key, item }) => ({ key, id: idOf(key), state: item.includedPermissions }));
    },
    diff: ({ state }, { permissions }) => setDifferences('permissions', state, permissions),
    /** A deleted role keeps its name for weeks, so it is brought back. */
    async create({ permissions }, { key }) {
      const [id, roleId] = [idOf(key), roleIdOf(key)];
      const role = {
        title: `Keelson ${cluster.name} ${key.replace('-', ' ')}`,
        description: scope.description(key),
        stage: 'GA',
        includedPermissions: permissions,
      };
      const write = (await read(key))?.deleted
        ? { ...request('undelete', `${id}:undelete`), body: {} }
        : { ...request('create', `${gcp.projectPath}/roles`), body: { roleId, role } };
      return {
        key,
        id,
        state: (await gcp.call({ ...write, method: 'POST', write: 'once' }, roleSchema)).includedPermissions,
      };
    },
    update: ({ id }, { permissions }) =>
      gcp.send({
        ...request('patch', id),
        method: 'PATCH',
        query: { updateMask: 'includedPermissions' },
        body: { includedPermissions: permissions },
        write: 'repeatable',
      }),
    delete: ({ id }) => gcp.send({ ...request('delete', id), method: 'DELETE', write: 'once' }),
  };
}

/** A deleted account's bindings stay in the policy, under another prefix. */
const emailIn = (member: string): string | undefined => /^(?:deleted:)?serviceAccount:([^?]+)/.exec(member)?.[1];

/** The roles of one of our accounts on the project. */
export function bindingKind(scope: Scope): Kind<{ email: string; grants: Grant[] }, string[]> {
  const { gcp, cluster } = scope;
  const { read, setRoles: setRolesOf } = projectPolicy(gcp);
  const setRoles = (email: string, grants: readonly Grant[]): Promise<void> =>
    setRolesOf(`serviceAccount:${email}`, grants, (member) => emailIn(member) === email);

  return {
    name: 'iam-binding',
    uses: ['service-account', 'iam-role'],
    actions: { read: ['resourcemanager.projects.getIamPolicy'], write: ['resourcemanager.projects.setIamPolicy'] },
    async list() {
      const keys = knownKeys(scope);
      const suffix = `-${cluster.id}${domainOf(scope)}`;
      const found = new Map<string, Found<string[]>>();
      for (const { role, members, condition } of keys?.length === 0 ? [] : (await read()).bindings) {
        for (const member of members.filter((each) => each.includes(suffix))) {
          const email = emailIn(member) ?? '';
          const key = keys ? keys.find((each) => emailOf(scope, each) === email) : email;
          if (!key) continue;
          const state = [
            ...(found.get(key)?.state ?? []),
            member.startsWith('deleted:')
              ? `${role} (of a deleted account)`
              : describeGrant({ role, condition: condition?.expression }),
          ];
          found.set(key, { key, id: email, state });
        }
      }
      return [...found.values()];
    },
    summary: ({ grants }) => ({ roles: [...new Set(grants.map(({ role }) => role))] }),
    diff: ({ state }, { grants }) => setDifferences('roles', state, grants.map(describeGrant)),
    async create({ email, grants }, { key }) {
      await setRoles(email, grants);
      return { key, id: email, state: grants.map(describeGrant) };
    },
    update: ({ id }, { grants }) => setRoles(id, grants),
    delete: ({ id }) => setRoles(id, []),
  };
}
