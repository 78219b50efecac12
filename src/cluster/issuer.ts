import { DEFAULT_ISSUER } from '../kubernetes/api-server.ts';
import { type IssuerDocuments, issuerDocuments } from '../kubernetes/issuer.ts';
import { existingRecord } from './existing.ts';
import { resolveTarget, withSession } from './session.ts';
import type { RunOptions, Target } from './types.ts';
import { secretsPlace, Vault } from './vault.ts';

const UNSET = `spec.kubernetes.serviceAccountIssuer has not been applied, so tokens name ${DEFAULT_ISSUER}, which no cloud can fetch.`;

/** The public documents of the cluster's token issuer. It needs the secret store but no machine. */
export async function issuer(target: Target, options: RunOptions = {}): Promise<IssuerDocuments> {
  const { name, cloud, document } = resolveTarget(target);
  return withSession(cloud, options, async (session) => {
    const { head, body } = await existingRecord(session, name);
    const secrets = await new Vault(session, { name, id: head.id }, secretsPlace(body, document)).read(head.secrets);
    const url = body.document.spec.kubernetes.serviceAccountIssuer;
    if (!url) session.runtime.emit({ type: 'warning', message: UNSET });
    return issuerDocuments(url ?? DEFAULT_ISSUER, secrets);
  });
}
