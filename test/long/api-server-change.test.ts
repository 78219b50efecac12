// The closed cluster of test/lab, and then a change to its API server.
import { expect, it } from 'vitest';
import { eventually, expectReadyNodes } from '../support/rig/checks.ts';
import { APPLY, auditOf, closedCluster, SLOW_MS } from '../support/rig/closed-cluster.ts';

const { kubectl, on, state } = closedCluster();

it('replaces the control plane, and no worker, for a new policy and a new log', { timeout: SLOW_MS }, async () => {
  const { rig, cluster, kubeconfig } = state();
  const [[member], workers] = [rig.machines('control-plane'), rig.machines('worker')];
  const { apiServer } = cluster.spec.kubernetes;
  apiServer.files[0].content = auditOf('configmaps');
  apiServer.args.find(({ name }) => name === 'audit-log-path').value = '/var/log/audit/api.log';
  await rig.keelson([...APPLY, '--allow-disruption'], cluster);

  await rig.caughtUp();
  expect(rig.machines('control-plane').map(({ id }) => id === member.id)).toEqual([false]);
  expect(rig.machines('worker')).toEqual(workers);
  await expectReadyNodes(rig, kubeconfig, 2);
  await kubectl('create', 'configmap', 'later');
  await expect.poll(() => on('control-plane', 'cat /var/log/audit/api.log'), eventually).toContain('"name":"later"');
  expect(JSON.parse((await rig.keelson(['plan', '--json'], cluster)).stdout).changes).toEqual([]);
});
