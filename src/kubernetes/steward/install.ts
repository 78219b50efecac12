// Puts the steward on a control plane machine, or updates it there. It restarts no part of Kubernetes.
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { KeelsonError } from '../../base/errors.ts';
import { hashOf } from '../../base/hash.ts';
import type { KubernetesFacts } from '../../model/facts.ts';
import { ENTRY } from '../../model/journal.ts';
import { API_PORT, type Machine } from '../../model/machines.ts';
import { cloudOf } from '../../spec/clouds/index.ts';
import { NODE_IMAGE } from '../../spec/releases.ts';
import { withInputs, withoutComments } from '../node/assets.ts';
import fetchNode from '../node/assets/remote/fetch-node.sh?raw';
import installScript from '../node/assets/remote/install-steward.sh?raw';
import listCertificates from '../node/assets/remote/list-certificates.sh?raw';
import renewControlPlane from '../node/assets/remote/renew-control-plane.sh?raw';
import renewKubelet from '../node/assets/remote/renew-kubelet.sh?raw';
import rootScript from '../node/assets/steward/keelson-steward-root.sh?raw';
import rootSocket from '../node/assets/steward/keelson-steward-root.socket?raw';
import rootUnit from '../node/assets/steward/keelson-steward-root@.service?raw';
import stewardUnit from '../node/assets/steward/keelson-steward.service?raw';
import { UNITS } from '../node/files.ts';
import type { ClusterConnection } from '../remote/connection.ts';
import type { Step } from '../steps.ts';
import { unreachable } from '../wait.ts';
import { ORDERS_FILE } from './backup-orders.ts';
import type { StewardConfig } from './config.ts';
import { type StewardProgram, stewardProgram } from './program.ts';

const HOME = '/usr/local/lib/keelson-steward';
const UPLOAD = `${HOME}/upload.gz`;

/** A path and a text for each. */
const FILES = Object.entries({
  [`${HOME}/root.sh`]: rootScript,
  [`${HOME}/list-certificates.sh`]: listCertificates,
  [`${HOME}/renew-control-plane.sh`]: renewControlPlane,
  [`${HOME}/renew-kubelet.sh`]: renewKubelet,
  [`${UNITS}/keelson-steward.service`]: stewardUnit,
  [`${UNITS}/keelson-steward-root.socket`]: rootSocket,
  [`${UNITS}/keelson-steward-root@.service`]: rootUnit,
}).flatMap(([path, text]) => [path, withoutComments(text)]);

const programFor = ({ spec }: KubernetesFacts): StewardProgram => stewardProgram(cloudOf(spec.cloud).name);

/** Changes with all that a machine is given. */
export const stewardVersion = (facts: KubernetesFacts): string =>
  hashOf([programFor(facts).sha256, FILES, NODE_IMAGE, facts.view.drivers?.fleet], 8);

export function stewardStep(facts: KubernetesFacts): Step {
  const version = stewardVersion(facts);
  return { family: ENTRY.steward, name: 'service', hash: version, settings: { version, node: NODE_IMAGE } };
}

const mark = (version: string, { id }: Machine): string => hashOf([version, id]);

export const hasSteward = (facts: KubernetesFacts, machine: Machine): boolean =>
  facts.journal.get(ENTRY.stewardOn(machine.name)) === mark(stewardVersion(facts), machine);

async function fetchRuntime(connection: ClusterConnection, machine: Machine): Promise<void> {
  const script = withInputs(fetchNode, { HOME_DIR: HOME, IMAGE: NODE_IMAGE });
  await connection
    .retry(`Node for the steward on ${machine.name}`, () => connection.shell(machine, script))
    .catch((error: unknown) => {
      if (!(error instanceof KeelsonError) || error.code !== 'kubernetes') throw error;
      const hint = `The steward needs ${NODE_IMAGE}. Let the control plane reach docker.io, or name a mirror in spec.mirrors.registries. Then run apply again.`;
      throw new KeelsonError('kubernetes', error.message, hint);
    });
}

export async function installSteward(connection: ClusterConnection, machine: Machine): Promise<void> {
  const { run } = connection;
  const facts = run.facts();
  const [program, version] = [programFor(facts), stewardVersion(facts)];
  const config: StewardConfig = {
    version,
    cluster: facts.cluster,
    nodeName: machine.nodeName,
    settings: facts.view.drivers?.fleet,
    credentials: (await run.controllerCredentials())?.fleet,
    apiPort: API_PORT,
    rootSocket: '/run/keelson-steward-root.sock',
    backupOrders: ORDERS_FILE,
  };
  await fetchRuntime(connection, machine);
  await connection.retry(`the steward on ${machine.name}`, async () => {
    const ssh = await connection.routes.to(machine);
    const { code, output } = await ssh.feedAsRoot(`cat >${UPLOAD}`, Readable.from([gzipSync(program.bytes)]));
    if (code !== 0) throw unreachable(`the steward did not reach ${machine.name}: ${output.trim()}`);
    const inputs = { HOME_DIR: HOME, UPLOAD, SHA256: program.sha256, FILES, CONFIG: JSON.stringify(config) };
    await connection.shell(machine, withInputs(installScript, inputs));
  });
  await run.save([ENTRY.stewardOn(machine.name).to(mark(version, machine))]);
}
