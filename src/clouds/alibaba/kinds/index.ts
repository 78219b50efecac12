import type { Scope } from '../scope.ts';
import { bucketKind } from './bucket.ts';
import { dnsNameKind } from './dns-name.ts';
import { podRoleKind, policyKind, roleKind } from './identity.ts';
import { identityProviderKind } from './identity-provider.ts';
import { bastionKind, controlPlaneKind } from './instance.ts';
import { issuerBucketKind } from './issuer-bucket.ts';
import { backendsKind, balancerKind, listenerKind, serverGroupKind } from './load-balancer.ts';
import { addressKind, natGatewayKind, snatEntryKind } from './nat.ts';
import { ipv6GatewayKind, switchKind, vpcKind } from './network.ts';
import { scalingGroupKind } from './scaling-group.ts';
import { securityGroupKind, securityRulesKind } from './security.ts';
import { behindLinkedRoles } from './shared/service-roles.ts';
import { strayWorkerKind } from './stray-worker.ts';

const FACTORIES = {
  vpc: vpcKind,
  vSwitch: switchKind,
  ipv6Gateway: ipv6GatewayKind,
  natGateway: natGatewayKind,
  address: addressKind,
  snatEntry: snatEntryKind,
  securityGroup: securityGroupKind,
  securityRules: securityRulesKind,
  policy: policyKind,
  role: roleKind,
  balancer: balancerKind,
  serverGroup: serverGroupKind,
  backends: backendsKind,
  listener: listenerKind,
  dnsName: dnsNameKind,
  controlPlane: controlPlaneKind,
  bastion: bastionKind,
  scalingGroup: scalingGroupKind,
  strayWorker: strayWorkerKind,
  bucket: bucketKind,
  issuerBucket: issuerBucketKind,
  identityProvider: identityProviderKind,
  podRole: podRoleKind,
};

export type Kinds = { [Name in keyof typeof FACTORIES]: ReturnType<(typeof FACTORIES)[Name]> };

export function kindsFor(scope: Scope): Kinds {
  const guarded = behindLinkedRoles(scope);
  return Object.fromEntries(Object.entries(FACTORIES).map(([name, make]) => [name, guarded(make(scope))])) as Kinds;
}
