// As much of an API server as a rollout of workers uses: nodes, pods, a scheduler and disruption budgets.
import { sleep } from '../../src/base/runtime.ts';
import type { Call, Reply } from '../../src/kubernetes/remote/https.ts';
import type { KubernetesReader } from '../../src/kubernetes/run.ts';

const CALL_MS = 20;
const JOIN_MS = 60_000;
/** For a pod to stop, and for its successor to be Ready. */
export const POD_MS = 10_000;

interface Node {
  pool: string;
  readyAt: number;
  version: number;
  unschedulable?: boolean;
  taints: { key: string; effect: string }[];
  annotations: Record<string, string>;
}

interface Pod {
  name: string;
  /** Each is a namespace with one budget. */
  app: string;
  node: string;
  readyAt: number;
  goneAt?: number;
}

const json = (body: unknown, status = 200): Reply => ({ status, text: JSON.stringify(body) });

export class Kubernetes {
  readonly nodes = new Map<string, Node>();
  pods: Pod[] = [];
  /** By app, how many of its pods may be unavailable. */
  readonly budgets = new Map<string, number>();
  readonly evictions: { app: string; pool: string; at: number }[] = [];
  nodeListings = 0;
  readonly #removed = new Set<string>();
  #made = 0;

  /** A machine joins a while after the run has first seen it running. */
  register({ facts }: Pick<KubernetesReader, 'facts'>, afterMs = JOIN_MS): void {
    for (const { nodeName, pool, state } of facts().view.machines) {
      if (state !== 'running' || this.nodes.has(nodeName) || this.#removed.has(nodeName)) continue;
      this.nodes.set(nodeName, { pool, readyAt: Date.now() + afterMs, version: 1, taints: [], annotations: {} });
    }
  }

  /** One pod on each node of these pools. */
  deploy(app: string, pools: readonly string[], budget: number): void {
    this.budgets.set(app, budget);
    for (const [node, { pool }] of this.nodes)
      if (pools.includes(pool)) this.pods.push({ name: `pod-${this.#made++}`, app, node, readyAt: 0 });
  }

  readonly exchange = async (reader: KubernetesReader, call: Call): Promise<Reply> => {
    this.register(reader);
    await sleep(reader.runtime, CALL_MS);
    this.pods = this.pods.filter(({ goneAt = Infinity }) => goneAt > Date.now());
    const { pathname, searchParams } = new URL(call.path, 'https://api');
    const [, node] = /^\/api\/v1\/nodes\/(.+)$/.exec(pathname) ?? [];
    const [, pod] = /\/pods\/(.+)\/eviction$/.exec(pathname) ?? [];
    if (pod) return this.#evict(pod);
    if (node) return call.method === 'DELETE' ? this.#remove(node) : this.#patch(node, call.body);
    if (call.method !== 'GET') throw new Error(`Unexpected ${call.method} ${call.path}`);
    if (pathname === '/api/v1/nodes') return this.#listNodes();
    if (pathname === '/api/v1/pods') return this.#listPods(searchParams.get('fieldSelector').split('=')[1]);
    return pathname.endsWith('/coredns') ? json({}, 404) : json({ items: [] });
  };

  #joined(): [string, Node][] {
    return [...this.nodes].filter(([, { readyAt }]) => readyAt <= Date.now());
  }

  #listNodes(): Reply {
    this.nodeListings++;
    const items = this.#joined().map(([name, { readyAt, version, annotations, unschedulable, taints }]) => ({
      metadata: { name, annotations, creationTimestamp: new Date(readyAt), resourceVersion: String(version) },
      spec: { unschedulable, taints },
      status: { conditions: [{ type: 'Ready', status: 'True' }] },
    }));
    return json({ items });
  }

  #listPods(node: string): Reply {
    const items = this.pods
      .filter((pod) => pod.node === node)
      .map(({ name, app, goneAt }) => ({
        metadata: { name, namespace: app, uid: name, deletionTimestamp: goneAt && new Date(goneAt) },
        status: { phase: 'Running' },
      }));
    return json({ items });
  }

  #patch(name: string, { metadata = {}, spec = {} }): Reply {
    const node = this.nodes.get(name);
    if (!node) return json({}, 404);
    if (metadata.resourceVersion && metadata.resourceVersion !== String(node.version)) return json({}, 409);
    const withoutNulls = (object: object) => Object.fromEntries(Object.entries(object).filter(([, is]) => is !== null));
    const annotations = withoutNulls({ ...node.annotations, ...metadata.annotations });
    this.nodes.set(name, withoutNulls({ ...node, ...spec, annotations, version: node.version + 1 }));
    return json({});
  }

  #remove(name: string): Reply {
    const pod = this.pods.find(({ node }) => node === name);
    if (pod) throw new Error(`${name} went with a pod of ${pod.app} on it`);
    this.#removed.add(name);
    return json({}, this.nodes.delete(name) ? 200 : 404);
  }

  #evict(name: string): Reply {
    const pod = this.pods.find((each) => each.name === name);
    if (!pod) return json({}, 404);
    const { app } = pod;
    const unavailable = this.pods.filter((each) => each.app === app && !each.goneAt && each.readyAt > Date.now());
    if (!unavailable.includes(pod) && unavailable.length >= this.budgets.get(app))
      return json({ message: `The disruption budget ${app} allows no more` }, 429);
    pod.goneAt = Date.now() + POD_MS;
    this.evictions.push({ app, pool: this.nodes.get(pod.node).pool, at: Date.now() });
    this.pods.push({ name: `pod-${this.#made++}`, app, node: this.#schedule(), readyAt: Date.now() + POD_MS });
    return json({}, 201);
  }

  /** The emptiest worker that is not cordoned, and a tainted one only if there is no other. */
  #schedule(): string {
    const load = new Map<string, number>();
    for (const { node } of this.pods) load.set(node, (load.get(node) ?? 0) + 1);
    const [[name]] = this.#joined()
      .filter(([, { pool, unschedulable }]) => pool !== 'control-plane' && !unschedulable)
      .sort(
        ([a, one], [b, other]) => one.taints.length - other.taints.length || (load.get(a) ?? 0) - (load.get(b) ?? 0),
      );
    return name;
  }
}
