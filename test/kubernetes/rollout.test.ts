// The order of a rollout, against a cloud and a cluster that are only lists.
import { describe, expect, it } from 'vitest';
import { rollMembers, rollWorkers } from '../../src/kubernetes/rollout/index.ts';
import type { MachinePools, NodeOperations } from '../../src/kubernetes/rollout/operations.ts';
import { giveBackSurge } from '../../src/kubernetes/rollout/pools.ts';
import { departures, type NodeState, type PoolTarget } from '../../src/kubernetes/rollout/scale-down.ts';
import { spreadIfCurrent } from '../../src/kubernetes/rollout/spread.ts';
import { ENTRY } from '../../src/model/journal.ts';
import type { Machine } from '../../src/model/machines.ts';
import { fakeRuntime, newFacts, savingTo } from './fixtures.ts';

const MEMBERS = 'control-plane';
const ZONES = ['a', 'b', 'c'];
type Fake = Machine & { standing: NodeState; drained?: boolean };

class World {
  readonly facts = newFacts();
  readonly target: PoolTarget;
  readonly log: string[] = [];
  machines: Fake[] = [];
  /** What new machines are made from. Those made from `broken` never join. */
  template = 'new';
  budgetBlocks = false;
  /** A zone in which no machine can be made. */
  soldOut?: string;
  /** The number of writes after which the run dies. */
  life = Infinity;
  most = 0;
  fewestServing = Infinity;
  #made = 0;

  constructor(pool: string, fingerprints: string[], target: Partial<PoolTarget>) {
    const isOutdated = ({ fingerprint }: Machine) => fingerprint !== this.template;
    const pace = { maxSurge: 1, maxUnavailable: 0, autoscaled: false, removed: false, trims: true };
    this.target = { pool, size: fingerprints.length, zones: ZONES, isOutdated, ...pace, ...target };
    for (const fingerprint of fingerprints) this.#add(fingerprint, 'ready');
  }

  #add(fingerprint: string, standing: NodeState, zone = ZONES[this.#made % 3]) {
    const [id, { pool }] = [`m${this.#made++}`, this.target];
    const role = pool === MEMBERS ? MEMBERS : 'worker';
    this.machines.push({ id, name: id, nodeName: id, pool, role, zone, state: 'running', fingerprint, standing });
  }

  #did(what: string, machines: readonly Machine[] = []) {
    this.log.push([what, ...machines.map(({ id }) => id)].join(' '));
    this.most = Math.max(this.most, this.machines.length);
    const serving = this.machines.filter(({ standing, drained }) => standing !== 'absent' && !drained);
    this.fewestServing = Math.min(this.fewestServing, serving.length);
    if (--this.life <= 0) throw new Error('killed');
  }

  #grow(size: number, zone?: string) {
    const joinsAlone = this.target.pool !== MEMBERS && this.template !== 'broken';
    const count = this.machines.length;
    if (zone && zone === this.soldOut) return void (this.facts.shortPools = [this.target.pool]);
    // As a cloud's group does, it takes the first of the emptiest zones unless it is told one.
    const load = (each: string) => this.machines.filter((machine) => machine.zone === each).length;
    const place = () => zone ?? ZONES.toSorted((a, b) => load(a) - load(b))[0];
    while (this.machines.length < size) this.#add(this.template, joinsAlone ? 'ready' : 'absent', place());
    if (size > count) this.#did('make', this.machines.slice(count));
  }

  operations(): [MachinePools, NodeOperations] {
    const facts = () => ({ ...this.facts, view: { ...this.facts.view, machines: [...this.machines] } });
    const pools: MachinePools = {
      runtime: fakeRuntime(),
      facts,
      refresh: async () => facts(),
      save: savingTo(this.facts),
      awaitPools: async () => {},
      targets: () => {
        const { pool, zones, size } = this.target;
        return [
          { ...this.target, spread: spreadIfCurrent(this.facts.journal.get(ENTRY.zoneSpread(pool)), zones, size) },
        ];
      },
      upgrade: () => undefined,
      finishUpgrade: async () => {},
      growPool: async (_pool, size, zone) => this.#grow(size, zone),
      growControlPlane: async (beside) => this.#grow(this.target.size + (beside ? 1 : 0), beside?.zone),
      withdraw: async (machine) => this.#did('withdraw', [machine]),
      remove: async (machines: Fake[]) => {
        for (const { drained, standing } of machines) expect(drained || standing === 'absent').toBe(true);
        this.machines = this.machines.filter((machine) => !machines.includes(machine));
        this.#did('delete', machines);
      },
    };
    const awaitReady = async (machines: Fake[]) => {
      const late = machines.find(({ standing }) => standing === 'absent' || standing === 'unready');
      if (late) throw new Error(`${late.id} is not Ready`);
    };
    const cordon = async (machines: Fake[]) => {
      for (const machine of machines) if (machine.standing === 'ready') machine.standing = 'cordoned';
    };
    const nodes: NodeOperations = {
      states: async () => (machine: Fake) => machine.standing,
      awaitReady,
      awaitQuorum: awaitReady,
      cordon,
      drain: async (machines: Fake[]) => {
        await cordon(machines);
        if (this.budgetBlocks) throw new Error('blocked');
        for (const machine of machines) machine.drained = true;
        this.#did('drain', machines);
      },
      join: async () => {
        for (const machine of this.machines.filter(({ standing, drained }) => standing === 'absent' && !drained)) {
          if (machine.fingerprint === 'broken') throw new Error(`${machine.id} failed to boot`);
          machine.standing = 'ready';
          this.#did('join', [machine]);
        }
      },
      release: async (machine: Fake) => {
        machine.standing = 'absent';
        this.#did('release', [machine]);
      },
      markForRemoval: async () => {},
      tidy: async () => {},
    };
    return [pools, nodes];
  }

  async run() {
    const [pools, nodes] = this.operations();
    await rollMembers(pools, nodes);
    if (this.target.pool === MEMBERS) await nodes.join();
    await rollWorkers(pools, nodes);
  }

  get zones() {
    return this.machines
      .map(({ zone }) => zone)
      .sort()
      .join('');
  }

  get state() {
    return this.machines.map(({ fingerprint, standing }) => `${fingerprint} ${standing}`);
  }
}

const times = (count: number, text: string): string[] => Array(count).fill(text);

describe('a worker pool', () => {
  it('is not emptied while the pool that takes over is not Ready', async () => {
    const world = new World('old', times(2, 'new'), { size: 0 });
    world.machines.push({ ...world.machines[0], id: 'successor', pool: 'general', standing: 'absent' });
    await expect(world.run()).rejects.toThrow('successor is not Ready');
    expect(world.log).toEqual([]);
  });

  it('shrinks by the machines that it drained: the sick first, then so that the zones stay even', async () => {
    const world = new World('general', times(5, 'new'), { size: 2 });
    world.machines[0].standing = 'unready';
    await world.run();
    expect(world.log).toEqual(['drain m0', 'delete m0', 'drain m4', 'delete m4', 'drain m3', 'delete m3']);
  });

  it.each([
    [1, 0],
    [2, 0],
    [0, 1],
    [0, 2],
    [2, 1],
    [9, 0],
  ])('keeps within maxSurge %i and maxUnavailable %i, wherever it is killed', async (maxSurge, maxUnavailable) => {
    for (let life = 1, died = true; died; life++) {
      const world = new World('general', times(5, 'old'), { maxSurge, maxUnavailable });
      world.life = life;
      died = await world.run().then(
        () => false,
        (error) => (expect(error.message).toBe('killed'), true),
      );
      world.life = Infinity;
      await world.run();
      expect(world.state).toEqual(times(5, 'new ready'));
      expect([world.most, world.fewestServing]).toEqual([5 + Math.min(maxSurge, 5), 5 - maxUnavailable]);
      expect(world.machines.at(-1).id).toBe('m9');
      expect(world.zones).toBe('aabbc');
    }
  });

  it.each(['b', 'bc', 'abc', 'aac', 'aaabb', 'abbbbc'])('keeps the spread %s at any pace', async (zones) => {
    for (const [maxSurge, maxUnavailable] of [
      [1, 0],
      [3, 0],
      [0, 1],
      [2, 2],
    ]) {
      const world = new World('general', times(zones.length, 'old'), { maxSurge, maxUnavailable });
      for (const [index, machine] of world.machines.entries()) machine.zone = zones[index];
      await world.run();
      expect([world.zones, world.state]).toEqual([zones, times(zones.length, 'new ready')]);
      expect(world.facts.journal.toJSON()).toEqual({});
    }
  });

  it('keeps the machine of a zone that has no room, even if the cloud then fills the pool elsewhere', async () => {
    const world = new World('general', times(3, 'old'), {});
    world.soldOut = 'b';
    await world.run();
    expect(world.machines.find(({ zone }) => zone === 'b').id).toBe('m1');
    world.machines.push({ ...world.machines.at(-1), id: 'stray', name: 'stray' });
    [world.soldOut, world.facts.shortPools] = [undefined, []];
    await world.run();
    expect([world.zones, world.state]).toEqual(['abc', times(3, 'new ready')]);
  });

  it('loses no undrained machine when it gives back a surge that the cloud fills meanwhile', async () => {
    const world = new World('general', times(3, 'old'), {});
    const [pools, nodes] = world.operations();
    const late = [{ ...world.machines[0], id: 'late', name: 'late', fingerprint: 'new' }];
    let listed = pools.facts();
    await giveBackSurge(
      {
        ...pools,
        facts: () => listed,
        refresh: async () => (listed = pools.facts()),
        askAgain() {},
        // The size comes from the last listing, and a group that holds more ends its oldest.
        async growPool(_pool, size) {
          world.machines = world.machines.slice(-Math.max(size, listed.view.machines.length));
          listed = pools.facts();
        },
        remove: (machines) => pools.remove(machines).then(() => void (listed = pools.facts())),
      },
      { ...nodes, states: (machines) => (world.machines.push(...late.splice(0)), nodes.states(machines)) },
      world.target,
      () => false,
    );
    expect([world.log, world.zones]).toEqual([['drain m0', 'delete m0'], 'abc']);
  });

  it('is not emptied while another pool is short, since its pods may be meant for that one', async () => {
    const world = new World('old', times(2, 'new'), { size: 0 });
    world.facts.shortPools = ['general'];
    await world.run();
    expect(world.log).toEqual([]);
  });

  it('stops at a machine that never joins, and drops it when the template is mended', async () => {
    const world = new World('general', times(2, 'old'), {});
    world.template = 'broken';
    for (const _ of [1, 2]) await expect(world.run()).rejects.toThrow('m2 is not Ready');
    expect(world.state).toEqual(['old ready', 'old ready', 'broken absent']);
    world.template = 'old';
    await world.run();
    expect(world.machines.map(({ id }) => id)).toEqual(['m0', 'm1']);
  });

  it('keeps a machine whose drain is blocked, and goes on with that one', async () => {
    const world = new World('general', ['new', 'old', 'old'], {});
    world.budgetBlocks = true;
    await expect(world.run()).rejects.toThrow('blocked');
    expect(world.state).toEqual(['new ready', 'old ready', 'old cordoned', 'new ready']);
    world.budgetBlocks = false;
    await world.run();
    expect(world.log).toEqual(['make m3', 'drain m2', 'delete m2', 'make m4', 'drain m1', 'delete m1']);
  });

  it('stops when the cloud makes machines that are outdated too', async () => {
    const world = new World('general', ['old'], { isOutdated: () => true });
    await expect(world.run()).rejects.toThrow('The new machine m1 of general (in a) does not match the spec either');
  });

  it('keeps the on-demand base in a scale-down, but no broken machine for it', () => {
    const world = new World('general', times(4, 'new'), { size: 2, onDemandBase: 1 });
    for (const machine of world.machines) machine.actual = { spot: machine.id !== 'm3' };
    const staying = (state: NodeState) =>
      departures(world.target, { ...world.facts.view, machines: world.machines }, ({ id }) =>
        id === 'm3' ? state : 'ready',
      ).staying.map(({ id }) => id);
    expect([staying('ready'), staying('cordoned'), staying('unready')]).toEqual([
      ['m1', 'm3'],
      ['m1', 'm3'],
      ['m0', 'm1'],
    ]);
  });

  it('loses no more than the named machine in a run that does not trim', () => {
    const world = new World('general', times(4, 'new'), { size: 1, trims: false, isOutdated: ({ id }) => id === 'm1' });
    const { leaving } = departures(world.target, { ...world.facts.view, machines: world.machines });
    expect(leaving.map(({ id }) => id)).toEqual(['m1']);
  });
});

describe('the control plane', () => {
  const leaves = (id: string) => ['drain', 'withdraw', 'release', 'delete'].map((what) => `${what} ${id}`);

  it('gains a member before it loses one, and stays spread, wherever it is killed', async () => {
    for (let life = 1; life <= 18; life++) {
      const world = new World(MEMBERS, times(3, 'old'), {});
      world.life = life;
      await expect(world.run()).rejects.toThrow('killed');
      world.life = Infinity;
      await world.run();
      expect(world.state).toEqual(times(3, 'new ready'));
      expect([world.most, world.fewestServing]).toEqual([4, 3]);
      expect(world.machines.map(({ id, zone }) => id + zone)).toEqual(['m3c', 'm4b', 'm5a']);
    }
  });

  it('stops at a replacement that never joins, with the others untouched, and resumes', async () => {
    const world = new World(MEMBERS, times(3, 'old'), {});
    world.template = 'broken';
    for (const _ of [1, 2]) await expect(world.run()).rejects.toThrow('m3 failed to boot');
    expect(world.log).toEqual(['make m3']);
    world.template = 'new';
    await world.run();
    expect(world.log.slice(1, 9)).toEqual(['release m3', 'delete m3', 'make m4', 'join m4', ...leaves('m2')]);
    expect(world.state).toEqual(times(3, 'new ready'));
  });

  it('takes no step while a member that stays is sick', async () => {
    const world = new World(MEMBERS, ['new', 'old', 'old'], {});
    world.machines[0].standing = 'unready';
    await expect(world.run()).rejects.toThrow('m0 is not Ready');
    expect(world.log).toEqual([]);
  });

  it('lets a sick member go before its successor comes', async () => {
    const world = new World(MEMBERS, ['old', 'new', 'new'], {});
    world.machines[0].standing = 'unready';
    await world.run();
    expect(world.log).toEqual([...leaves('m0'), 'make m3', 'join m3']);
  });

  it('goes from five to three one at a time, and keeps a member in each zone', async () => {
    const world = new World(MEMBERS, times(5, 'new'), { size: 3 });
    await world.run();
    expect(world.log).toEqual([...leaves('m4'), ...leaves('m3')]);
  });
});
