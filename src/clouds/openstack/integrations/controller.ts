// The cloud controller manager, and the credential that it gets. That is never a password.
import { KeelsonError, required } from '../../../base/errors.ts';
import type { Observation } from '../../../engine/observation.ts';
import { CLOUD_CONFIG, type CloudController, type ControllerCredentials } from '../../../model/integrations.ts';
import { releaseOf } from '../../../spec/releases.ts';
import type { ClusterSpec } from '../../../spec/schema/index.ts';
import { backupSettings } from '../../kit/buckets/places.ts';
import { refusal } from '../../kit/refusals.ts';
import type { OpenStack } from '../api/client.ts';
import { namedSettings, type Settings, tlsOf } from '../api/config.ts';
import { methodOf, need } from '../api/credentials.ts';
import { addressIn, interfaceOf, versioned } from '../api/endpoints.ts';
import { s3Login } from '../api/s3-keys.ts';
import { authUrlOf, issueToken } from '../api/token.ts';
import type { FleetCredentials, FleetSettings } from '../fleet.ts';
import { ensureTried, ownerInUse } from '../kinds/credential.ts';
import type { Kinds } from '../kinds/index.ts';
import { isAmphora } from '../placement/balancer-choice.ts';
import type { Scope } from '../scope.ts';
import { CREDENTIAL_KEY, CREDENTIAL_SECRET } from './credential-trial.ts';

const IMAGE = 'registry.k8s.io/provider-os/openstack-cloud-controller-manager';
const FOLDER = CLOUD_CONFIG.dir;
const [CA_FILE, CERT_FILE, KEY_FILE] = ['ca.pem', 'client.pem', 'client.key'];
const FIELD = 'spec.cloud.openstack.controllerCloud';

type Section = Record<string, string | boolean | undefined>;
type Keystone = Pick<FleetCredentials['values'], 'auth_url' | 'interface'>;
type Proof = Omit<FleetCredentials['values'], keyof Keystone>;

/** The entry that the spec names, else the run's own. */
function givenCredential(api: OpenStack, spec: ClusterSpec): Promise<{ settings: Settings; id: string }> {
  const name = spec.cloud.openstack?.controllerCloud;
  return api.remember(`credential of ${name}`, async () => {
    const settings = name === undefined ? api.settings : namedSettings(name, api.runtime.env);
    const usable = methodOf(settings) === 'application_credential';
    const token = usable ? (name === undefined ? api.identity : await issueToken(api.transport, settings)) : undefined;
    if (!token?.application_credential) {
      const hint = `Make one with \`openstack application credential create\`, put it in clouds.yaml, and name that entry in ${FIELD}.`;
      throw refusal(
        `${FIELD}: the controllers need an application credential, and there is none in ${settings.source}`,
        hint,
      );
    }
    if (token.project.id !== api.identity.project.id) {
      const message = `${FIELD}: its credential is for project ${token.project.name}, not ${api.identity.project.name}`;
      throw refusal(message, "Make one in the cluster's project.");
    }
    if (name === undefined) {
      const message = `The cluster's controllers get this run's own application credential, which cannot make another. Name one of their own in ${FIELD}.`;
      api.runtime.emit({ type: 'warning', message });
    }
    return { settings, id: token.application_credential.id };
  });
}

/** Undefined if the run has none to give, which it is told if it needs one. */
export async function givenCredentialId(scope: Scope): Promise<string | undefined> {
  const { api, spec, block } = scope;
  if (!spec || ownerInUse(scope)) return undefined;
  if (!block?.controllerCloud) return api.identity.application_credential?.id;
  try {
    return (await givenCredential(api, spec)).id;
  } catch (error) {
    if (error instanceof KeelsonError && ['unauthenticated', 'refused'].includes(error.code)) return undefined;
    throw error;
  }
}

/** Gives its id, unless it is one that Keelson makes. */
export async function checkControllerCredential(
  api: OpenStack,
  spec: ClusterSpec,
  owner: string | undefined,
): Promise<string | undefined> {
  const named = spec.cloud.openstack?.controllerCloud;
  const given = named || !owner ? await givenCredential(api, spec) : undefined;
  if (tlsOf(api.settings).cert && !named) {
    const message = `The cluster's controllers do not get this run's client certificate. They get one only from ${FIELD}.`;
    await api.remember('client certificate', async () => api.runtime.emit({ type: 'warning', message }));
  }
  return given?.id;
}

async function proofFor(scope: Scope, spec: ClusterSpec): Promise<{ settings: Settings; proof: Proof }> {
  const { api } = scope;
  const owner = ownerInUse(scope);
  if (owner) {
    await ensureTried(scope);
    // By name, so that it stays valid if the credential is deleted and made again.
    const proof = {
      user_id: owner,
      application_credential_name: scope.name(CREDENTIAL_KEY),
      application_credential_secret: await scope.secret(CREDENTIAL_SECRET),
    };
    return { settings: api.settings, proof };
  }
  const { settings, id } = await givenCredential(api, spec);
  const secret = need(settings, 'application_credential_secret');
  return { settings, proof: { application_credential_id: id, application_credential_secret: secret } };
}

/** The run may be on a management network. Machines get the public endpoints, unless the controllers' own entry says otherwise. */
function keystoneFor(api: OpenStack, settings: Settings): Keystone {
  const { region } = api.endpoints;
  const { catalog } = api.identity;
  if (settings !== api.settings || !addressIn(catalog, 'neutron', region, 'public')) {
    return { auth_url: authUrlOf(settings), interface: interfaceOf(settings) };
  }
  const keystone = addressIn(catalog, 'keystone', region, 'public');
  const url = keystone ? versioned('keystone', keystone) : authUrlOf(settings);
  return { auth_url: url, interface: 'public' };
}

export function iniText(sections: Record<string, Section>): string {
  const quoted = (value: string): string => `"${value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const lines = Object.entries(sections).flatMap(([name, section]) => [
    `[${name}]`,
    ...Object.entries(section).flatMap(([key, value]) =>
      value === undefined ? [] : [`${key}=${quoted(String(value))}`],
    ),
  ]);
  return `${lines.join('\n')}\n`;
}

export async function credentialsFor(scope: Scope): Promise<ControllerCredentials> {
  const { api } = scope;
  const spec = required(scope.spec, 'a spec');
  const { settings, proof } = await proofFor(scope, spec);
  const keystone = keystoneFor(api, settings);
  const { ca, verify, cert, key } = tlsOf(settings);
  // The run's own client key is a person's.
  const client = settings !== api.settings && cert && key ? { [CERT_FILE]: cert, [KEY_FILE]: key } : undefined;
  const files = { ...(ca && { [CA_FILE]: ca }), ...client };
  const config = iniText({
    Global: {
      'auth-url': keystone.auth_url,
      region: api.endpoints.region,
      'os-endpoint-type': keystone.interface,
      'ca-file': ca && `${FOLDER}/${CA_FILE}`,
      'cert-file': client && `${FOLDER}/${CERT_FILE}`,
      'key-file': client && `${FOLDER}/${KEY_FILE}`,
      'tls-insecure': verify ? undefined : true,
      ...Object.fromEntries(Object.entries(proof).map(([name, value]) => [name.replaceAll('_', '-'), value])),
    },
  });
  const tls = { ca, verify, ...(client && { cert, key }) };
  const fleet: FleetCredentials = {
    values: { ...keystone, ...proof },
    tls,
    ...(spec.backups && { store: s3Login(api.runtime.env) }),
  };
  return { config, fleet, ...((ca || client) && { files }) };
}

export function fleetSettingsFor(scope: Scope): FleetSettings {
  const { api, block, details } = scope;
  // One that Keelson makes keeps its name and its secret, so only its owner tells it from another.
  const given = [block?.controllerCloud, details?.givenCredential].filter(Boolean).join(' ');
  return {
    projectId: api.identity.project.id,
    region: api.endpoints.region,
    ...(details?.borrowed && { borrowed: details.borrowed }),
    credential: ownerInUse(scope) ?? (given || null),
    ...backupSettings(scope, 'https'),
    ...(details?.storeKeys && { storeKeys: details.storeKeys }),
  };
}

export function controllerFor(
  scope: Scope,
  spec: ClusterSpec,
  kinds: Kinds,
  observation: Observation,
): CloudController {
  const { api, details } = scope;
  // Left to itself, the controller asks for amphora, whatever the cloud's default is.
  const provider = details?.balancer?.provider ?? (observation.of(kinds.balancer)[0]?.state.provider || undefined);
  const config = iniText({
    Networking: { 'ipv6-support-disabled': spec.network.ipFamily === 'ipv4' },
    LoadBalancer: {
      enabled: api.has('octavia'),
      'subnet-id': details?.borrowed?.ipv4.id ?? observation.of(kinds.subnet).find(({ key }) => key === 'ipv4')?.id,
      'floating-network-id': details?.externalNetworkId,
      'lb-provider': provider,
      'lb-method': provider === 'ovn' ? 'SOURCE_IP_PORT' : undefined,
      'flavor-id': details?.balancer?.flavorId,
      'create-monitor': true,
      // It costs a group for each Service. An amphora comes from the subnet, to which node ports are open by default.
      'manage-security-groups': !isAmphora(provider) || spec.network.nodePortCidrs !== undefined,
    },
  });
  return {
    provider: 'openstack',
    image: `${IMAGE}:${releaseOf(spec.kubernetes.version).controllers.openstack}`,
    command: ['/bin/openstack-cloud-controller-manager'],
    args: [],
    config,
    settings: { credential: scope.block?.controllerCloud ?? ownerInUse(scope) ?? null },
  };
}
