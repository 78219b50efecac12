import { z } from 'zod';
import { awsSchema } from './clouds/aws.ts';

const strings = z.array(z.string());
const map = z.record(z.string(), z.string());
const diskFields = { type: z.string().optional(), kmsKey: z.string().optional() };

const machineSchema = z.strictObject({
  machineType: z.string(),
  image: z.string().optional(),
  disk: z.strictObject({ sizeGb: z.int().default(40), ...diskFields }).prefault({}),
  stateDisk: z.strictObject({ sizeGb: z.int(), ...diskFields }).optional(),
  confidential: z.enum(['sev', 'sev-snp', 'tdx']).optional(),
  identity: z.strictObject({ existing: z.string().optional(), policies: strings.optional() }).optional(),
  scripts: z.strictObject({ preInstall: z.string().optional(), preJoin: z.string().optional() }).optional(),
});

const workerPoolSchema = machineSchema.extend({
  name: z.string(),
  count: z.int(),
  zones: strings.optional(),
  labels: map.default({}),
  taints: z
    .array(
      z.strictObject({
        key: z.string(),
        value: z.string().optional(),
        effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
      }),
    )
    .default([]),
  capacity: z.enum(['on-demand', 'spot']).default('on-demand'),
});

const specSchema = z.strictObject({
  cloud: z.strictObject({ aws: awsSchema.optional() }),
  zones: strings.optional(),
  kubernetes: z.strictObject({ version: z.string(), kubelet: z.record(z.string(), z.unknown()).optional() }),
  network: z
    .strictObject({
      /** Absent only with an existing network. */
      cidr: z.string().optional(),
      podCidrs: strings.default(['10.112.0.0/12']),
      serviceCidrs: strings.default(['10.96.0.0/16']),
      ipFamily: z.enum(['ipv4', 'dual-stack']).default('ipv4'),
      topology: z.enum(['private', 'public']).default('private'),
      nat: z.enum(['per-zone', 'single', 'none']).default('per-zone'),
      cni: z.enum(['flannel', 'none']).default('flannel'),
      kubeProxy: z.enum(['iptables', 'nftables', 'none']).default('iptables'),
      /** Absent means the network's own ranges. */
      nodePortCidrs: strings.optional(),
    })
    .prefault({}),
  api: z
    .strictObject({
      access: z.enum(['public', 'internal']).default('public'),
      allowedCidrs: strings.default(['0.0.0.0/0']),
      dnsName: z.string().optional(),
      dnsZone: z.string().optional(),
      extraNames: strings.default([]),
    })
    .prefault({}),
  controlPlane: machineSchema.extend({ count: z.int().default(3) }),
  workers: z.array(workerPoolSchema).default([]),
  ssh: z.strictObject({ authorizedKeys: strings.default([]), allowedCidrs: strings.optional() }).prefault({}),
  bastion: z.strictObject({ machineType: z.string().optional(), persistent: z.boolean().default(false) }).prefault({}),
  tags: map.default({}),
  deletionProtection: z.boolean().default(false),
});

export const clusterSchema = z.strictObject({
  apiVersion: z.literal('keelson.dev/v1'),
  kind: z.literal('Cluster'),
  metadata: z.strictObject({ name: z.string() }),
  spec: specSchema,
});

/** The whole document, with defaults filled in. */
export type Cluster = z.output<typeof clusterSchema>;
/** The document as a person may write it. */
export type ClusterInput = z.input<typeof clusterSchema>;
export type ClusterSpec = Cluster['spec'];
export type CloudSpec = ClusterSpec['cloud'];
export type CloudName = keyof CloudSpec;
export type MachineFields = z.output<typeof machineSchema>;
export type WorkerPool = z.output<typeof workerPoolSchema>;

/** The control plane's name among the pools; no worker pool may take it. */
export const CONTROL_PLANE = 'control-plane';
