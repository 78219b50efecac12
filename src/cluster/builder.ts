// A surveyed cluster being built: passes of the engine, and the handle that the Kubernetes layer works through.
import { required } from '../base/errors.ts';
import { Engine } from '../engine/engine.ts';
import { changedBetween, type Graph } from '../engine/graph.ts';
import type { Observation } from '../engine/observation.ts';
import type { Bastion, CloudController, Layout } from '../kubernetes/machines.ts';
import type { KubernetesFacts, KubernetesRun, Progress, Via } from '../kubernetes/run.ts';
import type { Secrets } from '../kubernetes/secrets.ts';
import { bastionLayout } from '../kubernetes/templates.ts';
import { namedSshSources, runSshSources } from '../spec/ssh-sources.ts';
import type { Runtime } from '../base/runtime.ts';
import type { Design } from './layout.ts';
import type { ClusterRecord } from './record.ts';
import type { Session } from './session.ts';
import { factsOf, type Survey } from './survey.ts';

const RUN_BASTION_LIFE_MS = 2 * 3_600_000;

type Access = Partial<Pick<Layout, 'bastions' | 'directSshCidrs'>>;

export class Builder implements KubernetesRun {
  readonly runtime: Runtime;
  readonly via: Via;
  readonly #session: Session;
  readonly #record: ClusterRecord;
  readonly #survey: Survey;
  readonly #engine: Engine;
  #observation: Observation;
  /** What this run has opened for itself, on top of the layout at rest. */
  #access: Access = {};
  readonly #accessAddresses = new Set<string>();

  constructor(session: Session, record: ClusterRecord, survey: Survey, options: { epoch: string; via?: Via }) {
    this.runtime = session.runtime;
    this.via = options.via ?? 'auto';
    this.#session = session;
    this.#record = record;
    this.#survey = survey;
    this.#observation = survey.observation;
    const tokenSeed = `${survey.design.cluster.id} ${options.epoch}`;
    this.#engine = new Engine(session.runtime, { kinds: survey.site.kinds, tokenSeed });
  }

  get #design(): Design {
    return { ...this.#survey.design, body: this.#record.body ?? this.#survey.design.body };
  }

  /** The pass of the engine that the plan describes. */
  async build(): Promise<void> {
    this.#observation = await this.#engine.converge(this.#graph({}), this.#observation);
  }

  #graph(access: Access): Graph {
    return this.#survey.site.blueprint({ ...this.#survey.layout, ...access });
  }

  /** Touches only what access needs: drift that appeared since the plan was not confirmed. */
  async #setAccess(access: Access): Promise<void> {
    const graph = this.#graph(access);
    for (const address of changedBetween(this.#graph({}), graph)) this.#accessAddresses.add(address);
    this.#access = access;
    this.#observation = await this.#engine.converge(graph, this.#observation, this.#accessAddresses);
  }

  facts(): KubernetesFacts {
    return factsOf(this.#design, this.#record.head, this.#survey.site.view(this.#observation), this.#survey.layout);
  }

  async refresh(): Promise<KubernetesFacts> {
    this.#observation = await this.#engine.observe();
    return this.facts();
  }

  secrets(): Promise<Secrets> {
    return this.#design.secrets();
  }

  save({ phase, initialiser, applied }: Progress): Promise<void> {
    return this.#record.update({ phase, initialiser }, { applied });
  }

  controller(): Promise<CloudController> {
    return this.#survey.site.controller(this.#observation);
  }

  async openDirect(): Promise<void> {
    if (this.#access.directSshCidrs) return;
    await this.#setAccess({ ...this.#access, directSshCidrs: this.#sshSources() });
  }

  async openBastion(): Promise<Bastion> {
    const { cluster, body, secrets } = this.#design;
    const { spec } = body.document;
    const name = spec.bastion.persistent ? 'persistent' : 'run';
    if (name === 'run' && !this.#access.bastions) {
      const expiresAt = new Date(this.#session.cloud.now() + RUN_BASTION_LIFE_MS).toISOString();
      const own = bastionLayout({ cluster, spec, name, allowedCidrs: this.#sshSources(), expiresAt, secrets });
      await this.#setAccess({ bastions: [...this.#survey.layout.bastions, own] });
    }
    const running = this.facts().view.bastions.find((bastion) => bastion.name === name && bastion.state === 'running');
    return required(running, 'a running bastion');
  }

  /** Removes what `openDirect` and `openBastion` made. */
  async closeAccess(): Promise<void> {
    if (Object.keys(this.#access).length === 0) return;
    await this.refresh();
    await this.#setAccess({});
  }

  #sshSources(): string[] {
    const { spec } = this.#design.body.document;
    if (!namedSshSources(spec)) {
      const message =
        'SSH is open to the whole internet, by key only, while this run needs it. Set ssh.allowedCidrs to narrow it.';
      this.runtime.emit({ type: 'warning', message });
    }
    return runSshSources(spec);
  }
}
