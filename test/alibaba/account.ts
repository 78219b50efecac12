// A simulated Alibaba Cloud account, and a client for it that shares no code with the provider.
import { $OpenApiUtil, OpenApiUtil } from '@alicloud/openapi-core';
import Client from '@alicloud/openapi-core/dist/client.js';
import * as sandbox from '../../src/sandbox/alibaba/index.ts';
import type { Simulator } from '../../src/sandbox/cloud.ts';
import { openSandboxAccount, type SandboxAccount } from '../support/sandbox/account.ts';
import { withMachineRights } from './machine-rights.ts';

export const REGION = 'ap-southeast-1';
export const ZONES = ['a', 'b', 'c'].map((letter) => REGION + letter);
export const IMAGE = 'ubuntu_24_04_x64_20G_alibase_20260615.vhd';

const VERSIONS = {
  alidns: '2015-01-09',
  ecs: '2014-05-26',
  ess: '2014-08-28',
  ims: '2019-08-15',
  nlb: '2022-04-30',
  oos: '2019-06-01',
  ram: '2015-05-01',
  slb: '2014-05-15',
  sts: '2015-04-01',
  vpc: '2016-04-28',
};

/** The cloud's JSON, which tests read freely. */
export type Json = ReturnType<typeof JSON.parse>;
export type Caller = (action: string, parameters?: object) => Promise<Json>;

export interface AlibabaAccount extends SandboxAccount {
  /** `service:Action`, past the faults and the log. */
  call: Caller;
  /** The resources of one kind that have all of the tags. */
  all(kind: string, tags?: Record<string, string>): Promise<Json[]>;
}

function configFor(env: Record<string, string>) {
  return new $OpenApiUtil.Config({
    accessKeyId: env.ALIBABA_CLOUD_ACCESS_KEY_ID,
    accessKeySecret: env.ALIBABA_CLOUD_ACCESS_KEY_SECRET,
    endpoint: new URL(env.KEELSON_ALIBABA_ENDPOINT).host,
    protocol: 'http',
  });
}

export function callerFor(env: Record<string, string>): Caller {
  const client = new (Client as Json)(configFor(env));
  return async (name, parameters) => {
    const [service, action] = name.split(':');
    const how = {
      method: 'POST',
      pathname: '/',
      authType: 'AK',
      style: 'RPC',
      reqBodyType: 'formData',
      bodyType: 'json',
    };
    const query = OpenApiUtil.query({ RegionId: REGION, ...parameters });
    return (await client.callApi({ ...how, action, version: VERSIONS[service] }, { query }, {})).body;
  };
}

export const tagList = (tags: Record<string, string>) => Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));

export function tagsOf({ Tags = [] }: Json): Record<string, string> {
  const list = Tags.Tag ?? Tags;
  return Array.isArray(list)
    ? Object.fromEntries(list.map((tag) => [tag.TagKey ?? tag.Key, tag.TagValue ?? tag.Value]))
    : list;
}

export async function openAlibabaAccount(simulator: Simulator = sandbox): Promise<AlibabaAccount> {
  const account = await openSandboxAccount('alibaba', withMachineRights(simulator));
  return {
    ...account,
    call: callerFor(account.directEnv),
    async all(kind, tags = {}) {
      const items = Object.values((await account.inventory())[kind] ?? {});
      return items.filter((item) => Object.entries(tags).every(([key, value]) => tagsOf(item)[key] === value));
    },
  };
}
