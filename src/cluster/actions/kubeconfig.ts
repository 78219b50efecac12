import { KeelsonError } from '../../base/errors.ts';
import { allFinished } from '../../base/runtime.ts';
import { issueKubeconfig } from '../../kubernetes/pki/kubeconfig.ts';
import { forKubeconfigs } from '../../kubernetes/rotation/keys.ts';
import type { KubeconfigOptions, Target } from '../context/options.ts';
import { resolveTarget } from '../context/target.ts';
import { withCluster } from '../state/handle.ts';
import { endpointOf } from './status.ts';

const DAY_MS = 24 * 3_600_000;
/** No certificate can be revoked. */
const LONGEST_TTL_DAYS = 365;

/** A kubeconfig, as YAML, with a short-lived client certificate. It needs the secret store but no machine. */
export async function kubeconfig(target: Target, options: KubeconfigOptions = {}): Promise<string> {
  return withCluster(resolveTarget(target, options), options, async (cluster) => {
    const {
      name,
      context: { cloud, runtime },
    } = cluster;
    const { body } = await cluster.require({ deleting: true });
    const [secrets, { view }] = await allFinished([cluster.secrets(), cluster.observe('view')]);
    const server = endpointOf(body.document.spec, view);
    if (!server) {
      const message = `The API address of cluster ${name} is unknown: it has no load balancer`;
      throw new KeelsonError('not-found', message, 'Run `keelson apply` to make it.');
    }
    const { user = cloud.caller, groups, context, ttlMs: asked = DAY_MS } = options;
    const ttlMs = Math.min(asked, LONGEST_TTL_DAYS * DAY_MS);
    const warn = (message: string): void => runtime.emit({ type: 'warning', message });
    if (ttlMs < asked)
      warn(`The certificate lasts ${LONGEST_TTL_DAYS} days, which is the longest that Keelson issues.`);
    if (groups?.includes('system:masters'))
      warn('No binding can cut off a certificate in system:masters before it expires.');
    return issueKubeconfig({
      cluster: cluster.identity,
      secrets: forKubeconfigs(secrets),
      server,
      user,
      groups,
      context,
      ttlMs,
      now: new Date(cloud.now()),
    });
  });
}
