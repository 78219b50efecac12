// The operator goes by reason codes, whatever the library's words are.
import { expect, it } from 'vitest';
import { KeelsonError } from '../../src/index.ts';
import { readiness } from '../../src/operator/reconcile/cluster.ts';
import { inOperatorTerms } from '../../src/operator/reconcile/hints.ts';
import { annotationsOf } from '../../src/operator/resources.ts';

it.each([
  ['ready', 'True', 'NodesReady'],
  ['registered', 'False', 'NoNetworkPlugin'],
  ['unreachable', 'Unknown', 'Unreachable'],
  [undefined, 'False', 'MachinesNotDialled'],
])('nodes that are %s make Ready %s', (nodes, status, reason) =>
  expect(readiness({ nodes, unchecked: ['in other words'] }).slice(0, 2)).toEqual([status, reason]),
);

it('takes a list of keys to rotate, and no name that it does not know', () => {
  const read = (only: string) =>
    annotationsOf({ annotations: { 'keelson.dev/rotate': 'start', 'keelson.dev/rotate-only': only } });
  expect(read('ca,ssh')).toEqual({ rotate: 'start', 'rotate-only': 'ca,ssh' });
  for (const only of ['', 'ca,', 'ca,shh']) expect(() => read(only)).toThrow('is unknown');
});

it.each([
  ['refused', 'disruption-not-allowed', 'keelson.dev/allow-disruption=true'],
  ['refused', 'volumes-undecided', 'keelson.dev/volumes=delete'],
  ['refused', 'backups-undecided', 'keelson.dev/backups=keep'],
  ['refused', 'deletion-protected', 'deletion-policy=orphan'],
  ['refused', 'key-in-use', 'keelson.dev/rotate-force=true'],
  ['timeout', 'ssh-not-allowed', 'spec.ssh.allowedCidrs'],
  ['locked', undefined, 'when that run has ended'],
  ['quota', undefined, 'in other words'],
])('the hint of %s with %s names %s', (code, reason, advice) =>
  expect(inOperatorTerms(new KeelsonError(code, 'failed', 'in other words', { reason }))).toContain(advice),
);
