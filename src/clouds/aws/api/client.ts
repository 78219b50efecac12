// Signs in to AWS, and holds one client per service.
import { required } from '../../../base/errors.ts';
import { allFinished, type Runtime } from '../../../base/runtime.ts';
import type { Calls } from '../../../engine/calls.ts';
import type { AwsSpec } from '../../../spec/clouds/aws.ts';
import { refusal } from '../../kit/refusals.ts';
import type { CloudClock } from '../../provider.ts';
import { SERVICES } from './commands.ts';
import { Connections, type Services } from './connections.ts';
import { ownCredentials } from './credentials.ts';
import { type Credentials, type CredentialSource, renewed } from './renewal.ts';
import type { S3Access } from './s3.ts';
import type { Service } from './service.ts';

export interface Aws extends Services<typeof SERVICES>, S3Access {
  readonly accountId: string;
  readonly partition: string;
  readonly callerArn: string;
  readonly emulated: boolean;
  readonly clock: CloudClock;
  close(): void;
}

export function assumedCredentials(
  sts: Service<typeof SERVICES.sts>,
  role: NonNullable<AwsSpec['assumeRole']>,
  clock: CloudClock,
): CredentialSource {
  const assume = async (): Promise<Credentials> => {
    const reply = await sts.call('AssumeRole', {
      RoleArn: role.arn,
      ExternalId: role.externalId,
      RoleSessionName: 'keelson',
    });
    const granted = required(reply.Credentials, 'credentials from sts:AssumeRole');
    return {
      accessKeyId: required(granted.AccessKeyId, 'an access key'),
      secretAccessKey: required(granted.SecretAccessKey, 'a secret key'),
      sessionToken: granted.SessionToken,
      expiration: granted.Expiration,
    };
  };
  return renewed(assume, clock);
}

async function identityOf(sts: Aws['sts'], spec: AwsSpec): Promise<Pick<Aws, 'accountId' | 'callerArn'>> {
  const identity = await sts.call('GetCallerIdentity', {});
  const accountId = required(identity.Account, 'an account id');
  if (spec.accountId !== undefined && spec.accountId !== accountId) {
    const message = `spec.cloud.aws.accountId is ${spec.accountId}, but the credentials belong to account ${accountId}`;
    throw refusal(message, 'Use the credentials of that account.');
  }
  return { accountId, callerArn: required(identity.Arn, "the caller's ARN") };
}

/** `readMeanwhile` runs before the account is known. If both fail, the sign-in's error counts. */
export async function signIn(
  spec: AwsSpec,
  runtime: Runtime,
  calls: Calls,
  readMeanwhile?: (services: Services<typeof SERVICES>) => Promise<void>,
): Promise<Aws> {
  const { region, assumeRole } = spec;
  const connections = new Connections(runtime, calls, region);
  const own = ownCredentials(runtime, region, connections.agents);
  const assumed =
    assumeRole && assumedCredentials(connections.services(SERVICES, own).sts, assumeRole, connections.clock);
  const services = connections.services(SERVICES, assumed ?? own, assumed);
  try {
    const [{ accountId, callerArn }] = await allFinished([identityOf(services.sts, spec), readMeanwhile?.(services)]);
    return {
      ...services,
      region,
      accountId,
      callerArn,
      runtime,
      calls,
      agents: connections.agents,
      credentials: assumed ?? own,
      partition: callerArn.split(':')[1] ?? 'aws',
      clock: connections.clock,
      get emulated(): boolean {
        return connections.sawLoopback;
      },
      close: () => connections.close(),
    };
  } catch (error) {
    connections.close();
    throw error;
  }
}
