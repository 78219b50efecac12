import type * as z from 'zod';
import type { BucketScheme } from '../buckets.ts';
import type { Finding, Path } from '../problems.ts';
import type { Rule } from '../salvage.ts';
import type { CommonSpec, MachineFields, WorkerPool } from '../schema/common.ts';

export interface Place {
  region: string;
  project?: string;
}

/** All that the spec layer and the CLI know of a cloud. */
export interface CloudDefinition<Block extends z.ZodType = z.ZodType> {
  readonly title: string;
  /** Its block under `spec.cloud`. */
  readonly schema: Block;
  /** Whether `--project` is part of a cluster's location. */
  readonly project: 'required' | 'optional' | 'none';
  /** Dotted paths inside the block that cannot change after creation. */
  readonly fixed: {
    always: readonly string[];
    /** Existing ids: they may be set later, and lists may grow. */
    onceSet: readonly string[];
  };
  /** Of its buckets' URLs. With `https`, Keelson makes no bucket there. */
  readonly bucketScheme: BucketScheme;
  /** What `init` proposes. */
  readonly starter: { region: string; controlPlaneType: string; workerType: string; block?: Partial<z.input<Block>> };

  placeOf(block: z.output<Block>): Place;
  /** The smallest block that names this place. */
  blockAt(place: Place): z.input<Block>;
  usesExistingNetwork(block: z.output<Block>): boolean;
  /** What this cloud would reject, as far as that is known offline. Read the spec only inside the rules. */
  rules(block: z.output<Block>, spec: CommonSpec): Rule[];
  /** The same for the control plane or one worker pool. */
  machineRules(block: z.output<Block>, machine: MachineFields & { zones?: string[] }, path: Path): Rule[];
  /** The same for `instanceMetadata`, at `path`. A cloud that leaves this out refuses the field. */
  metadataRules?(metadata: Record<string, string>, path: Path): Iterable<Finding>;
  /** The same for a pool with `autoscale`; or, where the cluster autoscaler cannot work, why not. */
  readonly autoscaleRules: string | ((spec: CommonSpec, pool: WorkerPool, path: Path) => Iterable<Finding>);
}
