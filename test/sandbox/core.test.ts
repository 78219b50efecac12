import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import type { Request, Simulator } from '../../src/sandbox/cloud.ts';
import { openShelved } from '../../src/sandbox/shelf.ts';
import { openSandboxAccount } from '../support/sandbox/account.ts';

/** A cloud in which each POST to /things makes one. */
const things: Simulator = {
  FORMAT: 1,
  environment: (url) => ({ THINGS: url }),
  open(world, saved) {
    const made = (saved ?? []) as string[];
    return {
      save: () => made,
      inventory: () => ({ things: Object.fromEntries(made.map((name) => [name, { name }])), others: {} }),
      receive({ method, url, body }) {
        if (url.pathname !== '/things') return undefined;
        const write = method === 'POST';
        return {
          service: 'things',
          action: write ? 'make' : 'list',
          write,
          describe: () => String(body),
          refuse: (as) => ({ status: 403, body: as }),
          perform() {
            if (write) made.push(String(body));
            return { status: 200, body: JSON.stringify(made.slice(0, world.conditions.pageSize)) };
          },
        };
      },
    };
  },
};

async function open() {
  const account = await openSandboxAccount('things', things);
  onTestFinished(() => account.close());
  const make = (name: string) => fetch(`${account.url}/things`, { method: 'POST', body: name });
  const read = async (path: string, url = account.url) => (await fetch(url + path)).json();
  return { account, make, read };
}

describe('the endpoint', () => {
  it('reports its inventory and calls, and not the calls that ask for them', async () => {
    const { account, make, read } = await open();
    expect(await read('/_sandbox/inventory')).toEqual({});
    await make('a');
    expect(await read('/_sandbox/inventory')).toEqual({ things: [{ name: 'a' }] });
    expect(await read('/_sandbox/calls')).toEqual([{ service: 'things', action: 'make', write: true, status: 200 }]);
    expect((await fetch(`${account.url}/elsewhere`)).status).toBe(404);
  });

  it.each([
    ['before', ['a']],
    ['after', ['a', 'b']],
  ] as const)('falls silent %s a write', async (mode, left) => {
    const { account, make, read } = await open();
    account.setFaults({ write: { nth: 2, mode } });
    await make('a');
    const unanswered = make('b').catch(() => 'hung up');
    expect(await account.struck()).toMatchObject({ request: 'b', status: 0 });
    account.setFaults({});
    expect(await unanswered).toBe('hung up');
    expect(await read('/things')).toEqual(left);
  });

  it('loses one reply, refuses, and keeps faults from the direct endpoint', async () => {
    const { account, make, read } = await open();
    const refuse = { when: ({ request }: { request: string }) => request === 'c', as: 'quota' } as const;
    account.setFaults({ write: { nth: 1, mode: 'lost-reply' }, pageSize: 1, refuse });
    await expect(make('a')).rejects.toThrow('fetch failed');
    await make('b');
    expect(await (await make('c')).text()).toBe('quota');
    expect(await read('/things')).toEqual(['a']);
    expect(await read('/things', account.directUrl)).toEqual(['a', 'b']);
  });

  it('throttles the same calls for the same seed', async () => {
    const { account, make } = await open();
    const statuses = async () => {
      account.setFaults({ throttle: { share: 0.5, seed: 3 } });
      const seen = [];
      for (let index = 0; index < 12; index++) seen.push((await make('a')).status);
      return seen;
    };
    const first = await statuses();
    expect(new Set(first)).toEqual(new Set([200, 403]));
    expect(await statuses()).toEqual(first);
  });
});

describe('state on disk', () => {
  const world = { now: Date.now, conditions: {} };
  const making = (name: string): Request => ({
    method: 'POST',
    url: new URL('http://localhost/things'),
    headers: {},
    body: Buffer.from(name),
  });
  function newFolder() {
    const parent = mkdtempSync(join(tmpdir(), 'keelson-shelf-'));
    onTestFinished(() => rmSync(parent, { recursive: true }));
    return join(parent, 'things');
  }

  it('keeps both writes of two commands that start from the same state', () => {
    const folder = newFolder();
    const [one, other] = [openShelved(things, world, folder), openShelved(things, world, folder)];
    const late = one.receive(making('late'));
    other.receive(making('a'))?.perform();
    other.receive(making('b'))?.perform();
    late?.perform();
    expect(other.save()).toEqual(['a', 'b', 'late']);
  });

  it('ignores, and then clears, what a killed command half wrote', () => {
    const folder = newFolder();
    openShelved(things, world, folder).receive(making('a'))?.perform();
    writeFileSync(join(folder, 'state.2-dead.json'), '{"format":1,"sta');
    const next = openShelved(things, world, folder);
    for (const name of ['b', 'c']) next.receive(making(name))?.perform();
    expect(openShelved(things, world, folder).save()).toEqual(['a', 'b', 'c']);
    expect(readdirSync(folder)).toHaveLength(2);
  });

  it('refuses another format, naming the folder', () => {
    const folder = newFolder();
    openShelved(things, world, folder).receive(making('a'))?.perform();
    expect(() => openShelved({ ...things, FORMAT: 2 }, world, folder)).toThrow(`${folder}: it has format 1`);
  });
});
