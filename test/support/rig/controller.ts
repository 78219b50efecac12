// Stands in for the cloud controller manager, whose image the lab cannot pull.
import type { NodeLab } from './lab.ts';
import type { WorldMachine } from './world.ts';

const TAINT = 'node.cloudprovider.kubernetes.io/uninitialized';
const ADMIN_CONFIG = '/etc/kubernetes/admin.conf';

export class CloudControllerStandIn {
  readonly #lab: NodeLab;
  readonly #initialised = new Set<string>();
  #turn = 0;
  /** Also looks at nodes that it has initialised, for tests in which those register anew. It costs CPU. */
  vigilant = false;

  constructor(lab: NodeLab) {
    this.#lab = lab;
  }

  /**
   * Like the real one, it works only once it is deployed, and only on a node with the right name and provider id.
   * It leaves the Nodes of lost control plane machines, so that tests see whether Keelson removes them.
   */
  async tick(nodes: WorldMachine[], controlPlanes: WorldMachine[], goneWorkers: Set<string>): Promise<void> {
    const waiting = nodes.filter(({ id }) => this.vigilant || !this.#initialised.has(id));
    const host = controlPlanes[this.#turn % controlPlanes.length];
    if (!host || waiting.length + goneWorkers.size === 0) return;
    const script = `test -e ${ADMIN_CONFIG} && exec kubectl --kubeconfig ${ADMIN_CONFIG} --request-timeout 5s "$@"`;
    const kubectl = (...args: string[]) => this.#lab.exec(host, 'sh', '-c', script, 'sh', ...args);
    try {
      const { items } = JSON.parse(await kubectl('get', 'nodes,daemonsets', '-n', 'kube-system', '-o', 'json'));
      const named = (name: string) => items.find((item) => item.metadata.name === name);
      if (!named('cloud-controller-manager')) return;
      for (const machine of waiting) {
        const spec = named(machine.nodeName)?.spec;
        if (spec?.providerID !== machine.providerId) continue;
        if (spec.taints?.some(({ key }) => key === TAINT))
          await kubectl('taint', 'node', machine.nodeName, `${TAINT}-`);
        // kubeadm may yet write the taints of a new control plane, and a failed join registers again.
        else if (!this.#initialised.has(machine.id) && (await this.#hasJoined(machine)))
          this.#initialised.add(machine.id);
      }
      for (const name of goneWorkers) {
        await kubectl('delete', 'node', name, '--ignore-not-found');
        goneWorkers.delete(name);
      }
    } catch {
      // That machine has no API, or not yet: ask the next one.
      this.#turn++;
    }
  }

  async #hasJoined(machine: WorldMachine): Promise<boolean> {
    return (await this.#lab.exec(machine, 'ls', '/var/lib/keelson')).split('\n').includes('join');
  }
}
