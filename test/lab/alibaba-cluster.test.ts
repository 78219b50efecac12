// The real CLI against the simulated Alibaba Cloud, with every instance booted in the node lab.
import { expect, test } from 'vitest';
import { resolveTarget } from '../../src/cluster/context/target.ts';
import { replaceSecrets, withCluster } from '../../src/cluster/state/handle.ts';
import { apply } from '../../src/index.ts';
import { joinRevisionOf } from '../../src/kubernetes/joins/revision.ts';
import { generateSecrets } from '../../src/kubernetes/pki/secrets.ts';
import { issueCertificate } from '../../src/kubernetes/pki/x509.ts';
import { alibabaSpec } from '../alibaba/harness.ts';
import { startAlibabaRig } from '../support/rig/alibaba.ts';
import {
  eventually,
  expectJoinedByIdentity,
  expectNoLeak,
  expectPodAnswers,
  expectReadyNodes,
  keyFragments,
} from '../support/rig/checks.ts';
import { LAB_CIDR } from '../support/rig/world.ts';

test('a dual-stack control plane and worker become Ready through a bastion, trust two CAs, and leave nothing', {
  timeout: 1_200_000,
}, async () => {
  const { account, rig } = await startAlibabaRig();
  const cluster = alibabaSpec('shop', {
    network: { cidr: LAB_CIDR, ipFamily: 'dual-stack' },
    workers: [{ name: 'general', count: 1, machineType: 'ecs.g7.large', capacity: 'spot' }],
  });

  // As in the middle of a rotation: a second CA is trusted, and the first signs.
  await apply(cluster, { env: account.env, only: 'infrastructure' });
  const trusted = await withCluster(resolveTarget(cluster), { env: account.env }, (handle) =>
    handle.locked('test', {}, async (locked) => {
      await handle.require();
      const [secrets, other] = [await handle.secrets(), await generateSecrets(handle.identity, new Date())];
      for (const [name, all] of Object.entries(secrets.authorities)) all.push(...other.authorities[name]);
      await replaceSecrets(locked, secrets, [joinRevisionOf(secrets)]);
      return secrets.authorities.cluster;
    }),
  );
  const { stderr } = await rig.keelson(['apply', '--yes', '--timeout', '12m'], cluster);
  expect(stderr).toContain('through the bastion');
  const { stdout: kubeconfig } = await rig.keelson(['kubeconfig'], cluster);
  await expectJoinedByIdentity(rig, kubeconfig);
  for (const { metadata, status } of await expectReadyNodes(rig, kubeconfig, 2)) {
    const { privateIp, ipv6 } = rig.machines().find(({ nodeName }) => nodeName === metadata.name);
    const addresses = status.addresses.filter(({ type }) => type === 'InternalIP').map(({ address }) => address);
    expect(addresses).toEqual([privateIp, ipv6]);
  }
  await expectPodAnswers(rig, kubeconfig, 4, 6);
  const [member] = rig.machines('control-plane');
  const subject = { name: 'ann', organisations: ['keelson:admins'] };
  const { certificate, key } = await issueCertificate(trusted[1], subject, new Date(), 600_000);
  const asAnn =
    'echo "$1" >/run/ann; curl -sSf --cacert /etc/kubernetes/pki/ca.crt --cert /run/ann https://localhost:6443/api/v1/nodes';
  expect(await rig.lab.exec(member, 'bash', '-c', asAnn, 'bash', certificate + key)).toContain('NodeList');
  const bundle = trusted.map((each) => each.certificate).join('');
  for (const machine of rig.machines())
    expect(await rig.lab.exec(machine, 'cat', '/etc/kubernetes/pki/ca.crt')).toBe(bundle);
  expect(await account.all('instance')).toHaveLength(2);

  // This metadata service wants a session token, as AWS's does.
  const [worker] = rig.machines('worker');
  expect(await rig.kubectl(kubeconfig, 'get', 'node', worker.nodeName)).not.toContain('SchedulingDisabled');
  rig.giveNotice(worker);
  await expect
    .poll(() => rig.kubectl(kubeconfig, 'get', 'pods', '-o', 'jsonpath={..deletionTimestamp}'), eventually)
    .not.toBe('');
  expect(await rig.kubectl(kubeconfig, 'get', 'node', worker.nodeName)).toContain('SchedulingDisabled');

  const fragments = await keyFragments(rig);
  await rig.keelson(['destroy', '--yes'], cluster);
  expect(await account.inventory()).toEqual({});
  expectNoLeak(rig, fragments);
});
