import type { Kind } from '../../../engine/resource.ts';
import { backupPrefixKind } from '../../kit/buckets/kinds.ts';
import { s3Buckets } from '../api/s3.ts';
import type { Scope } from '../scope.ts';
import { addressKind, existingAddressKind } from './address.ts';
import { credentialKind } from './credential.ts';
import { dnsNameKind } from './dns-name.ts';
import { leftoverKinds } from './leftovers.ts';
import { balancerKind, listenerKind, Octavia } from './load-balancer.ts';
import { networkKind, routerInterfaceKind, routerKind, subnetKind } from './network.ts';
import { poolKind } from './pool.ts';
import { securityGroupKind, securityRulesKind } from './security.ts';
import { bastionKind, controlPlaneKind, serverGroupKind } from './server/index.ts';
import type { Servers } from './server/lifecycle.ts';
import { sweptKinds } from './swept.ts';

export interface Kinds {
  network: ReturnType<typeof networkKind>;
  subnet: ReturnType<typeof subnetKind>;
  router: ReturnType<typeof routerKind>;
  routerInterface: ReturnType<typeof routerInterfaceKind>;
  securityGroup: ReturnType<typeof securityGroupKind>;
  securityRules: ReturnType<typeof securityRulesKind>;
  serverGroup: ReturnType<typeof serverGroupKind>;
  controlPlane: ReturnType<typeof controlPlaneKind>;
  pool: ReturnType<typeof poolKind>;
  bastion: ReturnType<typeof bastionKind>;
  balancer: ReturnType<typeof balancerKind>;
  listener: ReturnType<typeof listenerKind>;
  address: ReturnType<typeof addressKind>;
  existingAddress: ReturnType<typeof existingAddressKind>;
  dnsName: ReturnType<typeof dnsNameKind>;
  credential: ReturnType<typeof credentialKind>;
}

/** Those that a blueprint declares, and all. */
export function kindsFor(scope: Scope, servers: Servers): { kinds: Kinds; all: Kind[] } {
  const octavia = new Octavia(scope);
  const kinds: Kinds = {
    network: networkKind(scope),
    subnet: subnetKind(scope),
    router: routerKind(scope),
    routerInterface: routerInterfaceKind(scope),
    securityGroup: securityGroupKind(scope, servers),
    securityRules: securityRulesKind(scope),
    serverGroup: serverGroupKind(scope),
    controlPlane: controlPlaneKind(scope, servers),
    pool: poolKind(scope, servers),
    bastion: bastionKind(scope, servers),
    balancer: balancerKind(scope, octavia),
    listener: listenerKind(scope, octavia),
    address: addressKind(scope),
    existingAddress: existingAddressKind(scope),
    dnsName: dnsNameKind(scope),
    credential: credentialKind(scope),
  };
  const prefix = backupPrefixKind(scope, s3Buckets(scope.api), { read: [], write: [] });
  return {
    kinds,
    all: [...Object.values(kinds), ...leftoverKinds(scope, servers), ...sweptKinds(scope, octavia), prefix],
  };
}
