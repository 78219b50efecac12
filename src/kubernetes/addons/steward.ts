// What the steward may do in the cluster, and the objects that it keeps its state in. It can create none.
import type { Manifest, Rule } from '../../model/integrations.ts';
import { LEDGER } from '../joins/ledger.ts';
import { SIGNERS } from '../joins/protocol.ts';
import { DUTIES, type Duties, LEASES, REPORT, SEALED_STATE, STEWARD_USER } from '../steward/objects.ts';
import { rights, user } from './objects.ts';

const CERTIFICATES = 'certificates.k8s.io';
const names = (...objects: Manifest[]): string[] => objects.map(({ metadata }) => metadata.name);

const EVERYWHERE: Rule[] = [
  [CERTIFICATES, ['certificatesigningrequests'], ['list', 'watch']],
  [CERTIFICATES, ['certificatesigningrequests/approval'], ['patch']],
  [CERTIFICATES, ['signers'], ['approve'], Object.values(SIGNERS)],
  ['', ['nodes'], ['get', 'list', 'watch', 'patch', 'delete']],
  ['', ['pods', 'persistentvolumes'], ['list']],
  ['', ['pods/eviction'], ['create']],
];

const IN_KUBE_SYSTEM: Rule[] = [
  ['', ['configmaps'], ['get', 'patch'], names(REPORT, LEDGER)],
  ['', ['configmaps'], ['get'], names(DUTIES, SEALED_STATE)],
  ['coordination.k8s.io', ['leases'], ['get', 'patch'], names(LEASES.acting, LEASES.renewal)],
  ['coordination.k8s.io', ['leases'], ['get'], names(LEASES.run)],
];

export function stewardObjects(duties: Duties): Manifest[] {
  return [
    REPORT,
    LEASES.acting,
    LEASES.renewal,
    { ...DUTIES, data: { duties: JSON.stringify(duties) } },
    ...rights(STEWARD_USER, user(STEWARD_USER), EVERYWHERE, IN_KUBE_SYSTEM),
  ];
}
