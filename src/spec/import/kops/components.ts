// What a kOps Cluster says of Kubernetes' components, and of how machines reach the internet.
import type { SpecDraft } from '../draft.ts';
import { Derived, type Field } from '../field.ts';
import { commaList, DONE_BY_KEELSON } from '../idioms.ts';
import { type Components, flag, flagsAt, kubeletSettings, registryMirrors } from '../settings.ts';

/** Fields whose flag is their name with hyphens. Those that wire the API server into kOps's cluster are not here. */
const PLAIN_FLAGS = `auditLogFormat auditLogPath auditPolicyFile auditWebhookBatchBufferSize auditWebhookBatchMaxSize
  auditWebhookBatchMaxWait auditWebhookBatchThrottleBurst auditWebhookBatchThrottleEnable auditWebhookBatchThrottleQps
  auditWebhookConfigFile auditWebhookInitialBackoff auditWebhookMode admissionControlConfigFile apiAudiences
  authenticationTokenWebhookCacheTtl authenticationTokenWebhookConfigFile corsAllowedOrigins
  defaultNotReadyTolerationSeconds defaultUnreachableTolerationSeconds deleteCollectionWorkers disableAdmissionPlugins
  enableAggregatorRouting eventTTL featureGates goawayChance maxMutatingRequestsInflight maxRequestsInflight
  minRequestTimeout oidcClientID oidcGroupsClaim oidcGroupsPrefix oidcIssuerURL oidcUsernameClaim oidcUsernamePrefix
  requestTimeout runtimeConfig serviceNodePortRange tlsCipherSuites tlsMinVersion watchCache watchCacheSizes`.split(
  /\s+/,
);

const FLAGS = {
  ...Object.fromEntries(PLAIN_FLAGS.map((name) => [name.replace(/[A-Z]+/g, '-$&').toLowerCase(), name])),
  'audit-log-maxage': 'auditLogMaxAge',
  'audit-log-maxbackup': 'auditLogMaxBackups',
  'audit-log-maxsize': 'auditLogMaxSize',
  'authentication-config': 'authenticationConfigFile',
  'enable-admission-plugins': 'enableAdmissionPlugins appendAdmissionPlugins',
  'oidc-ca-file': 'oidcCAFile',
  profiling: 'enableProfiling',
  v: 'logLevel',
};

/** The file assets that a flag names. */
function filesFor(spec: Field): object[] {
  const paths = Object.values(FLAGS).map((name) => spec.at(`kubeAPIServer.${name}`).peek());
  return spec
    .at('fileAssets')
    .items()
    .flatMap((asset) => {
      const path = asset.at('path');
      if (!path.present || !paths.includes(path.peek()) || asset.at('isBase64').isTrue) return [];
      return asset.as({ name: path.peek()?.split('/').at(-1), content: asset.at('content').script() }) ?? [];
    });
}

export function componentSettings(spec: Field): Components {
  const server = spec.at('kubeAPIServer');
  const claims = server
    .at('oidcRequiredClaim')
    .items()
    .map((claim) => flag('oidc-required-claim', claim));
  if (spec.at('kubelet.anonymousAuth').isFalse) spec.at('kubelet.anonymousAuth').leave(DONE_BY_KEELSON);
  spec.at('masterKubelet', 'controlPlaneKubelet').follow(spec.at('kubelet'));
  return {
    kubelet: kubeletSettings(spec.at('kubelet')),
    apiServer: { args: [...flagsAt(server, FLAGS), ...claims], files: filesFor(spec) },
    serviceAccountIssuer: server.at('serviceAccountIssuer'),
  };
}

export function machineSettings(spec: Field): Pick<SpecDraft, 'proxy' | 'mirrors'> {
  const egress = spec.at('egressProxy', 'networking.egressProxy');
  const [host, port] = [egress.at('httpProxy.host'), egress.at('httpProxy.port')];
  const address = [host, port].flatMap((part) => part.peek() ?? []).join(':');
  const url = new Derived(address.includes('://') ? address : `http://${address}`, [host, port]);
  return {
    proxy: host.present ? { url, noProxy: egress.at('excludes').map(commaList) } : undefined,
    mirrors: { registries: registryMirrors(spec.at('containerd.registryMirrors'), (entry) => entry) },
  };
}
