// Records and secrets as parameters of CloudOps Orchestration Service (OOS), which needs no bucket.
import * as z from 'zod';
import { allFinished } from '../../base/runtime.ts';
import { faultOf, unless } from '../../engine/faults.ts';
import type { Entries, Store } from '../../engine/store.ts';
import type { Api } from './api/client.ts';
import { listing } from './api/listing.ts';
import { persist } from './persist.ts';
import { writeTags } from './tagging.ts';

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

export async function recordEntries(api: Api): Promise<{ cluster: string; entry: string }[]> {
  return [...(await READERS.records(api, '')).keys()].flatMap((name) => {
    const [cluster, entry, deeper] = name.split('/');
    return cluster && entry && !deeper ? [{ cluster, entry }] : [];
  });
}

export function parameterStore(api: Api, store: StoreName, clusterName: string): Store {
  const { root, noun, type: Type } = STORES[store];
  const full = (name: string): string => `${root}${clusterName}/${name}`;

  async function put(Name: string, Value: string): Promise<void> {
    try {
      await api.send(`oos:Update${noun}`, { Name, Value });
    } catch (error) {
      if (faultOf(error) !== 'missing') throw error;
      await api.send(`oos:Create${noun}`, { Name, Value, Type });
    }
  }

  return {
    maxBytes: MAX_BYTES,
    list: () => READERS[store](api, `${clusterName}/`),
    async create(name, Value, tags) {
      await unless(
        'exists',
        api.send(`oos:Create${noun}`, { Name: full(name), Value, Type, Tags: JSON.stringify(tags) }),
      );
    },
    // An entry that is very new can be unknown to an update, and yet be in the way of a create.
    overwrite: (name, value) => persist(api.runtime, full(name), ['exists'], () => put(full(name), value)),
    async delete(names) {
      await allFinished(names.map((name) => unless('missing', api.send(`oos:Delete${noun}`, { Name: full(name) }))));
    },
    async retag(names, set, removed) {
      const subject = { service: 'oos', type: noun.toLowerCase() } as const;
      await persist(api.runtime, full(''), ['missing'], () =>
        writeTags(api, subject, names.map(full), { set, removed: [...removed] }),
      );
    },
  };
}
