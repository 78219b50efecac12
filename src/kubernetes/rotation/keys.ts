// What each stage of a rotation makes of the secrets. A stage begins only once every machine has the keys of the one
// before, and machines with the keys of two neighbouring stages work together.
import { randomBytes } from 'node:crypto';
import type { ClusterIdentity } from '../../base/identity.ts';
import type { KeyKind, Rotation, RotationStage } from '../../model/rotation.ts';
import type { Secrets } from '../../model/secrets.ts';
import { newIdentity } from '../backup/age.ts';
import { generateSecrets } from '../pki/secrets.ts';

type List<T> = [T, ...T[]];
/** `pick` finds the same list in other secrets. */
type Edit = <T>(list: List<T>, pick: (secrets: Secrets) => List<T>) => List<T>;
/** The join token goes with the CAs, but is put to use sooner. */
type Part = KeyKind | 'join-token';

function edited(secrets: Secrets, parts: readonly Part[], edit: Edit): Secrets {
  const of = <T>(part: Part, pick: (secrets: Secrets) => List<T>): List<T> =>
    parts.includes(part) ? edit(pick(secrets), pick) : pick(secrets);
  return {
    ...secrets,
    authorities: {
      cluster: of('ca', (each) => each.authorities.cluster),
      etcd: of('ca', (each) => each.authorities.etcd),
      frontProxy: of('ca', (each) => each.authorities.frontProxy),
    },
    bootstrapTokens: of('join-token', (each) => each.bootstrapTokens),
    serviceAccountKeys: of('service-account', (each) => each.serviceAccountKeys),
    encryptionKeys: of('encryption', (each) => each.encryptionKeys),
    sshClientSeeds: of('ssh', (each) => each.sshClientSeeds),
    hostKeySeeds: of('ssh', (each) => each.hostKeySeeds),
  };
}

const partsOf = (keys: readonly KeyKind[]): Part[] => (keys.includes('ca') ? [...keys, 'join-token'] : [...keys]);
const swapped: Edit = ([first, second, ...rest]) => (second === undefined ? [first] : [second, first, ...rest]);

/** The lists whose new key comes first, and so is used. */
function usingNew({ stage, keys }: Rotation): Part[] {
  if (stage === 'reissuing' || stage === 'retiring') return partsOf(keys);
  // No pod trusts the new CA until it has restarted.
  return stage === 'switching' || stage === 'started' ? partsOf(keys).filter((part) => part !== 'ca') : [];
}

export const hasDropped = (stage: RotationStage): boolean => stage === 'retiring' || stage === 'discarding';

/**
 * The first stage: each new key is trusted, and none is used. Backups hold the others, so theirs is used at once. No
 * later stage changes that list, since each of its keys opens some backups.
 */
export async function withNewKeys(
  secrets: Secrets,
  keys: KeyKind[],
  cluster: ClusterIdentity,
  now: Date,
): Promise<Secrets> {
  // Names of their own: a backup may hold the keys of a rotation that was cancelled.
  const suffix = `-${randomBytes(4).toString('hex')}`;
  const fresh = await generateSecrets(cluster, now, suffix);
  const startedAt = now.toISOString();
  return {
    ...edited(secrets, partsOf(keys), ([first, ...rest], pick) => [first, ...pick(fresh), ...rest]),
    ...(keys.includes('ssh') && { derivationSeed: secrets.derivationSeed ?? secrets.hostKeySeeds[0] }),
    ...(keys.includes('backup') && { backupKeys: [await newIdentity(), ...(secrets.backupKeys ?? [])] }),
    rotation: { stage: 'trusting', keys, startedAt },
    rotatedAt: startedAt,
  };
}

/** The secrets of the next stage, or with none of the rotation's end. */
export async function inStage(secrets: Secrets, from: Rotation, stage: RotationStage | undefined): Promise<Secrets> {
  if (!stage) return { ...secrets, rotation: undefined, retiredLogins: undefined };
  const rotation = { ...from, stage };
  const [before, after] = [usingNew(from), usingNew(rotation)];
  const turning = partsOf(from.keys).filter((part) => before.includes(part) !== after.includes(part));
  const ordered = { ...edited(secrets, turning, swapped), rotation };
  if (!hasDropped(stage)) return ordered;

  const [, ...retired] = (await import('../pki/ssh-keys.ts')).clientKeys(ordered);
  return {
    ...edited(ordered, partsOf(from.keys), ([first]) => [first]),
    ...(from.keys.includes('ssh') && { retiredLogins: retired.map(({ publicKey }) => publicKey) }),
  };
}

/** For people's kubeconfigs. Once every API server trusts the new CA it signs, so that they outlast the rotation. */
export function forKubeconfigs(secrets: Secrets): Secrets {
  const { stage, keys = [] } = secrets.rotation ?? {};
  const early = keys.includes('ca') && (stage === 'switching' || stage === 'started');
  return early ? edited(secrets, ['ca'], swapped) : secrets;
}
