import { KeelsonError } from '../base/errors.ts';
import { allFinished } from '../base/runtime.ts';
import { observe } from '../engine/observation.ts';
import { issueKubeconfig } from '../kubernetes/kubeconfig.ts';
import { existingRecord } from './existing.ts';
import { resolveTarget, withSession } from './session.ts';
import { endpointOf } from './status.ts';
import { openSite } from './survey.ts';
import type { KubeconfigOptions, Target } from './types.ts';
import { secretsPlace, Vault } from './vault.ts';

const DEFAULT_TTL_MS = 24 * 3_600_000;

/** A kubeconfig, as YAML, with a short-lived client certificate. It needs the secret store but no machine. */
export async function kubeconfig(target: Target, options: KubeconfigOptions = {}): Promise<string> {
  const { name, cloud: where, document } = resolveTarget(target);
  return withSession(where, options, async (session) => {
    const { cloud } = session;
    const { head, body } = await existingRecord(session, name);
    const cluster = { name, id: head.id };
    const site = openSite(cloud, cluster, body);
    const vault = new Vault(session, cluster, secretsPlace(body, document));
    const [secrets, observation] = await allFinished([vault.read(head.secrets), observe(site.viewKinds)]);
    const server = endpointOf(body.document.spec, site.view(observation));
    if (!server) {
      const message = `The API address of cluster ${name} is unknown: it has no load balancer`;
      throw new KeelsonError('not-found', message, 'Run `keelson apply` to make it.');
    }
    const { user = cloud.caller, groups, ttlMs = DEFAULT_TTL_MS } = options;
    return issueKubeconfig({ cluster, secrets, server, user, groups, ttlMs, now: new Date(cloud.now()) });
  });
}
