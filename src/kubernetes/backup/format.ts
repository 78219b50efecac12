// What a backup holds. It is a gzipped tar of these entries, in this order, and as a rule inside an age file.
import * as z from 'zod';
import { KeelsonError } from '../../base/errors.ts';
import type { Environment } from '../../base/runtime.ts';
import { secretsSchema } from '../../model/secrets.ts';

export const FORMAT = 2;
export const PASSPHRASE_VARIABLE = 'KEELSON_BACKUP_PASSPHRASE';

export const ENTRIES = {
  manifest: 'manifest.json',
  state: 'cluster.json',
  /** In place of `state`: the same as an age file of its own, since the steward may not read it. */
  sealedState: 'cluster.json.age',
  snapshot: 'snapshot.db',
};

export const identitySchema = z.object({ name: z.string(), id: z.string() });

export const manifestSchema = z.object({
  cluster: identitySchema,
  createdAt: z.iso.datetime(),
  kubernetesVersion: z.string().regex(/^\d+\.\d+\.\d+$/),
});
export type Manifest = z.output<typeof manifestSchema>;

export interface BackupManifest extends Manifest {
  /** What the record said of the add-ons, which is true again once this data is back. */
  addons: Record<string, string>;
}

/** The record as the cloud stores it. Its own schemas say the rest. */
const recordSchema = z.object({
  head: z.looseObject({ id: z.string() }),
  body: z.looseObject({
    document: z.looseObject({ metadata: z.looseObject({ name: z.string() }) }),
    applied: z.record(z.string(), z.string()),
  }),
});

export const stateSchema = z.object({
  place: z.object({ cloud: z.string(), account: z.string(), region: z.string() }),
  record: recordSchema,
  secrets: secretsSchema,
});
/** All that Keelson keeps of a cluster outside etcd. */
export type ClusterState = z.output<typeof stateSchema>;

export const damaged = (label: string, what: string): KeelsonError =>
  new KeelsonError('corrupt', `The backup ${label} is damaged: ${what}`, 'Use another copy of it, or another backup.');

export const notABackup = (label: string): KeelsonError =>
  new KeelsonError('usage', `${label} is not a Keelson backup`, 'Name a file that `keelson backup` wrote.');

export const newerFormat = (label: string, format: number): KeelsonError =>
  new KeelsonError(
    'refused',
    `The backup ${label} has format ${format}, which a newer Keelson wrote`,
    'Upgrade Keelson.',
  );

export function lacksPassphrase(label: string, given: string | undefined): KeelsonError {
  const message = given ? `The passphrase does not open the backup ${label}` : `The backup ${label} is encrypted`;
  return new KeelsonError('usage', message, `Give its passphrase with { passphrase } or ${PASSPHRASE_VARIABLE}.`);
}

/** An empty one usually comes from an unset shell variable, and must not pass for "no encryption". */
export function passphraseOf(env: Environment, given?: string): string | undefined {
  const passphrase = given ?? env[PASSPHRASE_VARIABLE];
  if (passphrase !== '') return passphrase;
  const source = given === undefined ? PASSPHRASE_VARIABLE : 'The passphrase';
  throw new KeelsonError('usage', `${source} is empty`, 'Give a passphrase, or leave it unset.');
}
