// A machine that joins the control plane takes the API server's settings from the cluster, not from Keelson.
import { parseDocument } from 'yaml';
import * as z from 'zod';
import { same } from '../base/hash.ts';
import { namespaced } from './addons/objects.ts';
import { apiServerSettings } from './kubeadm-config.ts';
import { pathOf } from './remote/api.ts';
import type { Session } from './session.ts';

const KUBEADM_CONFIG = namespaced('ConfigMap', 'kubeadm-config');
const configSchema = z.object({ data: z.object({ ClusterConfiguration: z.string() }) });

export async function shareApiServerSettings(session: Session): Promise<void> {
  const settings = apiServerSettings(session.run.facts().spec);
  await session.persist("kubeadm's configuration", async () => {
    const { data } = await session.api.get(pathOf(KUBEADM_CONFIG), configSchema);
    // kubeadm reads YAML 1.1, in which a value such as "on" must be quoted.
    const config = parseDocument(data.ClusterConfiguration, { version: '1.1' });
    const before: unknown = config.toJS();
    for (const [key, value] of Object.entries(settings)) {
      if (value) config.setIn(['apiServer', key], value);
      else config.deleteIn(['apiServer', key]);
    }
    if (same(before, config.toJS())) return;
    await session.api.merge(KUBEADM_CONFIG, { data: { ClusterConfiguration: config.toString({ lineWidth: 0 }) } });
  });
}
