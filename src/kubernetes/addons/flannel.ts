import { isIpv6 } from '../../base/cidr.ts';
import type { ClusterSpec } from '../../spec/schema.ts';
import {
  clusterRole,
  clusterRoleBinding,
  fromField,
  hostDaemon,
  hostPath,
  type Manifest,
  mount,
  namespaced,
  serviceAccount,
} from './objects.ts';

const IMAGE = 'ghcr.io/flannel-io/flannel:v0.27.4';
const PLUGIN_IMAGE = 'ghcr.io/flannel-io/flannel-cni-plugin:v1.8.0-flannel1';
const CONFIG_DIR = '/etc/kube-flannel';
const name = 'flannel';

function settings({ network }: ClusterSpec, nativeRouting: boolean): Record<string, string> {
  const ipv6 = network.podCidrs.find(isIpv6);
  const overlay = {
    Network: network.podCidrs.find((cidr) => !isIpv6(cidr)),
    ...(ipv6 && { EnableIPv6: true, IPv6Network: ipv6 }),
    EnableNFTables: network.kubeProxy === 'nftables',
    Backend: { Type: nativeRouting ? 'alloc' : 'vxlan' },
  };
  const plugins = [
    { type: 'flannel', delegate: { hairpinMode: true, isDefaultGateway: true } },
    { type: 'portmap', capabilities: { portMappings: true } },
  ];
  return {
    'net-conf.json': JSON.stringify(overlay),
    'cni-conf.json': JSON.stringify({ name: 'cbr0', cniVersion: '1.0.0', plugins }),
  };
}

const INSTALLERS = [
  {
    name: 'install-plugin',
    image: PLUGIN_IMAGE,
    command: ['cp', '-f', '/flannel', '/opt/cni/bin/flannel'],
    volumeMounts: [mount('plugins', '/opt/cni/bin')],
  },
  {
    name: 'install-config',
    image: IMAGE,
    command: ['cp', '-f', `${CONFIG_DIR}/cni-conf.json`, '/etc/cni/net.d/10-flannel.conflist'],
    volumeMounts: [mount('networks', '/etc/cni/net.d'), mount('config', CONFIG_DIR, true)],
  },
];

export function flannel(spec: ClusterSpec, nativeRouting: boolean): Manifest[] {
  const data = settings(spec, nativeRouting);
  return [
    namespaced('ServiceAccount', name),
    clusterRole('keelson:flannel', [
      ['', ['pods'], ['get']],
      ['', ['nodes'], ['get', 'list', 'watch']],
      ['', ['nodes/status'], ['patch']],
    ]),
    clusterRoleBinding('keelson:flannel', 'keelson:flannel', serviceAccount(name)),
    namespaced('ConfigMap', name, { data }),
    hostDaemon({
      name,
      config: data,
      container: {
        image: IMAGE,
        command: ['/opt/bin/flanneld', '--kube-subnet-mgr', '--ip-masq'],
        resources: { requests: { cpu: '100m', memory: '50Mi' } },
        securityContext: { capabilities: { add: ['NET_ADMIN', 'NET_RAW'] } },
        env: [fromField('POD_NAME', 'metadata.name'), fromField('POD_NAMESPACE', 'metadata.namespace')],
        volumeMounts: [
          mount('run', '/run/flannel'),
          mount('config', CONFIG_DIR, true),
          mount('xtables-lock', '/run/xtables.lock'),
        ],
      },
      volumes: [
        { name: 'config', configMap: { name } },
        hostPath('run', '/run/flannel', 'DirectoryOrCreate'),
        hostPath('plugins', '/opt/cni/bin', 'DirectoryOrCreate'),
        hostPath('networks', '/etc/cni/net.d', 'DirectoryOrCreate'),
        hostPath('xtables-lock', '/run/xtables.lock', 'FileOrCreate'),
      ],
      pod: { initContainers: INSTALLERS },
    }),
  ];
}
