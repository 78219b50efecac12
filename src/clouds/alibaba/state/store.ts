// Records and secrets as parameters of CloudOps Orchestration Service (OOS), which needs no bucket.
import * as z from 'zod';
import { allFinished } from '../../../base/runtime.ts';
import { CloudError, type Fault, faultOf, unless } from '../../../engine/faults.ts';
import { poll } from '../../../engine/patience.ts';
import type { Entries, SecretStore, Store } from '../../../engine/store.ts';
import type { AlibabaSpec } from '../../../spec/clouds/alibaba.ts';
import { entriesNamed } from '../../kit/discovery.ts';
import { persist } from '../../kit/persist.ts';
import type { RecordEntry } from '../../provider.ts';
import type { Api } from '../api/client.ts';
import { listing } from '../api/listing.ts';
import { writeTags } from '../api/tagging.ts';

/** Apart in both path and action, so that a policy can allow the one and not the other. */
const STORES = {
  records: { root: '/keelson/', noun: 'Parameter', type: 'String', reading: {} },
  secrets: { root: '/keelson-secrets/', noun: 'SecretParameter', type: 'Secret', reading: { WithDecryption: true } },
} as const;
type StoreName = keyof typeof STORES;

const MAX_BYTES = 4096;

function reader(store: StoreName): (api: Api, folder: string) => Promise<Entries> {
  const { root, noun, reading } = STORES[store];
  const source = { action: `oos:Get${noun}sByPath`, at: 'Parameters', id: 'Name', paging: 'token', size: 10 } as const;
  const read = listing(source, { Value: z.string() });
  return async (api, folder) => {
    const Path = root + folder;
    const parameters = await read(api, { Path, Recursive: folder === '', ...reading });
    return new Map(
      parameters.filter(({ id }) => id.startsWith(Path)).map(({ id, Value }) => [id.slice(Path.length), Value]),
    );
  };
}
const READERS = { records: reader('records'), secrets: reader('secrets') };

export async function recordEntries(api: Api): Promise<RecordEntry[]> {
  return entriesNamed([...(await READERS.records(api, '')).keys()], '/');
}

const secretNames = listing(
  { action: 'oos:ListSecretParameters', at: 'Parameters', id: 'Name', paging: 'token', size: 50 },
  {},
);

export function secretStore(api: Api, clusterName: string, kms: AlibabaSpec['secretsKms']): SecretStore {
  const Path = `${STORES.secrets.root}${clusterName}/`;
  return {
    ...parameterStore(api, 'secrets', clusterName, kms),
    names: async () =>
      (await secretNames(api, { Path })).flatMap(({ id }) => (id.startsWith(Path) ? id.slice(Path.length) : [])),
  };
}

const SHOWS_WITHIN_MS = 5000;
const KMS_FAULTS: readonly Fault[] = ['invalid', 'missing', 'forbidden', 'quota'];
const KMS_HINT =
  'OOS keeps secrets in KMS, which may need an instance and a key: name them in spec.cloud.alibaba.secretsKms and grant what `keelson policy` then prints, or write spec.secrets.store: file.';

/** The refusal comes from KMS, whose codes OOS does not document. */
function withKmsHint(error: unknown): never {
  if (!(error instanceof CloudError) || !KMS_FAULTS.includes(error.fault)) throw error;
  const { fault, message, cloudCode, requestId } = error;
  throw new CloudError(fault, message, { cloudCode, requestId, hint: KMS_HINT });
}

export function parameterStore(
  api: Api,
  store: StoreName,
  clusterName: string,
  kms?: AlibabaSpec['secretsKms'],
): Store {
  const { root, noun, type: Type } = STORES[store];
  const full = (name: string): string => `${root}${clusterName}/${name}`;

  /** What this run made, and may be too new to be known everywhere. */
  const made = new Set<string>();

  function create(Name: string, Value: string, Tags?: string): Promise<void> {
    const request = { Name, Value, Type, Tags, DKMSInstanceId: kms?.instanceId, KeyId: kms?.keyId };
    const sent = api.send(`oos:Create${noun}`, request);
    return store === 'secrets' ? sent.catch(withKmsHint) : sent;
  }

  async function put(Name: string, Value: string): Promise<void> {
    try {
      await api.send(`oos:Update${noun}`, { Name, Value });
    } catch (error) {
      if (faultOf(error) !== 'missing') throw error;
      await create(Name, Value);
    }
  }

  return {
    maxBytes: MAX_BYTES,
    list: () => READERS[store](api, `${clusterName}/`),
    async create(name, Value, tags) {
      await unless('exists', create(full(name), Value, JSON.stringify(tags)));
      made.add(name);
    },
    // An entry that is very new can be unknown to an update, and yet be in the way of a create.
    overwrite: (name, value) => persist(api.runtime, full(name), ['exists'], () => put(full(name), value)),
    async delete(names) {
      const remove = (name: string): Promise<true | undefined> =>
        unless(
          'missing',
          api.send(`oos:Delete${noun}`, { Name: full(name) }).then(() => true as const),
        );
      await allFinished(
        names.map((name) => poll(api.runtime, made.delete(name) ? SHOWS_WITHIN_MS : 0, () => remove(name))),
      );
    },
    async retag(names, set, removed) {
      const subject = { service: 'oos', type: noun.toLowerCase() } as const;
      await persist(api.runtime, full(''), ['missing'], () =>
        writeTags(api, subject, names.map(full), { set, removed: [...removed] }),
      );
    },
  };
}
