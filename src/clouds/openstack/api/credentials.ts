// From settings to the body of Keystone's sign-in request.
import { badSettings, type Settings } from './config.ts';

type Values = Settings['values'];
export type Method = 'password' | 'application_credential' | 'token';

const METHODS: Record<string, Method | undefined> = {
  password: 'password',
  v3password: 'password',
  applicationcredential: 'application_credential',
  v3applicationcredential: 'application_credential',
  token: 'token',
  v3token: 'token',
};

export function need({ source, values }: Settings, name: string): string {
  const value = values[name];
  if (value) return value;
  const hint = `Set ${name} in clouds.yaml or secure.yaml, or OS_${name.toUpperCase()} in an openrc file.`;
  throw badSettings(`There is no ${name} in ${source}`, hint);
}

export function methodOf({ source, values }: Settings): Method {
  if (!values.auth_type) {
    if (values.application_credential_secret) return 'application_credential';
    return values.token && !values.password ? 'token' : 'password';
  }
  const method = METHODS[values.auth_type.toLowerCase()];
  if (method) return method;
  const hint = 'Sign in that way once, run `openstack application credential create`, and give Keelson the result.';
  throw badSettings(`Keelson cannot sign in by ${values.auth_type}, the auth_type of ${source}`, hint);
}

function domainOf(values: Values, of: 'user' | 'project'): object {
  for (const prefix of [`${of}_`, '', 'default_']) {
    const [id, name] = [values[`${prefix}domain_id`], values[`${prefix}domain_name`]];
    if (id || name) return id ? { id } : { name };
  }
  return { id: values.default_domain ?? 'default' };
}

function userOf(settings: Settings): object {
  const { values } = settings;
  return values.user_id
    ? { id: values.user_id }
    : { name: need(settings, 'username'), domain: domainOf(values, 'user') };
}

function projectOf(settings: Settings): object {
  const { values } = settings;
  const id = values.project_id ?? values.tenant_id;
  if (id) return { id };
  return { name: values.tenant_name ?? need(settings, 'project_name'), domain: domainOf(values, 'project') };
}

export function signInBody(settings: Settings): object {
  const method = methodOf(settings);
  const by = (proof: object): object => ({ methods: [method], [method]: proof });
  if (method === 'application_credential') {
    const { application_credential_id: id, application_credential_name: name } = settings.values;
    const which = name && !id ? { name, user: userOf(settings) } : { id: need(settings, 'application_credential_id') };
    // It brings its own project, and Keystone refuses a scope beside it.
    return { auth: { identity: by({ ...which, secret: need(settings, 'application_credential_secret') }) } };
  }
  const proof =
    method === 'token'
      ? { id: need(settings, 'token') }
      : { user: { ...userOf(settings), password: need(settings, 'password') } };
  return { auth: { identity: by(proof), scope: { project: projectOf(settings) } } };
}
