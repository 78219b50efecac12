import { hashOf } from '../../base/hash.ts';
import { ENTRY, type Write } from '../../model/journal.ts';
import type { Secrets } from '../../model/secrets.ts';

/** Changes with the keys in workers' user data: the token, the CAs that they trust and, once those rotate, SSH's. */
export function joinRevisionOf(secrets: Secrets): Write {
  const { bootstrapTokens, authorities, derivationSeed, sshClientSeeds, hostKeySeeds } = secrets;
  const ssh = derivationSeed ? [sshClientSeeds, hostKeySeeds[0]] : [];
  return ENTRY.joinRevision.to(
    hashOf([bootstrapTokens[0].split('.')[0], authorities.cluster.map(({ certificate }) => certificate), ...ssh]),
  );
}
