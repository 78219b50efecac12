// Whom a joining member talks to. Until it has joined, kubeadm trusts only the CA that it signs with, and in the middle
// of a rotation the members' certificates come from two.
import { X509Certificate } from 'node:crypto';
import type { Machine } from '../../model/machines.ts';
import type { KeyPair, Secrets } from '../../model/secrets.ts';
import type { ClusterConnection } from '../remote/connection.ts';
import { NotYet, notYetIfUnreachable, unreachable } from '../wait.ts';
import { membersOf } from './slots.ts';

const SERVING_CERTIFICATE = 'cat /etc/kubernetes/pki/apiserver.crt';

/** The members that serve under one CA, and the secrets with that CA first. */
export async function joinPeers(connection: ClusterConnection): Promise<{ peers: Machine[]; secrets: Secrets }> {
  const [members, secrets] = [membersOf(connection.run.facts()), await connection.run.secrets()];
  const { cluster } = secrets.authorities;
  if (cluster.length === 1) return { peers: members, secrets };
  return connection.retry("the members' certificates", async () => {
    const served = new Map<Machine, X509Certificate>();
    for (const member of members) {
      const pem = await connection.shell(member, SERVING_CERTIFICATE).catch(notYetIfUnreachable);
      if (!(pem instanceof NotYet)) served.set(member, new X509Certificate(pem));
    }
    const under = ({ certificate }: KeyPair): Machine[] =>
      members.filter((member) => served.get(member)?.verify(new X509Certificate(certificate).publicKey));
    const signer = cluster.find((authority) => under(authority).length > 0);
    if (!signer) throw unreachable('no member answers');
    const ordered: typeof cluster = [signer, ...cluster.filter((authority) => authority !== signer)];
    return { peers: under(signer), secrets: { ...secrets, authorities: { ...secrets.authorities, cluster: ordered } } };
  });
}
