// What a cloud must be able to fetch in order to trust the cluster's service account tokens.
import { createHash, createPublicKey } from 'node:crypto';
import type { Secrets } from '../../model/secrets.ts';
import { keysUrlOf } from '../kubeadm/api-server.ts';

export interface IssuerDocuments {
  /** OpenID Connect's discovery document. */
  discovery: { issuer: string; jwks_uri: string; [field: string]: unknown };
  /** The public keys, as a JSON Web Key Set. */
  jwks: { keys: Record<string, unknown>[] };
}

/** As the API server names the key in each token's header. */
export const keyIdOf = (privateKey: string): string =>
  createHash('sha256')
    .update(createPublicKey(privateKey).export({ type: 'spki', format: 'der' }))
    .digest('base64url');

function webKey(privateKey: string): Record<string, unknown> {
  const { kty, n, e } = createPublicKey(privateKey).export({ format: 'jwk' });
  return { use: 'sig', kty, kid: keyIdOf(privateKey), alg: 'RS256', n, e };
}

export function issuerDocuments(issuer: string, { serviceAccountKeys }: Secrets): IssuerDocuments {
  return {
    discovery: {
      issuer,
      jwks_uri: keysUrlOf(issuer),
      // The standard requires one, and no token is had from it.
      authorization_endpoint: 'urn:kubernetes:programmatic_authorization',
      response_types_supported: ['id_token'],
      subject_types_supported: ['public'],
      id_token_signing_alg_values_supported: ['RS256'],
      claims_supported: ['sub', 'iss'],
    },
    jwks: { keys: serviceAccountKeys.map(webKey) },
  };
}
