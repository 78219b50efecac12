import { CONTROL_PLANE, type ClusterSpec, type MachineFields } from './schema.ts';

export interface PoolFields {
  name: string;
  /** Its place in the spec, for messages. */
  path: string;
  fields: MachineFields & { count: number; zones?: string[] };
}

/** The control plane, then the worker pools. */
export function poolsOf(spec: ClusterSpec): PoolFields[] {
  return [
    { name: CONTROL_PLANE, path: 'spec.controlPlane', fields: spec.controlPlane },
    ...spec.workers.map((fields) => ({ name: fields.name, path: `spec.workers[${fields.name}]`, fields })),
  ];
}
