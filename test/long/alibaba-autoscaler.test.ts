// The real CLI gives a running cluster on simulated Alibaba Cloud its first autoscaled pool. The autoscaler's image is a stand-in.
import { expect, test } from 'vitest';
import { alibabaSpec } from '../alibaba/harness.ts';
import { alibabaAdmits } from '../support/pod-tokens.ts';
import { startAlibabaRig } from '../support/rig/alibaba.ts';
import { LAB_CIDR } from '../support/rig/world.ts';

const TOKEN = '/var/lib/kubelet/pods/*/volumes/kubernetes.io~projected/keelson-pod-identity/token';

test('the autoscaler comes after the issuer, and the token that its kubelet mounts passes its role', {
  timeout: 1_800_000,
}, async () => {
  const { account, rig } = await startAlibabaRig();
  const cluster = alibabaSpec('shop', { network: { cidr: LAB_CIDR } });
  await rig.keelson(['apply', '--yes', '--timeout', '12m'], cluster);

  cluster.spec.workers.push({ name: 'batch', machineType: 'ecs.g7.large', autoscale: { min: 0, max: 2 } });
  await rig.keelson(['apply', '--yes', '--allow-disruption', '--timeout', '15m'], cluster);
  expect(JSON.parse((await rig.keelson(['plan', '--json'], cluster)).stdout).changes).toEqual([]);

  const { stdout: kubeconfig } = await rig.keelson(['kubeconfig'], cluster);
  const get = async (...what: string[]) =>
    JSON.parse(await rig.kubectl(kubeconfig, 'get', ...what, '-n', 'kube-system', '-o', 'json'));
  const [{ metadata, spec }, { items: nodes }] = [await get('daemonset', 'cluster-autoscaler'), await get('nodes')];
  for (const node of nodes) expect(metadata.creationTimestamp >= node.metadata.creationTimestamp).toBe(true);
  const [{ args, env }] = spec.template.spec.containers;
  const [{ ScalingGroupId }] = await account.all('scalingGroup', { 'keelson-resource': 'pool-batch' });
  expect(args).toContain(`--nodes=0:2:${ScalingGroupId}`);

  const [roleArn, providerArn] = ['ROLE', 'OIDC_PROVIDER'].map(
    (what) => env.find(({ name }) => name === `ALICLOUD_${what}_ARN`).value,
  );
  const token = await rig.lab.exec(rig.machines('control-plane')[0], 'bash', '-c', `cat ${TOKEN}`);
  const other = await rig.kubectl(
    kubeconfig,
    'create',
    'token',
    'default',
    '-n',
    'kube-system',
    '--audience=sts.aliyuncs.com',
  );
  const verdicts = [token, other].map((each) => alibabaAdmits(account, each.trim(), roleArn, providerArn));
  expect(await Promise.all(verdicts)).toEqual([true, false]);

  await rig.keelson(['destroy', '--yes'], cluster);
  expect(await account.inventory()).toEqual({});
});
