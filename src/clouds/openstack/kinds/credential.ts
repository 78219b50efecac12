// The application credential that is made for the cluster's controllers.
import * as z from 'zod';
import { CloudError, faultOf } from '../../../engine/faults.ts';
import { messageOf } from '../../../base/errors.ts';
import { type ClusterIdentity, MARKS } from '../../../base/identity.ts';
import type { Kind } from '../../../engine/resource.ts';
import type { Collection, OpenStack } from '../api/client.ts';
import { text } from '../api/neutron.ts';
import { marksIn } from '../marks.ts';
import type { Scope } from '../scope.ts';

export const CREDENTIAL_KEY = 'controller';
/** Keystone shows a secret once, so it is given one that every later run can derive again. */
export const CREDENTIAL_SECRET = 'openstack/application-credential';

const schema = z.object({ id: z.string(), description: text });
type Credential = z.output<typeof schema>;

const credentialsOf = ({ identity }: OpenStack): Collection<Credential> => ({
  service: 'keystone',
  path: `users/${identity.user.id}/application_credentials`,
  many: 'application_credentials',
  one: 'application_credential',
  schema,
});

/** The user whose credential is made for the controllers, if one can be. A restricted credential makes no other. */
export async function chooseCredentialOwner(
  api: OpenStack,
  cluster: ClusterIdentity,
  previous: string | undefined,
): Promise<string | undefined> {
  const { user, application_credential: own } = api.identity;
  if (!own?.restricted) return previous ?? user.id;
  if (previous !== user.id) return previous;
  const listed = await api.list(credentialsOf(api));
  return listed.some(({ description }) => marksIn(description)[MARKS.id] === cluster.id) ? previous : undefined;
}

/** Whether this run is the one that looks after the credential. Another user's cannot even be listed. */
export const ownsCredential = ({ api, details }: Scope): boolean => details?.credentialOwner === api.identity.user.id;

function refusedWith(hint: string): (error: unknown) => never {
  return (error) => {
    throw faultOf(error) === 'forbidden' ? new CloudError('forbidden', messageOf(error), { hint }) : error;
  };
}

function warnOfForeignOwner(scope: Scope, owner: string): Promise<void> {
  const command = `openstack application credential delete ${scope.name(CREDENTIAL_KEY)}`;
  const message = `The controllers' application credential stays, since only user ${owner} can delete it: ${command}`;
  return scope.api.remember('foreign credential', async () => scope.api.runtime.emit({ type: 'warning', message }));
}

export function credentialKind(scope: Scope): Kind<object, Credential> {
  const { api, details } = scope;
  const credentials = credentialsOf(api);
  const policy = (verb: string): string => `identity:${verb}_application_credential`;
  return {
    name: 'application-credential',
    uses: [],
    actions: { read: [`${policy('list')}s`], write: [policy('create'), policy('delete')] },
    async list({ sweeping }) {
      if (details && !ownsCredential(scope)) {
        if (sweeping && details.credentialOwner) await warnOfForeignOwner(scope, details.credentialOwner);
        return [];
      }
      return scope.claim(await api.list(credentials)).map(({ key, item }) => ({ key, id: item.id, state: item }));
    },
    async create(_props, { key }) {
      const fields = { ...scope.marks(key), secret: await scope.secret(CREDENTIAL_SECRET) };
      const state = await api
        .create(credentials, fields)
        .catch(
          refusedWith(
            'Sign in with a password; or sign in with an application credential, and set cloud.openstack.controllerCloud.',
          ),
        );
      return { key, id: state.id, state };
    },
    delete: ({ id }) =>
      api
        .delete(credentials, id)
        .catch(
          refusedWith(
            `Sign in with a password and run again, or first run: openstack application credential delete ${id}`,
          ),
        ),
  };
}
