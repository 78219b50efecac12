// Signs in as whoever runs Keelson.
import * as z from 'zod';
import type { Runtime } from '../../../base/runtime.ts';
import type { Calls } from '../../../engine/calls.ts';
import type { AlibabaSpec } from '../../../spec/clouds/alibaba.ts';
import { agentsFor } from '../../kit/http.ts';
import { refusal } from '../../kit/refusals.ts';
import { Api } from './client.ts';
import { assumedKeys, ownKeys } from './credentials.ts';
import type { KeySource } from './renewal.ts';

const identitySchema = z.object({ AccountId: z.string(), Arn: z.string() });

export async function signIn(
  spec: AlibabaSpec,
  runtime: Runtime,
  calls: Calls,
): Promise<{ api: Api; caller: string; account: string }> {
  const agents = agentsFor(runtime);
  const signedBy = (keys: KeySource): Api => new Api(spec.region, runtime, calls, { keys, agents });
  const own = signedBy(ownKeys(runtime.env));
  const api = spec.assumeRole
    ? signedBy(assumedKeys((request, reply) => own.ask('sts:AssumeRole', request, reply), own.clock, spec.assumeRole))
    : own;
  const { AccountId, Arn } = await api.ask('sts:GetCallerIdentity', {}, identitySchema);
  if (spec.accountId !== undefined && spec.accountId !== AccountId) {
    const message = `spec.cloud.alibaba.accountId is ${spec.accountId}, but the credentials belong to account ${AccountId}`;
    throw refusal(message, 'Use the credentials of that account.');
  }
  api.account = AccountId;
  return { api, caller: Arn, account: AccountId };
}
