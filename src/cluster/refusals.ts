// Changes that are refused by name, before any write.
import { KeelsonError } from '../base/errors.ts';
import { same, stableJson } from '../base/hash.ts';
import type { FieldChange } from '../engine/resource.ts';
import type { ClusterView } from '../kubernetes/machines.ts';
import { rolloutFields } from '../kubernetes/templates.ts';
import { fixedFieldChanges } from '../spec/changes.ts';
import { poolsOf, wantedSize } from '../spec/pools.ts';
import type { ClusterSpec } from '../spec/schema.ts';
import { type Design, isLiving, templateOf } from './layout.ts';
import type { Body, Head } from './record.ts';

const SHOWN_VALUE_LENGTH = 120;

function show(value: unknown): string {
  const text = value === undefined || value === null ? '(not set)' : stableJson(value);
  return text.length > SHOWN_VALUE_LENGTH ? `${text.slice(0, SHOWN_VALUE_LENGTH)}…` : text;
}

function refuse(heading: string, changes: readonly FieldChange[], hint: string): void {
  const lines = new Set(changes.map(({ path, from, to }) => `  ${path}: from ${show(from)} to ${show(to)}`));
  if (lines.size > 0) throw new KeelsonError('refused', [heading, ...lines].join('\n'), hint);
}

export function refuseFixedChanges(name: string, head: Head, before: ClusterSpec, after: ClusterSpec): void {
  refuse(
    `Cluster ${name} already exists (id ${head.id}), and these fields cannot change after creation:`,
    fixedFieldChanges(before, after),
    'Put the old values back (`keelson get` prints them), or give the new cluster another name.',
  );
}

function changedValues(before: Record<string, unknown>, after: Record<string, unknown>): FieldChange[] {
  return [...new Set([...Object.keys(before), ...Object.keys(after)])]
    .filter((path) => !same(before[path], after[path]))
    .map((path) => ({ path, from: before[path], to: after[path] }));
}

/** A field that only a new machine can take may change as long as no machine has the old value. */
export function refuseRollouts(design: Design, recorded: { head: Head; body: Body }, view: ClusterView): void {
  const [before, after] = [recorded.body.document.spec, design.body.document.spec];
  const fieldsOf = (spec: ClusterSpec, pool: string): Record<string, unknown> => ({
    ...rolloutFields(spec, pool),
    ...design.cloud.rolloutFields?.(spec),
  });
  const holdsWorkloads = recorded.head.phase !== 'new';
  const replacing: FieldChange[] = [];
  const draining: FieldChange[] = [];

  for (const { name, path, fields } of poolsOf(before)) {
    const machines = view.machines.filter((machine) => machine.pool === name && isLiving(machine));
    const next = poolsOf(after).find((pool) => pool.name === name);
    if (machines.length === 0) continue;
    if (!next) {
      if (holdsWorkloads) draining.push({ path, from: `${machines.length} machines`, to: undefined });
      continue;
    }
    const { fingerprint } = templateOf(design, name);
    if (machines.some((machine) => machine.fingerprint !== fingerprint)) {
      replacing.push(...changedValues(fieldsOf(before, name), fieldsOf(after, name)));
    }
    const zonesOf = (body: Body): string[] =>
      body.document.spec.workers.find((pool) => pool.name === name)?.zones ?? body.placement.zones;
    const [from, to] = [zonesOf(recorded.body), zonesOf(design.body)];
    if (machines.some(({ zone }) => from.includes(zone) && !to.includes(zone))) {
      replacing.push({ path: same(to, design.body.placement.zones) ? 'spec.zones' : `${path}.zones`, from, to });
    }
    const [had, gets] = [wantedSize(fields, machines.length), wantedSize(next.fields, machines.length)];
    const shrinks = gets < had && gets < machines.length;
    if (shrinks && (holdsWorkloads || machines[0]?.role === 'control-plane')) {
      draining.push({ path: `${path}.count`, from: had, to: gets });
    }
  }

  refuse(
    'These changes need a rollout of running machines, which Keelson cannot do yet:',
    [...replacing, ...draining],
    'Put the old values back (`keelson get` prints them). To use new values now, add a pool that has them.',
  );
}
