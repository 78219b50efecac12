import { expect, test } from 'vitest';
import { ownBucket } from '../../src/clouds/kit/buckets/places.ts';
import { starterSpec, validateSpec } from '../../src/index.ts';
import { bucketPlace, bucketUrl } from '../../src/spec/buckets.ts';

function starter(cloud: string, changes = {}) {
  const { document } = starterSpec({
    cloud,
    project: cloud === 'gcp' ? 'my-project' : undefined,
    allow: ['203.0.113.0/24'],
  });
  return { ...document, spec: { ...document.spec, ...changes } };
}

test.each([
  ['ours', 's3', 's3://ours/'],
  ['ours/team/etcd', 'gs', 'gs://ours/team/etcd/'],
  ['oss://ours/team/', 'oss', 'oss://ours/team/'],
  ['https://s3.example.com:8443/Ours_1/team', 'https', 'https://s3.example.com:8443/Ours_1/team/'],
] as const)('%s names a bucket', (text, scheme, url) => {
  expect(bucketUrl(bucketPlace(text, scheme))).toBe(url);
});

test.each([
  ['aws', 'gs://ours'],
  ['aws', 's3://ours/*'],
  ['aws', 's3://ours/${aws:username}'],
  ['aws', 'ours/../theirs'],
  ['gcp', 'ours/") || true || ("'],
  ['alibaba', 'our.backups'],
  ['alibaba', ''],
  ['openstack', 'ours'],
  ['openstack', 'https://s3.example.com'],
  ['openstack', 'https://key:hush@s3.example.com/ours'],
])('on %s, %s is refused and not quoted', (cloud, bucket) => {
  expect(() => validateSpec(starter(cloud, { backups: { bucket } }))).toThrow(/^(?![^]*hush)[^]*spec\.backups\.bucket/);
});

test('init writes the defaults, but on OpenStack, where the field needs a bucket', () => {
  const { backups } = validateSpec(starter('aws', { backups: {} })).spec;
  expect(backups).toEqual({ every: '1h', keep: { hourly: 24, daily: 14 } });
  for (const cloud of ['aws', 'gcp', 'alibaba']) expect(starter(cloud).spec.backups).toEqual(backups);
  expect(starter('openstack').spec.backups).toBeUndefined();
  expect(() => validateSpec(starter('openstack', { backups: {} }))).toThrow(
    /spec\.backups.*cannot make a bucket on OpenStack/,
  );
  expect(() => validateSpec(starter('aws', { backups: { every: '59s' } }))).toThrow('spec.backups.every');
});

test.each([
  [`${'a'.repeat(43)}-bbbbbb`, `keelson-${'a'.repeat(43)}-abcdefghij`],
  ['a'.repeat(50), `keelson-${'a'.repeat(44)}-abcdefghij`],
  ['on-google', 'keelson-cluster-abcdefghij'],
])('the bucket of %s has a name that every cloud takes', (name, bucket) => {
  expect(ownBucket({ name, id: 'abcdefghij' }, 'gs').bucket).toBe(bucket);
});
