// A cluster on emulated AWS and the node lab, for one file's tests, which run in order.
import { afterAll, beforeAll, expect } from 'vitest';
import { type AwsAccount, openAwsAccount } from '../support/aws/account.ts';
import { awsAdapter } from '../support/rig/aws.ts';
import { eventually } from '../support/rig/checks.ts';
import { clusterWith, machineType, tellAsStory } from '../support/rig/day-two.ts';
import { Rig, type RigOptions } from '../support/rig/rig.ts';

export const SLOW = { timeout: 1_200_000 };
export const APPLY = ['apply', '--yes', '--timeout', '15m'];

export class Story {
  account!: AwsAccount;
  rig!: Rig;
  kubeconfig = '';
  readonly cluster: object;

  constructor(controlPlanes: number, options: RigOptions, version = '1.34.3') {
    this.cluster = clusterWith({
      kubernetes: { version },
      zones: ['us-east-1a'],
      controlPlane: { count: controlPlanes, machineType },
      workers: [{ name: 'general', count: 1, machineType }],
    });
    beforeAll(async () => {
      this.account = await openAwsAccount();
      this.rig = await Rig.start(awsAdapter(this.account), options);
      await this.run(...APPLY);
      this.kubeconfig = (await this.run('kubeconfig')).stdout;
    }, SLOW.timeout);
    tellAsStory(() => this.rig);
    afterAll(() => this.rig?.close().finally(() => this.account.close()));
  }

  start = (...args: string[]) => this.rig.spawn(args, this.cluster);
  run = (...args: string[]) => this.rig.keelson(args, this.cluster);
  json = async (...args: string[]) => JSON.parse((await this.run(...args, '--json')).stdout);

  /** Waits for the load balancer, which takes a moment to notice a server that has come back. */
  async kubectl(...args: string[]): Promise<string> {
    await expect.poll(() => this.rig.kubectl(this.kubeconfig, 'get', '--raw', '/readyz'), eventually).toBe('ok');
    return this.rig.kubectl(this.kubeconfig, ...args);
  }

  async terminate(machines: { id: string }[]): Promise<void> {
    await this.account.direct.ec2.terminateInstances({ InstanceIds: machines.map(({ id }) => id) });
    await this.rig.caughtUp();
  }
}

export async function loseSecrets({ direct: { ssm } }: AwsAccount): Promise<void> {
  const { Parameters = [] } = await ssm.getParametersByPath({ Path: '/keelson-secrets', Recursive: true });
  await ssm.deleteParameters({ Names: Parameters.map(({ Name }) => Name!) });
}
