import { expect, test } from 'vitest';
import { fixedFieldChanges } from '../../src/spec/changes.ts';
import { validateSpec } from '../../src/spec/validate.ts';
import { controlPlane, documentWith, onAws, pool } from './support.ts';

const changes = (before: object, after: object) =>
  fixedFieldChanges(validateSpec(documentWith(before)).spec, validateSpec(documentWith(after)).spec);

const [VPC, A, B] = ['vpc-00000001', 'sg-0000000a', 'sg-0000000b'];
const borrowing = (securityGroupIds?: string[]) => onAws({ existing: { vpcId: VPC, securityGroupIds } });
const as = (existing: string) => ({ identity: { existing } });

test.each<[object, object]>([
  [{}, { network: { cidr: '10.0.0.0/16', nat: 'single' }, tags: { a: 'b' }, ...controlPlane({ count: 5 }) }],
  [borrowing(), borrowing([A])],
  [borrowing([A]), borrowing([B, A])],
  [borrowing(), { ...borrowing(), network: { cidr: '10.1.0.0/16' } }],
  [{}, controlPlane(as('one'))],
  [{ workers: [pool(as('one'))] }, { workers: [pool({ name: 'new' }), pool(as('one'))] }],
  [{ workers: [pool(as('one'))] }, {}],
])('%j may become %j', (before, after) => {
  expect(changes(before, after)).toEqual([]);
});

test.each<[string, unknown, unknown, object, object]>([
  ['cloud.aws.region', 'us-east-1', 'eu-west-1', {}, onAws({ region: 'eu-west-1' })],
  ['cloud.aws.existing.vpcId', null, VPC, {}, borrowing()],
  ['cloud.aws.existing.vpcId', VPC, null, borrowing(), {}],
  ['cloud.aws.existing.securityGroupIds', [A], [B], borrowing([A]), borrowing([B])],
  ['cloud.aws.existing.securityGroupIds', [A], null, borrowing([A]), borrowing()],
  ['network.cidr', '10.0.0.0/16', '10.1.0.0/16', {}, { network: { cidr: '10.1.0.0/16' } }],
  ['network.podCidrs', ['10.112.0.0/12'], ['10.128.0.0/16'], {}, { network: { podCidrs: ['10.128.0.0/16'] } }],
  ['network.cni', 'flannel', 'none', {}, { network: { cni: 'none' } }],
  ['api.access', 'public', 'internal', {}, { api: { access: 'internal' } }],
  ['controlPlane.identity.existing', 'one', null, controlPlane(as('one')), {}],
  ['workers[0].identity.existing', 'one', 'two', { workers: [pool(as('one'))] }, { workers: [pool(as('two'))] }],
])('%s cannot go from %j to %j', (path, from, to, before, after) => {
  expect(changes(before, after)).toEqual([{ path: `spec.${path}`, from, to }]);
});

test('the IP family is fixed, with the ranges that follow from it', () => {
  expect(changes({}, { network: { ipFamily: 'dual-stack' } }).map(({ path }) => path)).toEqual([
    'spec.network.podCidrs',
    'spec.network.serviceCidrs',
    'spec.network.ipFamily',
  ]);
});
