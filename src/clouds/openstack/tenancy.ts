import { parseDocument } from 'yaml';
import type { Environment } from '../../base/runtime.ts';
import { isMapping } from '../../spec/shape.ts';
import { accessKeys, matching, type Tenancy, type TenantRequest, unusable } from '../kit/tenancy.ts';
import { flatten } from './api/config.ts';
import { S3_VARIABLES } from './api/s3-keys.ts';

type Settings = Record<string, string>;

const SETTING =
  /^(auth_url|auth_type|username|password|token|region_name|interface|endpoint_type|verify|insecure|default_domain|user_id|(project|tenant|(user_|project_|default_)?domain)_(id|name)|application_credential_(id|name|secret))$/;
/** Left out silently, these would make a run sign in otherwise than its tenant meant. */
const REFUSED = /^(cacert|cert|key|profile|endpoint|.*endpoint_override)$/;

/** The parser's own message could quote a password. */
function entriesOf(key: string, text: string | undefined): Record<string, unknown> {
  if (text === undefined) return {};
  try {
    const document = parseDocument(text, { schema: 'failsafe', merge: true, uniqueKeys: false });
    const root: unknown = document.errors.length === 0 && document.toJS();
    if (isMapping(root) && isMapping(root.clouds)) return root.clouds;
  } catch {}
  throw unusable(`hold a ${key} that is not YAML with a "clouds" mapping`, 'Correct the file.');
}

const keystone = (url: string): string => url.trim().replace(/(\/v3)?\/*$/, '');

function vetted(settings: Settings, { given, own, endpoints, file }: TenantRequest): Settings {
  const refused = Object.keys(settings).filter((key) => REFUSED.test(key) && !(key === 'cacert' && given.cacert));
  if (refused.length > 0) {
    const hint = 'Remove it. The text of a CA bundle goes under the key "cacert", beside clouds.yaml.';
    throw unusable(`name a local file or an endpoint in ${refused.join(', ')}`, hint);
  }
  const allowed = [...endpoints, ...(own.OS_AUTH_URL ? [own.OS_AUTH_URL] : [])].map(keystone);
  if (!allowed.includes(keystone(settings.auth_url ?? ''))) {
    const hint = "Ask the administrator to name that Keystone in the operator's --allow-endpoint.";
    throw unusable('have no auth_url that the administrator allows', hint);
  }
  const kept = Object.fromEntries(Object.entries(settings).filter(([key]) => SETTING.test(key)));
  return given.cacert ? { ...kept, cacert: file('cacert', given.cacert) } : kept;
}

/** The spec names the store, so its keys come with the list of those that a tenant may have the operator call. */
function storeKeys({ given, endpoints }: TenantRequest): Environment {
  const { id, secret, region, allowed } = S3_VARIABLES;
  if (!given[id] && !given[secret]) return {};
  return { ...accessKeys(given, [id, secret], [region]), [allowed]: endpoints.join(' ') };
}

export const tenancy: Tenancy = {
  environment(request) {
    const { given, file } = request;
    const [open, secure] = ['clouds.yaml', 'secure.yaml'].map((key) => entriesOf(key, given[key]));
    const entries = Object.keys({ ...open, ...secure }).map((name) => {
      return [name, vetted({ ...flatten(open?.[name]), ...flatten(secure?.[name]) }, request)] as const;
    });
    // Both are always named, so that the host's own files are never searched for.
    const path = file('clouds.yaml', JSON.stringify({ clouds: Object.fromEntries(entries) }));
    const files = { OS_CLIENT_CONFIG_FILE: path, OS_CLIENT_SECURE_FILE: path, ...storeKeys(request) };
    const only = entries.length === 1 ? entries[0]?.[0] : undefined;
    if (entries.length > 0) return { ...files, OS_CLOUD: given.OS_CLOUD?.trim() ?? only };

    if (!given.OS_AUTH_URL) throw unusable('lack clouds.yaml', 'Give clouds.yaml, or the OS_* variables of an openrc.');
    const variables = Object.entries(matching(given, /^OS_/)).map(([key, value]) => [
      key.slice(3).toLowerCase(),
      value,
    ]);
    const settings = Object.entries(vetted(flatten(Object.fromEntries(variables)), request));
    return { ...Object.fromEntries(settings.map(([key, value]) => [`OS_${key.toUpperCase()}`, value])), ...files };
  },
  account: (userAtProject) => userAtProject.slice(userAtProject.lastIndexOf('@') + 1),
};
