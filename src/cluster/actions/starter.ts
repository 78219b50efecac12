// The commented spec that `init` writes.
import { yamlText } from '../../base/text.ts';
import { SCHEMA_FILE, STARTER_DEFAULTS } from '../../model/starter.ts';
import { refuseUnsimulated, sandboxClouds } from '../../sandbox/index.ts';
import { CLOUD_NAMES, cloudNamed, CLOUDS, cloudSpecAt } from '../../spec/clouds/index.ts';
import { USUAL_BACKUPS } from '../../spec/schema/backups.ts';
import { validateSpec } from '../../spec/validate.ts';
import type { Location, RunOptions } from '../context/options.ts';

export interface StarterOptions extends Partial<Location>, Pick<RunOptions, 'sandbox'> {
  name?: string;
  kubernetesVersion?: string;
  controlPlanes?: number;
  workers?: number;
  /** For every machine. */
  machineType?: string;
  /** The ranges that may reach the API. Outside the sandbox, the spec is not valid until they are filled in. */
  allow?: string[];
}

interface Starter {
  name: string;
  cloud: Record<string, unknown>;
  version: string;
  allowedCidrs: string[] | undefined;
  controlPlane: { count: number; machineType: string };
  workers: { count: number; machineType: string };
  /** Keelson can make a bucket on this cloud. */
  backups: boolean;
}

/** A first spec, as commented YAML and as data. It throws what `validateSpec` would, except for missing ranges. */
export function starterSpec(options: StarterOptions = {}): { text: string; document: object } {
  const { sandbox, machineType } = options;
  const [usual = ''] = sandbox ? sandboxClouds : CLOUD_NAMES;
  const cloud = cloudNamed(options.cloud ?? usual);
  if (sandbox) refuseUnsimulated(cloud, sandboxClouds);
  const { starter: proposed, project, blockAt, bucketScheme } = CLOUDS[cloud];
  const anyProject = sandbox && project === 'required' ? STARTER_DEFAULTS.sandboxProject : undefined;
  const place = { region: options.region ?? proposed.region, project: options.project ?? anyProject };
  cloudSpecAt({ cloud, ...place });
  const starter = {
    name: options.name ?? STARTER_DEFAULTS.name,
    cloud: { [cloud]: Object.assign({}, blockAt(place), proposed.block) },
    version: options.kubernetesVersion ?? STARTER_DEFAULTS.version,
    allowedCidrs: options.allow ?? (sandbox ? [STARTER_DEFAULTS.sandboxRange] : undefined),
    controlPlane: {
      count: options.controlPlanes ?? STARTER_DEFAULTS.count,
      machineType: machineType ?? proposed.controlPlaneType,
    },
    workers: { count: options.workers ?? STARTER_DEFAULTS.count, machineType: machineType ?? proposed.workerType },
    backups: bucketScheme !== 'https',
  };
  const document = starterDocument(starter);
  validateSpec(document, starter.allowedCidrs ? 'apply' : 'find');
  return { text: starterText(starter), document };
}

function starterDocument({ name, cloud, version, allowedCidrs, controlPlane, workers, backups }: Starter): object {
  return {
    apiVersion: 'keelson.dev/v1',
    kind: 'Cluster',
    metadata: { name },
    spec: {
      cloud,
      kubernetes: { version },
      api: { allowedCidrs },
      controlPlane,
      workers: [{ name: 'general', ...workers, repair: { after: '10m' } }],
      ...(backups && { backups: structuredClone(USUAL_BACKUPS) }),
    },
  };
}

const nested = (value: unknown): string => yamlText(value).replace(/^/gm, '    ');

const { every, keep } = USUAL_BACKUPS;
const SCHEDULE = `every: ${every}, keep: {hourly: ${keep.hourly}, daily: ${keep.daily}}`;
const OWN_BUCKET = `# Encrypted backups of etcd and the cluster's keys, to a bucket that Keelson makes. Add "bucket" to use your own.
  backups: {${SCHEDULE}}`;
const NO_BUCKET = `# Scheduled backups need a bucket in an S3-compatible store, and its keys in KEELSON_S3_ACCESS_KEY_ID and
  # KEELSON_S3_SECRET_ACCESS_KEY.
  # backups: {${SCHEDULE}, bucket: "https://s3.example.com/my-bucket"}`;

function starterText({ name, cloud, version, allowedCidrs, controlPlane, workers, backups }: Starter): string {
  const api = allowedCidrs ? nested({ allowedCidrs }) : '    allowedCidrs: [] # TODO such as [203.0.113.0/24]';
  return `# yaml-language-server: $schema=./${SCHEMA_FILE}
# A Keelson cluster. "keelson validate --json" shows it with every default filled in.
apiVersion: keelson.dev/v1
kind: Cluster
metadata:
  name: ${yamlText(name)}
spec:
  # Fixed after creation. Credentials come from the cloud's usual places, never from this file.
  cloud:
${nested(cloud)}

  kubernetes:
    version: ${yamlText(version)}

  # Who may reach the Kubernetes API, and SSH while Keelson sets machines up. 0.0.0.0/0 opens the API to anyone.
  api:
${api}

  # Who may reach SSH, if not the same. An API that is open to anyone needs this.
  # ssh: {allowedCidrs: [198.51.100.7/32]}

  # These ranges are fixed after creation: keep them clear of networks that you will connect to.
  # network:
  #   cidr: 10.0.0.0/16
  #   podCidrs: [10.112.0.0/12]
  #   serviceCidrs: [10.96.0.0/16]
  #   nat: per-zone # "single" costs less, but fails with its zone

  # An odd number. Three survive the loss of a zone; one is enough for a trial.
  controlPlane:
${nested(controlPlane)}

  workers:
    - name: general
      count: ${workers.count}
      machineType: ${yamlText(workers.machineType)}
      repair: {after: 10m} # a worker that is not Ready for this long is replaced, disks and all
      # disk: {sizeGb: 80}
      # labels: {workload: general}

  ${backups ? OWN_BUCKET : NO_BUCKET}

  # Put on every resource that takes tags.
  # tags: {team: platform}

  # Makes "keelson destroy" refuse.
  # deletionProtection: true
`;
}
