// The operator goes by reason codes, whatever the library's words are.
import { expect, it } from 'vitest';
import { KeelsonError } from '../../src/index.ts';
import { readiness } from '../../src/operator/reconcile/cluster.ts';
import { inOperatorTerms } from '../../src/operator/reconcile/hints.ts';

it.each([
  ['ready', 'True', 'NodesReady'],
  ['registered', 'False', 'NoNetworkPlugin'],
  ['unreachable', 'Unknown', 'Unreachable'],
  [undefined, 'False', 'MachinesNotDialled'],
])('nodes that are %s make Ready %s', (nodes, status, reason) =>
  expect(readiness({ nodes, unchecked: ['in other words'] }).slice(0, 2)).toEqual([status, reason]),
);

it.each([
  ['refused', 'disruption-not-allowed', 'keelson.dev/allow-disruption=true'],
  ['refused', 'volumes-undecided', 'keelson.dev/volumes=delete'],
  ['refused', 'backups-undecided', 'keelson.dev/backups=keep'],
  ['refused', 'deletion-protected', 'deletion-policy=orphan'],
  ['timeout', 'ssh-not-allowed', 'spec.ssh.allowedCidrs'],
  ['locked', undefined, 'when that run has ended'],
  ['quota', undefined, 'in other words'],
])('the hint of %s with %s names %s', (code, reason, advice) =>
  expect(inOperatorTerms(new KeelsonError(code, 'failed', 'in other words', { reason }))).toContain(advice),
);
