// Brings Kubernetes up on machines that exist. Slow to load: import it only in a run that dials.
import { syncUserAddons } from './addons/user/sync.ts';
import { applyAddons, awaitKubeProxy, updateServingCertificates } from './cluster-settings.ts';
import { countMembers, initialise, joinMembers } from './control-plane.ts';
import { listNodes, waitForNodes } from './nodes.ts';
import { KubernetesApi } from './remote/api.ts';
import type { KubernetesReader, KubernetesRun } from './run.ts';
import { dialBalancer, Session } from './session.ts';
import { NotYet, notYetIfUnreachable } from './wait.ts';
import { updateApiAddress, workerDoctor } from './workers.ts';

/** Does the pending steps, and returns when every node is Ready. */
export async function convergeKubernetes(run: KubernetesRun): Promise<void> {
  const session = new Session(run);
  try {
    if (run.facts().progress.phase !== 'initialised') await initialise(session);
    await countMembers(session);
    await applyAddons(session);
    // Before the joins, which take their certificates' names from the cluster.
    await updateServingCertificates(session);
    await updateApiAddress(session);
    await joinMembers(session);
    // One of them is then the network. Otherwise they wait, since their webhooks need nodes to run on.
    if (run.facts().spec.network.cni === 'none') await syncUserAddons(session);
    await waitForNodes(run, session.api, workerDoctor(session));
    await awaitKubeProxy(session);
    await syncUserAddons(session);
  } finally {
    session.access.close();
  }
}

/** For a run with nothing to write. Gives what it could not check. */
export async function awaitReadyNodes(reader: KubernetesReader): Promise<string[]> {
  const api = new KubernetesApi(reader, () => dialBalancer(reader));
  const first = await listNodes(api).catch(notYetIfUnreachable);
  if (first instanceof NotYet) return [`Whether the nodes are Ready: ${first.reason}`];
  await waitForNodes(reader, api);
  return [];
}
