// The application credential that is made for the cluster's controllers.
import * as z from 'zod';
import { CloudError, faultOf } from '../../../engine/faults.ts';
import { messageOf } from '../../../base/errors.ts';
import type { Kind } from '../../../engine/resource.ts';
import type { Collection, OpenStack } from '../api/client.ts';
import { text } from '../api/neutron.ts';
import type { Scope } from '../scope.ts';

export const CREDENTIAL_KEY = 'controller';
/** Keystone shows a secret once, so it is given one that every later run can derive again. */
export const CREDENTIAL_SECRET = 'openstack/application-credential';

const schema = z.object({ id: z.string(), description: text });
type Credential = z.output<typeof schema>;

export const canMakeCredentials = ({ identity }: OpenStack): boolean => !identity.application_credential?.restricted;

/** Whether this run is the one that looks after the credential. Another user's cannot even be listed. */
export const ownsCredential = ({ api, details }: Scope): boolean => details?.credentialOwner === api.identity.user.id;

function refusedWith(hint: string): (error: unknown) => never {
  return (error) => {
    throw faultOf(error) === 'forbidden' ? new CloudError('forbidden', messageOf(error), { hint }) : error;
  };
}

export function credentialKind(scope: Scope): Kind<object, Credential> {
  const { api, details } = scope;
  const credentials: Collection<Credential> = {
    service: 'keystone',
    path: `users/${api.identity.user.id}/application_credentials`,
    many: 'application_credentials',
    one: 'application_credential',
    schema,
  };
  const policy = (verb: string): string => `identity:${verb}_application_credential`;
  return {
    name: 'application-credential',
    uses: [],
    actions: { read: [`${policy('list')}s`], write: [policy('create'), policy('delete')] },
    async list() {
      if (details && !ownsCredential(scope)) return [];
      return scope.claim(await api.list(credentials)).map(({ key, item }) => ({ key, id: item.id, state: item }));
    },
    async create(_props, { key }) {
      const fields = { ...scope.marks(key), secret: await scope.secret(CREDENTIAL_SECRET) };
      const state = await api
        .create(credentials, fields)
        .catch(
          refusedWith('Sign in with a password, or name an application credential in cloud.openstack.controllerCloud.'),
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
