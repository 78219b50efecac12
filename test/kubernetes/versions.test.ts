// Which changes of version and pace are refused.
import { expect, it } from 'vitest';
import type { Body } from '../../src/cluster/record.ts';
import { refuseKubeletSkew, refuseVersionChange } from '../../src/cluster/refusals.ts';
import { validateSpec } from '../../src/index.ts';
import { NEWEST_MEMBER } from '../../src/kubernetes/rollout/marks.ts';
import { specWith } from './fixtures.ts';

const specAt = (version: string) => specWith((spec) => (spec.kubernetes.version = version));
const bodyAt = (version: string, rest: Partial<Body> = {}) =>
  ({ document: { spec: specAt(version) }, applied: {}, ...rest }) as Body;

const atRest = bodyAt('1.33.4');
const pending = bodyAt('1.34.3', { upgradingFrom: '1.33.4' });
const begun = { ...pending, applied: { [NEWEST_MEMBER]: '1.34.3' } };

it.each([
  ['at rest', '1.33.1', atRest],
  ['at rest', '1.34.0', atRest],
  ['before a newer member joined', '1.33.4', pending],
  ['after one did', '1.34.1', begun],
])('%s, %s is accepted', (_when, version, body) => {
  expect(() => refuseVersionChange(body, specAt(version))).not.toThrow();
});

it.each([
  ['at rest', '1.32.9', atRest, 'downgraded'],
  ['at rest', '1.35.0', atRest, 'skip'],
  ['in an unfinished upgrade', '1.35.0', begun, 'skip'],
  ['after a newer member joined', '1.33.4', begun, 'downgraded'],
])('%s, %s is refused', (_when, version, body, why) => {
  expect(() => refuseVersionChange(body, specAt(version))).toThrow(why);
});

it('workers may lag three minors, and no more', () => {
  const outgoing = { abc: { 'spec.kubernetes.version': '1.31.2' } };
  expect(() => refuseKubeletSkew(bodyAt('1.34.3', { outgoing }))).not.toThrow();
  expect(() => refuseKubeletSkew(bodyAt('1.35.0', { outgoing }))).toThrow('from "1.31.2" to "1.35.0"');
});

it('a rollout that could never move is refused', () => {
  const spec = specWith(({ workers: [pool] }) => (pool.rollout.maxSurge = 0));
  const cluster = { apiVersion: 'keelson.dev/v1', kind: 'Cluster', metadata: { name: 'shop' }, spec };
  expect(() => validateSpec(cluster)).toThrow('no machine could ever be replaced');
});
