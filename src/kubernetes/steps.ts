// What the Kubernetes layer has left to do, judged from the record's hashes alone.
import { hashOf } from '../base/hash.ts';
import type { Change } from '../engine/resource.ts';
import { type Addon, addonHash, addonsOf } from './addons/index.ts';
import { userAddonChanges } from './addons/user/steps.ts';
import type { Machine } from './machines.ts';
import { apiNames } from './names.ts';
import type { KubernetesFacts } from './run.ts';

export interface Step {
  kind: string;
  name: string;
  /** What the record holds once the step is done; undefined for something that must go. */
  hash: string | undefined;
  settings: Record<string, unknown>;
}

export const stepKey = ({ kind, name }: Pick<Step, 'kind' | 'name'>): string => `${kind}/${name}`;

const MEMBER = 'control-plane-member';

/** Of two machines in one slot, the one that the record knows: the other must not be taken for its replacement. */
export function machineIn({ view, progress }: KubernetesFacts, slot: string): Machine | undefined {
  const machines = view.machines.filter(
    ({ role, name, state }) => role === 'control-plane' && name === slot && state !== 'deleting',
  );
  const member = progress.applied[stepKey({ kind: MEMBER, name: slot })];
  return machines.find(({ id }) => hashOf(id) === member || id === progress.initialiser) ?? machines[0];
}

export function memberStep(facts: KubernetesFacts, slot: string): Step {
  const settings = { version: facts.spec.kubernetes.version };
  return { kind: MEMBER, name: slot, hash: hashOf(machineIn(facts, slot)?.id), settings };
}

export function namesStep(facts: KubernetesFacts): Step {
  const { dnsName, extraNames } = facts.spec.api;
  const settings = { ...(dnsName && { dnsName }), ...(extraNames.length > 0 && { extraNames }) };
  return { kind: 'kubernetes-api', name: 'certificates', hash: hashOf(apiNames(facts)), settings };
}

export function addressStep({ view }: KubernetesFacts): Step {
  return { kind: 'kubernetes-api', name: 'private-address', hash: hashOf(view.api.private), settings: {} };
}

export function addonStep(addon: Addon): Step {
  const { name, wanted, settings } = addon;
  return { kind: 'addon', name, hash: wanted ? addonHash(addon) : undefined, settings: wanted ? settings : {} };
}

export const recordedHash = ({ progress }: KubernetesFacts, step: Step): string | undefined =>
  progress.applied[stepKey(step)];
export const isDone = (facts: KubernetesFacts, step: Step): boolean => recordedHash(facts, step) === step.hash;

export function changeOf(facts: KubernetesFacts, step: Step): Change {
  const kept = recordedHash(facts, step) === undefined ? 'create' : 'update';
  // The record keeps hashes, so the earlier values are unknown.
  const fields = Object.entries(step.settings).map(([path, to]) => ({ path, from: null, to }));
  return { action: step.hash ? kept : 'delete', kind: step.kind, name: step.name, disruptive: false, fields };
}

export function pendingSteps(facts: KubernetesFacts): Change[] {
  const steps = [
    ...facts.controlPlanes.map((slot) => memberStep(facts, slot)),
    namesStep(facts),
    addressStep(facts),
    ...addonsOf(facts).map(addonStep),
  ];
  const changes = steps.filter((step) => !isDone(facts, step)).map((step) => changeOf(facts, step));
  return [...changes, ...userAddonChanges(facts, changeOf)];
}
