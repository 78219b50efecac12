import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, it, onTestFinished } from 'vitest';
import { apply } from '../../src/index.ts';
import { addonsOf } from '../../src/kubernetes/addons/index.ts';
import { isOnControlPlane } from '../../src/kubernetes/addons/objects.ts';
import { daemonImages, pullImagesScript } from '../../src/kubernetes/node/images.ts';
import { machineTemplate } from '../../src/kubernetes/node/templates.ts';
import { etcdOf, NODE_IMAGE } from '../../src/spec/releases.ts';
import { clusterWith } from '../gcp/harness.ts';
import { openGcpAccount } from '../support/sandbox/gcp.ts';
import { bootFacts, cluster, controller, newFacts, secrets, specWith } from './fixtures.ts';

const storage = { name: 'disks', image: 'disks:1', controller: { args: [] }, node: { args: [] }, parameters: {} };
const drivers = { controller, storage };

it.for([
  [{ policy: true }, 'control-plane'],
  [{ policy: true }, 'worker'],
  [{ policy: false, cni: 'none', kubeProxy: 'none' }, 'worker'],
])('with %j, a %s pulls the images of its built-in DaemonSets, and no others', ([network, role]) => {
  const facts = { ...newFacts(), spec: specWith((spec) => Object.assign(spec.network, network)) };
  facts.view.drivers = drivers;
  const daemons = addonsOf(facts)
    .flatMap((addon) => (addon.wanted ? addon.manifests({ bootstrapTokens: [] }) : []))
    .filter((each) => each.kind === 'DaemonSet' && (role !== 'worker' || !isOnControlPlane(each)));
  const named = [...JSON.stringify(daemons).matchAll(/"image":"(.+?)"/g)].map(([, image]) => image);
  expect(new Set(daemonImages(facts.spec, role, drivers))).toEqual(new Set(named));
});

it('pulls what is missing, all at once, whatever fails', () => {
  const folder = mkdtempSync(join(tmpdir(), 'keelson-images-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const spec = specWith();
  const wanted = [
    `keelson ${NODE_IMAGE}`,
    ...[`registry.k8s.io/etcd:${etcdOf('1.34.3')}`, 'r/kube-apiserver:1', ...daemonImages(spec, 'control-plane')].map(
      (image) => `k8s.io ${image}`,
    ),
  ];
  // No pull ends before all have begun.
  const standIns = `kubeadm() { printf 'r/%s:1\\n' kube-apiserver pause etcd; }
    ctr() {
      [ "$4" != list ] || { echo r/pause:1; return; }
      [ "$2" = --timeout ] || return
      echo "$5 \${10}" >>begun
      until (($(wc -l <begun) >= ${wanted.length})); do sleep 0.01; done
      echo "ctr: $5 \${10}" >&2
      return 1
    }`;
  const script = pullImagesScript(spec, 'control-plane').replace('/run/', './');
  const { stdout } = spawnSync('bash', ['-c', `${standIns}\n${script}`], {
    cwd: folder,
    encoding: 'utf8',
    timeout: 20_000,
  });
  expect(stdout.replaceAll('ctr: ', '').trim().split('\n').sort()).toEqual(wanted.sort());
});

it("gives way to the user's scripts in the user data, and changes no fingerprint", async () => {
  const made = (spec, given = drivers) =>
    machineTemplate({
      cluster,
      networkCidr: '10.0.0.0/16',
      image: 'i',
      secrets: async () => secrets,
      spec,
      pool: 'general',
      drivers: given,
    });
  const preInstall = createHash('shake256', { outputLength: 1000 }).digest('base64');
  const template = made(specWith((spec) => (spec.workers[0].scripts = { preInstall })));
  const roomy = await template.userData(bootFacts);
  const tight = await template.userData({ ...bootFacts, maxBytes: roomy.length - 1 });
  expect([roomy, tight].map((data) => gunzipSync(data).includes('disks:1'))).toEqual([true, false]);
  expect(gunzipSync(tight).toString()).toContain(preInstall);
  expect(made(specWith(), {}).fingerprint).toBe(made(specWith()).fingerprint);
});

it("covers a new cluster's default policy engine and its cloud's disk driver", async () => {
  const account = await openGcpAccount();
  onTestFinished(() => account.close());
  await apply(clusterWith(), { env: account.env, only: 'infrastructure' });
  const instances = Object.values((await account.inventory()).instances);
  expect(instances).toHaveLength(3);
  for (const { metadata } of instances)
    expect(metadata.items.find(({ key }) => key === 'user-data').value).toMatch(
      /IMAGES=.*kube-network-policies.*csi-driver/,
    );
});
