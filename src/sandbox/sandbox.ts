// The simulated clouds behind one endpoint.
import { join } from 'node:path';
import type { Conditions, Inventory, Received, Reply, Request, SimulatedCloud, Simulator, World } from './cloud.ts';
import { type Call, FaultGate, type Faults, type Outcome } from './faults.ts';
import { SIMULATORS } from './registry.ts';
import { type Endpoint, listen, problem } from './server.ts';
import { openShelved } from './shelf.ts';

export interface SandboxOptions {
  /** Default: all. */
  simulators?: typeof SIMULATORS;
  /** Keeps the state there, shared with every other sandbox on that folder. */
  folder?: string;
  /** Keeps each call's parameters, which costs memory. */
  describeCalls?: boolean;
  now?(): number;
  /** A fault of the sandbox itself. */
  onError(error: unknown): void;
}

export interface Served extends Endpoint {
  /** Points Keelson at it, credentials included. */
  env: Record<string, string>;
}

const json = (value: unknown): Reply => ({ status: 200, body: JSON.stringify(value) });
const unclaimed = ({ method, url }: Request): Reply =>
  problem(404, `No simulated cloud answers ${method} ${url.pathname}.`);

export class Sandbox {
  readonly calls: Call[] = [];
  readonly cloudNames: readonly string[];
  readonly #options: SandboxOptions;
  readonly #simulators: readonly Simulator[];
  readonly #clouds: readonly SimulatedCloud[];
  readonly #world: World & { conditions: Conditions };
  #gate = new FaultGate({}, () => {});

  static async open(options: SandboxOptions): Promise<Sandbox> {
    const loading = Object.entries(options.simulators ?? SIMULATORS).map(
      async ([name, load]) => [name, await load()] as const,
    );
    return new Sandbox(new Map(await Promise.all(loading)), options);
  }

  private constructor(simulators: ReadonlyMap<string, Simulator>, options: SandboxOptions) {
    const { folder, now = Date.now } = options;
    this.#options = options;
    this.#world = { now, conditions: {} };
    this.cloudNames = [...simulators.keys()];
    this.#simulators = [...simulators.values()];
    this.#clouds = [...simulators].map(([name, simulator]) =>
      folder ? openShelved(simulator, this.#world, join(folder, name)) : simulator.open(this.#world),
    );
  }

  serve(port?: number): Promise<Served> {
    return this.#listen((request) => this.#handle(request), port);
  }

  /** The same clouds with no faults and no log, for whoever sets the scene or checks it. */
  serveDirect(): Promise<Served> {
    return this.#listen((request) => this.#undisturbed(() => this.#receive(request)?.perform() ?? unclaimed(request)));
  }

  /** Replaces all faults, and hangs up on the calls that were never answered. */
  setFaults(faults: Faults, onStrike: (call: Call) => void = () => {}): void {
    this.#gate.lift();
    this.#gate = new FaultGate(faults, onStrike);
    this.#world.conditions = faults;
  }

  /** Kinds with nothing in them are left out. */
  inventory(): Inventory {
    const all: Inventory = {};
    for (const cloud of this.#clouds) {
      for (const [kind, items] of Object.entries(this.#undisturbed(() => cloud.inventory()))) {
        if (Object.keys(items).length > 0) all[kind] = { ...all[kind], ...items };
      }
    }
    return all;
  }

  async #listen(handle: (request: Request) => Promise<Outcome> | Outcome, port?: number): Promise<Served> {
    const endpoint = await listen({ handle, now: this.#world.now, onError: this.#options.onError }, port);
    const env = Object.assign({}, ...this.#simulators.map((simulator) => simulator.environment(endpoint.url)));
    return { ...endpoint, env };
  }

  #undisturbed<T>(work: () => T): T {
    this.#world.conditions = {};
    try {
      return work();
    } finally {
      this.#world.conditions = this.#gate.faults;
    }
  }

  #receive(request: Request): Received | undefined {
    for (const cloud of this.#clouds) {
      const received = cloud.receive(request);
      if (received) return received;
    }
    return undefined;
  }

  #handle(request: Request): Promise<Outcome> | Outcome {
    if (request.url.pathname.startsWith('/_sandbox/')) return this.#report(request);
    const received = this.#receive(request);
    if (!received) return unclaimed(request);
    const { service, action, write } = received;
    const call = { service, action, write, status: 0, request: this.#options.describeCalls ? received.describe() : '' };
    this.calls.push(call);
    return this.#gate.pass(call, received);
  }

  #report({ method, url }: Request): Reply {
    switch (`${method} ${url.pathname}`) {
      case 'GET /_sandbox/inventory':
        return json(
          Object.fromEntries(Object.entries(this.inventory()).map(([kind, items]) => [kind, Object.values(items)])),
        );
      case 'GET /_sandbox/calls':
        return json(this.calls.map(({ service, action, write, status }) => ({ service, action, write, status })));
      default:
        return problem(404, 'The sandbox serves GET /_sandbox/inventory and GET /_sandbox/calls.');
    }
  }
}
