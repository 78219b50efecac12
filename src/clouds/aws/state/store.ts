// The record, the lease and the secrets, as SSM parameters.
import type { Parameter } from '@aws-sdk/client-ssm';
import { batches } from '../../../base/lists.ts';
import { allFinished } from '../../../base/runtime.ts';
import { unless } from '../../../engine/faults.ts';
import { poll } from '../../../engine/patience.ts';
import type { SecretStore } from '../../../engine/store.ts';
import { entriesNamed } from '../../kit/discovery.ts';
import type { RecordEntry } from '../../provider.ts';
import type { Aws } from '../api/client.ts';
import { tagList } from '../scope.ts';

/** Apart, so that a policy can allow the one and not the other. */
export const ROOTS = { records: '/keelson', secrets: '/keelson-secrets' } as const;
/** The free tier holds 4 KB. */
const MAX_BYTES = 4000;
const NAMES_PER_DELETE = 10;
const SHOWS_WITHIN_MS = 5000;

async function parametersUnder(
  aws: Pick<Aws, 'ssm'>,
  Path: string,
  options: { Recursive?: boolean; WithDecryption?: boolean },
): Promise<Parameter[]> {
  const parameters = await aws.ssm.all('GetParametersByPath', { Path, MaxResults: 10, ...options }, 'Parameters');
  return parameters.filter(({ Name }) => Name?.startsWith(`${Path}/`));
}

export async function recordEntries(aws: Aws): Promise<RecordEntry[]> {
  const parameters = await parametersUnder(aws, ROOTS.records, { Recursive: true });
  const names = parameters.map(({ Name = '' }) => Name.slice(ROOTS.records.length + 1));
  return entriesNamed(names, '/');
}

export function parameterStore(
  aws: Pick<Aws, 'ssm' | 'runtime'>,
  root: keyof typeof ROOTS,
  clusterName: string,
): SecretStore {
  const { ssm } = aws;
  const path = `${ROOTS[root]}/${clusterName}`;
  const Type = root === 'secrets' ? 'SecureString' : 'String';
  const full = (name: string): string => `${path}/${name}`;
  /** What this run made, and may be too new to be known everywhere. */
  const made = new Set<string>();

  async function remove(batch: string[]): Promise<void> {
    let Names = batch;
    await poll(aws.runtime, SHOWS_WITHIN_MS, async () => {
      const { InvalidParameters = [] } = await ssm.call('DeleteParameters', { Names });
      Names = InvalidParameters.filter((name) => made.has(name));
      return Names.length === 0 || undefined;
    });
    for (const name of batch) made.delete(name);
  }

  return {
    maxBytes: MAX_BYTES,
    async list() {
      const parameters = await parametersUnder(aws, path, { WithDecryption: root === 'secrets' });
      return new Map(parameters.map(({ Name = '', Value = '' }) => [Name.slice(path.length + 1), Value]));
    },
    async names() {
      const ParameterFilters = [{ Key: 'Path', Option: 'OneLevel', Values: [path] }];
      const found = await ssm.all('DescribeParameters', { ParameterFilters, MaxResults: 50 }, 'Parameters');
      return found.flatMap(({ Name }) => (Name?.startsWith(`${path}/`) ? Name.slice(path.length + 1) : []));
    },
    async create(name, Value, tags) {
      await unless(
        'exists',
        ssm.call('PutParameter', { Name: full(name), Value, Type, Overwrite: false, Tags: tagList(tags) }),
      );
      made.add(full(name));
    },
    async overwrite(name, Value) {
      await ssm.call('PutParameter', { Name: full(name), Value, Type, Overwrite: true });
    },
    async delete(names) {
      await allFinished(batches(names.map(full), NAMES_PER_DELETE).map(remove));
    },
    async retag(names, tags, removed) {
      for (const name of names) {
        const subject = { ResourceType: 'Parameter', ResourceId: full(name) } as const;
        if (removed.length > 0) await ssm.call('RemoveTagsFromResource', { ...subject, TagKeys: [...removed] });
        if (Object.keys(tags).length > 0) await ssm.call('AddTagsToResource', { ...subject, Tags: tagList(tags) });
      }
    },
  };
}
