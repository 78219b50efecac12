// KubeadmConfig: what Cluster API tells kubeadm and cloud-init.
import type { MachineDraft, PoolDraft } from '../draft.ts';
import { agreed, type Derived, Field } from '../field.ts';
import { commaList, DONE_BY_KEELSON, mappingOf, pairsIn, script, taintIn, taints, union } from '../idioms.ts';
import { type Components, flag, type KubeletDraft, kubeletMap } from '../settings.ts';

/** A mapping until v1beta1, and a list of names and values since. */
const argsAt = (field: Field): Record<string, Field> => mappingOf(field, 'name');
const kubeletArgs = (config: Field, step = 'join'): Record<string, Field> =>
  argsAt(config.at(`${step}Configuration.nodeRegistration.kubeletExtraArgs`));

export function nodeSettings(config: Field): { labels: object; taints: PoolDraft['taints'] } {
  const { 'node-labels': labels = Field.NONE, 'register-with-taints': written = Field.NONE } = kubeletArgs(config);
  const listed = config.at('joinConfiguration.nodeRegistration.taints');
  return {
    labels: Object.fromEntries(
      Object.entries(pairsIn(labels.peek() ?? '')).map(([key, value]) => [key, labels.as(value)]),
    ),
    taints: [...taints(listed), ...commaList(written.peek() ?? '').map((text) => written.as(taintIn(text)))],
  };
}

export function scriptsOf(config: Field): MachineDraft['scripts'] {
  const commands = config.at('preKubeadmCommands');
  if (config.at('format').is('ignition'))
    return commands.leave("they are for Ignition, and Keelson's machines use cloud-init");
  const note = config.at('files').present
    ? "check that it needs none of the source's files, which are left out"
    : undefined;
  return { preJoin: script(commands.items(), note) };
}

export const authorizedKeys = (configs: readonly Field[]): Derived[] =>
  union(
    configs.flatMap((config) => config.at('users').items()).flatMap((user) => user.at('sshAuthorizedKeys').items()),
  );

/** Keelson has one kubelet configuration, so only what all machines share carries over. */
function sharedKubelet(configs: readonly Field[]): KubeletDraft {
  const shared = (name: string): Field => {
    const fields = configs.map((config) => kubeletArgs(config)[name] ?? Field.NONE);
    if (new Set(fields.map((field) => field.peek())).size !== 1) return Field.NONE;
    return agreed([...fields, ...configs.flatMap((config) => kubeletArgs(config, 'init')[name] ?? [])]);
  };
  const pods = shared('max-pods');
  return {
    maxPods: pods.as(pods.number()),
    evictionHard: kubeletMap(shared('eviction-hard')),
    kubeReserved: kubeletMap(shared('kube-reserved')),
    systemReserved: kubeletMap(shared('system-reserved')),
  };
}

function passOverWiring(config: Field): void {
  for (const step of ['init', 'join']) {
    config.at(`${step}Configuration.nodeRegistration.name`).leave(DONE_BY_KEELSON);
    for (const name of ['cloud-provider', 'provider-id']) kubeletArgs(config, step)[name]?.leave(DONE_BY_KEELSON);
  }
  for (const component of ['apiServer', 'controllerManager']) {
    const args = argsAt(config.at(`clusterConfiguration.${component}.extraArgs`));
    for (const name of ['cloud-provider', 'cloud-config']) args[name]?.leave(DONE_BY_KEELSON);
  }
}

/** `configs` are those of all machines, the control plane's among them. */
export function componentSettings(controlPlane: Field, configs: readonly Field[]): Components {
  for (const config of configs) passOverWiring(config);
  const written = controlPlane.at('clusterConfiguration.apiServer.extraArgs');
  // A name may repeat in the list.
  const listed = written.items().map((item): [string, Field] => [item.at('name').text() ?? '', item.at('value')]);
  const args = [...listed, ...written.entries()].filter(([, value]) => !value.why);
  const files = controlPlane
    .at('files')
    .items()
    .filter((file) => file.at('content').present && !file.at('encoding').present)
    .filter((file) => args.some(([, value]) => value.peek() === file.at('path').peek()));
  return {
    kubelet: sharedKubelet(configs),
    apiServer: {
      args: args.filter(([name]) => name !== 'service-account-issuer').map(([name, value]) => flag(name, value)),
      files: files.map((file) =>
        file.as({ name: file.at('path').peek()?.split('/').at(-1), content: file.at('content').script() }),
      ),
    },
    serviceAccountIssuer: argsAt(written)['service-account-issuer'],
  };
}
