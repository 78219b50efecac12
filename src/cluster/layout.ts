// From a spec and what exists to the machines that should exist. Pure.
import { required } from '../base/errors.ts';
import { hashOf } from '../base/hash.ts';
import type { ClusterIdentity } from '../base/identity.ts';
import type { Cloud } from '../clouds/provider.ts';
import type { UserAddon } from '../kubernetes/addons/user/objects.ts';
import type {
  Bastion,
  BastionLayout,
  ClusterView,
  ControlPlaneSlot,
  Layout,
  Machine,
  MachineTemplate,
} from '../kubernetes/machines.ts';
import type { Secrets } from '../kubernetes/secrets.ts';
import { bastionLayout, machineTemplate } from '../kubernetes/templates.ts';
import { wantedSize } from '../spec/pools.ts';
import { CONTROL_PLANE } from '../spec/schema.ts';
import { runSshSources } from '../spec/ssh-sources.ts';
import type { Body } from './record.ts';

/** All that decides what a cluster's machines are made from. */
export interface Design {
  cloud: Pick<Cloud, 'rolloutFields' | 'now'>;
  cluster: ClusterIdentity;
  body: Body;
  secrets(): Promise<Secrets>;
  userAddons?: UserAddon[];
}

export const isLiving = (machine: { state: Machine['state'] }): boolean => machine.state !== 'deleting';

export function templateOf({ cloud, cluster, body, secrets }: Design, pool: string, slot?: string): MachineTemplate {
  const { spec } = body.document;
  const image = required(body.images[pool], `a pinned image for pool ${pool}`).id;
  const template = machineTemplate({
    cluster,
    spec,
    networkCidr: body.placement.networkCidr,
    pool,
    slot,
    image,
    secrets,
  });
  const ofCloud = cloud.rolloutFields?.(spec) ?? {};
  return Object.keys(ofCloud).length === 0
    ? template
    : { ...template, fingerprint: hashOf([template.fingerprint, ofCloud]) };
}

/** Machines keep their slots and zones; a missing one takes the lowest free slot, in the emptiest zone. */
function controlPlaneSlots(design: Design, view: ClusterView): ControlPlaneSlot[] {
  const { count } = design.body.document.spec.controlPlane;
  const { zones } = design.body.placement;
  const existing = view.machines.filter((machine) => machine.role === 'control-plane' && isLiving(machine));
  const slots = new Map(existing.map(({ name, zone }) => [name, zone]));
  const load = (zone: string): number => [...slots.values()].filter((used) => used === zone).length;
  for (let index = 0; slots.size < count; index++) {
    const name = `${CONTROL_PLANE}-${index}`;
    if (slots.has(name)) continue;
    // Starting from the slot's own place gives it the same zone whichever of its peers were made before a crash.
    const rotated = zones.map((_, offset) => zones[(index + offset) % zones.length] ?? '');
    slots.set(name, required(rotated.toSorted((a, b) => load(a) - load(b))[0], 'a zone'));
  }
  return [...slots]
    .sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }))
    .map(([name, zone]) => ({ name, zone, template: templateOf(design, CONTROL_PLANE, name) }));
}

/** The bastion that a person opened, until it expires or is stopped. */
export function personalBastion({ cloud }: Design, { bastions }: ClusterView): Bastion | undefined {
  const isOpen = ({ state, expiresAt }: Bastion): boolean =>
    (state === 'running' || state === 'pending') && Date.parse(expiresAt ?? '') > cloud.now();
  return bastions.find((bastion) => bastion.name === 'personal' && isOpen(bastion));
}

/** A layout that an open bastion already matches, whatever it was opened with. */
export function layoutAsFound(
  { cluster, body, secrets }: Design,
  { name, allowedCidrs, expiresAt, fingerprint }: Bastion,
): BastionLayout {
  const layout = bastionLayout({ cluster, spec: body.document.spec, name, allowedCidrs, expiresAt, secrets });
  return { ...layout, machineType: undefined, fingerprint: fingerprint ?? layout.fingerprint };
}

/** The layout at rest: nothing that a run opens for itself is in it. */
export function layoutOf(design: Design, view: ClusterView): Layout {
  const { cluster, secrets, body } = design;
  const { spec } = body.document;
  const personal = personalBastion(design, view);
  return {
    controlPlanes: controlPlaneSlots(design, view),
    pools: spec.workers.map(({ name, count, autoscale, zones, capacity }) => ({
      name,
      size: wantedSize({ count, autoscale }, view.poolSizes[name]),
      autoscale,
      zones: zones ?? body.placement.zones,
      capacity,
      template: templateOf(design, name),
    })),
    bastions: [
      ...(spec.bastion.persistent
        ? [bastionLayout({ cluster, spec, name: 'persistent', allowedCidrs: runSshSources(spec), secrets })]
        : []),
      ...(personal ? [layoutAsFound(design, personal)] : []),
    ],
    directSshCidrs: [],
  };
}
