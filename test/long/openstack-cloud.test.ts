// What is particular to OpenStack, on the real services.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ClusterRecord } from '../../src/cluster/state/record.ts';
import { openSite } from '../../src/cluster/state/site.ts';
import { observe } from '../../src/engine/observation.ts';
import { apply, destroy, list, plan, planDestroy, status } from '../../src/index.ts';
import { additions, failureOf, openBench } from '../contract/runs.ts';
import { openOpenStackAccount, type OpenStackAccount } from '../support/openstack/account.ts';
import { addCloudsFile } from '../support/openstack/clouds-file.ts';
import { connectTo } from '../support/openstack/connect.ts';
import {
  lendNetwork,
  machineType,
  marked,
  openstackHarness,
  openstackSpec,
  publicNetwork,
  serverOf,
} from '../support/openstack/harness.ts';
import { useLab } from '../support/openstack/lab.ts';
import { expectTakenAddressSpared } from '../support/openstack/taken-address.ts';

useLab();
const scratch = () => mkdtempSync(join(process.env.HOME, 'test-'));
const pool = (count: number, fields = {}) => ({ workers: [{ name: 'general', count, machineType, ...fields }] });

async function siteOf(account: OpenStackAccount) {
  const cloud = await connectTo(account);
  const { head, body } = await new ClusterRecord('shop', cloud.records('shop'), undefined).read();
  const site = openSite(cloud, { name: 'shop', id: head.id }, body);
  return { site, observation: await observe(site.kinds) };
}

test("the controllers get controllerCloud's credential, else one made for them, else the run's own with a warning", async () => {
  const { account, options } = await openBench(openstackHarness);
  await addCloudsFile(account);
  const outcome = async (block: object) => {
    const warnings: string[] = [];
    const onEvent = (event) => void (event.type === 'warning' && warnings.push(event.message));
    const { changes } = await plan(openstackSpec('shop', {}, block), { ...options, onEvent });
    return [changes.some(({ kind }) => kind === 'application-credential'), ...warnings];
  };
  expect(await outcome({})).toEqual([true]);
  expect(await outcome({ controllerCloud: 'robot' })).toEqual([false]);
  expect(await outcome({ cloud: 'pipeline', controllerCloud: 'robot' })).toEqual([false]);
  expect(await outcome({ cloud: 'pipeline' })).toEqual([false, expect.stringContaining("this run's own")]);
});

test("the services' own refusals get the common codes, each with a hint", async () => {
  const { account, options, empty } = await openBench(openstackHarness);
  const { admin, direct } = account;
  account.without.services.push('octavia');
  const spec = openstackSpec('shop', {
    controlPlane: { count: 1, machineType, stateDisk: { sizeGb: 10 } },
    workers: [],
  });
  const limits = [
    ['neutron', 'quotas', 'quota', 'router', /router/],
    ['cinder', 'os-quota-sets', 'quota_set', 'gigabytes', /gigabytes/],
    ['nova', 'os-quota-sets', 'quota_set', 'cores', /cores/],
  ] as const;
  const limit = ([service, path, key, name]: (typeof limits)[number], value: number) =>
    admin.call(service, 'PUT', `${path}/${direct.projectId}`, { [key]: { [name]: value } });
  for (const each of limits) await limit(each, 0);
  for (const each of limits) {
    expect(await failureOf(apply(spec, options))).toMatchObject({
      code: 'quota',
      message: expect.stringMatching(each[4]),
      hint: expect.stringContaining('quota'),
    });
    await limit(each, 100);
  }
  await destroy(spec, options);
  expect(await account.inventory()).toEqual(empty);

  account.without.services.pop();
  // As an Octavia with older policies answers a plain member.
  account.refuseWith(({ service }) => service === 'octavia', {
    status: 403,
    message: 'Policy does not allow this request.',
  });
  expect(await failureOf(plan(spec, options))).toMatchObject({
    code: 'forbidden',
    hint: expect.stringContaining('load-balancer_member'),
  });
});

describe('signing in', () => {
  const where = { cloud: 'openstack', region: 'RegionOne' } as const;

  test('needs the private CA, takes versioned catalogue URLs, and refuses another project or a wrong password', async () => {
    const [key, cert] = ['key', 'cert'].map((name) => join(scratch(), name));
    const request =
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab -addext subjectAltName=IP:127.0.0.1';
    execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
    const account = await openOpenStackAccount({
      tls: { key: readFileSync(key, 'utf8'), cert: readFileSync(cert, 'utf8') },
    });
    onTestFinished(() => account.close());
    account.without.catalogUrl = (url, service) =>
      service === 'neutron' ? `${url}/v2.0/` : url.replace(/\/v2\.1$/, '');
    expect((await failureOf(list(where, account))).hint).toContain('OS_CACERT');
    const env = { ...account.env, OS_CACERT: cert, OS_INTERFACE: 'internal' };
    expect(await list(where, { env })).toEqual([]);
    expect((await failureOf(list({ ...where, project: 'other' }, { env }))).message).toContain(
      account.direct.projectId,
    );
    expect((await failureOf(list(where, { env: { ...env, OS_PASSWORD: 'wrong' } }))).code).toBe('unauthenticated');
  });

  test('renews a token that stops working, once for all calls', async () => {
    const { account, options } = await openBench(openstackHarness);
    const signIns = () => account.calls.filter(({ action }) => action === 'POST auth/tokens').length;
    account.refuseWith(({ service }) => service !== 'keystone' && signIns() < 2, {
      status: 401,
      message: 'The token has expired.',
    });
    expect(await list(where, options)).toEqual([]);
    expect(signIns()).toBe(2);
  });
});

describe('clouds differ', () => {
  test('with no Barbican, Octavia or Designate, what needs them is refused by name, and the rest works', async () => {
    const { account, options, writesOf } = await openBench(openstackHarness);
    account.without.services.push('barbican', 'octavia', 'designate');
    const { robot: lent } = await addCloudsFile(account);
    account.env.OS_CLOUD = 'pipeline';
    const empty = await account.inventory();
    const secrets = { store: 'file', path: join(scratch(), 'keys.json') } as const;
    const specWith = (changes = {}, controllerCloud = 'robot') =>
      openstackSpec('shop', { secrets, ...pool(0), ...changes }, { controllerCloud });

    const refusal = async (spec) => (await failureOf(apply(spec, options))).message;
    const writes = await writesOf(async () => {
      expect(await refusal(specWith({ secrets: {} }))).toMatch(/secrets\.store.*Barbican/);
      expect(await refusal(specWith({ controlPlane: { count: 3, machineType } }))).toMatch(
        /controlPlane\.count.*Octavia/,
      );
      expect(
        await refusal(
          specWith({ api: { allowedCidrs: ['203.0.113.0/24'], dnsName: 'a.example.com', dnsZone: 'example.com' } }),
        ),
      ).toMatch(/dnsZone.*Designate/);
      expect(await refusal(specWith({}, 'person'))).toMatch(/controllerCloud.*application credential/);
      await destroy(specWith(), options);
    });
    expect(writes).toEqual([]);

    // The attachment fails five times and then loses its reply, and still only one address is taken.
    let refused = 0;
    const action = 'POST floatingips';
    account.setFaults({
      refuse: { as: 'unavailable', when: (call) => call.action === action && ++refused <= 5 },
      write: { nth: 1, action, mode: 'lost-reply' },
    });
    await apply(specWith(), options);
    expect(account.calls.filter((call) => call.action === action)).toHaveLength(6);
    const { endpoint, pools } = await status(specWith(), options);
    const addresses = await account.direct.list('neutron', 'floatingips');
    expect(addresses).toMatchObject([{ floating_ip_address: pools[0].machines[0].publicIp }]);
    expect(endpoint).toBe(`https://${addresses[0].floating_ip_address}:6443`);
    expect(statSync(secrets.path).mode & 0o777).toBe(0o600);
    const { config } = await (await siteOf(account)).site.controllerCredentials();
    expect(config).toContain(`application-credential-id="${lent.id}"`);
    expect(config).not.toContain(account.env.OS_PASSWORD);

    await destroy(specWith(), options);
    expect(await account.inventory()).toEqual(empty);
  });

  test('with no routers, an internal cluster boots from a volume on a borrowed network', async () => {
    const { account, options } = await openBench(openstackHarness);
    const { networkId } = await lendNetwork(account);
    const before = await account.inventory();
    account.without.extensions.push('router');
    account.without.services.push('octavia');
    expect((await failureOf(plan(openstackSpec('shop'), options))).message).toContain('lacks the extension router');
    const changes = {
      api: { access: 'internal' },
      controlPlane: { count: 1, machineType, disk: { sizeGb: 50 } },
      workers: [],
    } as const;
    const spec = openstackSpec('shop', changes, { existing: { networkId } });
    await apply(spec, options);
    expect((await status(spec, options)).endpoint).toMatch(/^https:\/\/10\.20\.0\./);
    expect(await account.direct.list('cinder', 'volumes/detail')).toMatchObject([
      { size: 50, bootable: 'true', status: 'in-use' },
    ]);
    await destroy(spec, options);
    expect(await account.inventory()).toEqual(before);
  });
});

test('a pool keeps its other machines when one is removed, heals, and leaks nothing for want of a host; a foreign subnet stays', async () => {
  const { account, options, identify, writesOf, empty } = await openBench(openstackHarness);
  const { admin, direct } = account;
  account.without.services.push('octavia');
  await apply(openstackSpec('shop', pool(3)), options);
  const cluster = await identify(openstackSpec('shop'));
  const [first, middle, last] = await Promise.all(
    [0, 1, 2].map((index) => serverOf(account, cluster, `worker-general-${index}`)),
  );
  const workers = async () =>
    (await status(openstackSpec('shop'), options)).pools[1].machines.map(({ id }) => id).sort();

  const { site, observation } = await siteOf(account);
  await site.removeMachine(
    site.view(observation).machines.find(({ id }) => id === middle.id),
    { shrink: true },
  );
  const spec = openstackSpec('shop', pool(2));
  expect((await apply(spec, options)).changes.map(({ kind }) => kind)).toEqual(['record']);
  expect(await workers()).toEqual([first.id, last.id].sort());
  expect((await plan(openstackSpec('shop', pool(1)), options)).changes).toContainEqual(
    expect.objectContaining({ kind: 'machines', name: 'general', disruptive: true }),
  );

  await admin.call('nova', 'POST', `servers/${first.id}/action`, { 'os-resetState': { state: 'error' } });
  await direct.call('nova', 'POST', `servers/${last.id}/action`, { 'os-stop': null });
  await direct.until('nova', `servers/${last.id}`, 'SHUTOFF');
  const { changes } = await apply(spec, options);
  expect(changes).toMatchObject([{ kind: 'pool', disruptive: false }]);
  expect(changes[0].fields).toContainEqual({ path: first.name, from: expect.stringContaining('ERROR'), to: null });
  expect((await workers()).filter((id) => [first.id, last.id].includes(id))).toEqual([last.id]);
  expect(await writesOf(() => apply(spec, options))).toEqual([]);

  const { id, name } = await admin.make('nova', 'flavors', 'flavor', {
    name: `hostless-${account.name}`,
    vcpus: 4,
    ram: 4096,
    disk: 40,
  });
  await admin.call('nova', 'POST', `flavors/${id}/os-extra_specs`, {
    extra_specs: { 'trait:HW_CPU_X86_AVX512F': 'required' },
  });
  const hopeless = openstackSpec('shop', {
    workers: [...pool(2).workers, { name: 'big', count: 1, machineType: name }],
  });
  const ports = (await direct.list('neutron', 'ports')).length;
  for (const attempt of [1, 2]) {
    expect(await failureOf(apply(hopeless, options))).toMatchObject({
      code: 'capacity',
      message: expect.stringContaining('No valid host'),
    });
    expect(await direct.list('neutron', 'ports'), `attempt ${attempt}`).toHaveLength(ports + 1);
  }

  const { id: network_id } = await marked(account, cluster, ['neutron', 'networks'], 'network');
  const theirs = await direct.make('neutron', 'subnets', 'subnet', { network_id, ip_version: 4, cidr: '10.30.0.0/24' });
  expect(await failureOf(destroy(spec, options))).toMatchObject({
    code: 'dependency',
    message: expect.stringContaining(theirs.id),
  });
  await direct.remove('neutron', `subnets/${theirs.id}`);
  await destroy(spec, options);
  expect(await account.inventory()).toEqual(empty);
});

test('a restored copy of a state volume, and an address that has left its Service, are spared', async () => {
  const { account, options, identify, writesOf } = await openBench(openstackHarness);
  const { direct } = account;
  account.without.services.push('octavia');
  const spec = openstackSpec('shop', {
    workers: [],
    controlPlane: { count: 1, machineType, stateDisk: { sizeGb: 10 } },
  });
  const { networkId: network_id } = await lendNetwork(account);
  const before = await account.inventory();
  await apply(spec, options);
  const [cluster, built] = [await identify(spec), await account.inventory()];

  const { metadata } = await marked(account, cluster, ['cinder', 'volumes/detail'], 'control-plane-0');
  const copy = await direct.make('cinder', 'volumes', 'volume', {
    size: 1,
    metadata: { ...metadata, src_backup_id: 'b' },
  });
  await direct.until('cinder', `volumes/${copy.id}`, 'available');
  await direct.make('neutron', 'floatingips', 'floatingip', {
    floating_network_id: await publicNetwork(account),
    port_id: (await direct.make('neutron', 'ports', 'port', { network_id })).id,
    description: `Floating IP for Kubernetes external service default/web from cluster shop-${cluster.id}`,
  });
  const theirs = additions(built, await account.inventory());
  expect(await writesOf(() => apply(spec, options))).toEqual([]);
  await destroy(spec, options);
  expect(additions(before, await account.inventory())).toEqual(theirs);
});

test('S28: etcd and the kubelet admit the same groups by both families; an address that a stranger took stays theirs', async () => {
  const bench = await openBench(openstackHarness);
  const { account, options } = bench;
  const { direct } = account;
  const spec = openstackSpec('shop', { network: { ipFamily: 'dual-stack' }, workers: [] });
  await apply(spec, options);
  const [standard] = await direct.list('neutron', 'security-groups?name=default');
  const rules = (await direct.list('neutron', 'security-group-rules')).filter(
    ({ direction, security_group_id, protocol }) =>
      direction === 'ingress' && security_group_id !== standard.id && ['tcp', null].includes(protocol),
  );
  for (const port of [2379, 2380, 10_250]) {
    const admitting = rules.filter(
      (rule) => (rule.port_range_min ?? 0) <= port && port <= (rule.port_range_max ?? 65_535),
    );
    expect(
      admitting.filter((rule) => !rule.remote_group_id),
      `port ${port}`,
    ).toEqual([]);
    const peers = (family) =>
      new Set(
        admitting
          .filter((rule) => rule.ethertype === family)
          .map((rule) => rule.security_group_id + rule.remote_group_id),
      );
    expect(peers('IPv4').size).toBeGreaterThan(0);
    expect(peers('IPv6')).toEqual(peers('IPv4'));
  }

  const [{ id }] = await direct.list('neutron', 'floatingips');
  await expectTakenAddressSpared(bench, spec, id, 'floatingips');
});

test("an unfit network is refused with no write, an opened port is closed again, and a stranger's is foretold", async () => {
  const { account, options, writesOf, identify } = await openBench(openstackHarness);
  const { direct } = account;
  account.without.services.push('octavia');
  const { networkId, subnetId, routerId } = await lendNetwork(account, { cidr: '10.20.0.0/28' });
  const borrowing = (changes = {}) => openstackSpec('shop', changes, { existing: { subnetId } });
  const refusal = async (changes = {}) => (await failureOf(apply(borrowing(changes), options))).message;
  const writes = await writesOf(async () => {
    const network = (port_security_enabled: boolean) =>
      direct.call('neutron', 'PUT', `networks/${networkId}`, { network: { port_security_enabled } });
    expect(await refusal(pool(1, { secureBoot: true }))).toContain('without Secure Boot');
    await network(false);
    expect(await refusal()).toContain('has port security off');
    await network(true);
    await direct.call('neutron', 'PUT', `routers/${routerId}/remove_router_interface`, { subnet_id: subnetId });
    expect(await refusal()).toContain(`${subnetId} is on no router`);
    const allocation_pools = [{ start: '10.20.0.2', end: '10.20.0.3' }];
    const small = await lendNetwork(account, { cidr: '10.20.0.0/28', allocation_pools });
    const crowded = openstackSpec('shop', pool(2), { existing: { subnetId: small.subnetId } });
    expect((await failureOf(apply(crowded, options))).message).toMatch(/free address.* needs 3/);
  });
  expect(writes).toEqual([]);

  const spec = openstackSpec('shop', { workers: [] });
  await apply(spec, options);
  const cluster = await identify(spec);
  expect((await planDestroy(spec, options)).warnings).toEqual([]);
  const port = await marked(account, cluster, ['neutron', 'ports'], 'control-plane-0');
  const open = { security_groups: [], port_security_enabled: false, admin_state_up: false };
  await direct.call('neutron', 'PUT', `ports/${port.id}`, { port: open });
  await apply(spec, options);
  expect(await marked(account, cluster, ['neutron', 'ports'], 'control-plane-0')).toMatchObject({
    security_groups: port.security_groups,
    port_security_enabled: true,
    admin_state_up: true,
  });
  const stranger = await direct.make('neutron', 'ports', 'port', { network_id: port.network_id });
  expect((await planDestroy(spec, options)).warnings).toEqual([expect.stringContaining(stranger.id)]);
});
