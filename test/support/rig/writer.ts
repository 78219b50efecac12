import { spawn } from 'node:child_process';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import type { Rig } from './rig.ts';

const CLIENT = fileURLToPath(new URL('writer.mjs', import.meta.url));

/** Starts writer.mjs. What it gives stops it, expects that no acknowledged write is lost, and tells what it saw. */
export async function startWriter(rig: Rig, kubeconfig: string, prefix = 'write') {
  const kubectl = (...args: string[]) => rig.kubectl(kubeconfig, ...args);
  const config = rig.file('client.json', await kubectl('config', 'view', '--raw', '-o', 'json'));
  const [program, ...args] = [...rig.lab.netPrefix, process.execPath, CLIENT, config, prefix];
  const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const report = text(child.stdout);
  return async () => {
    child.stdin.end();
    const { acknowledged, ...seen } = JSON.parse(await report);
    console.log({ acknowledged: acknowledged.length, ...seen });
    const stored = await kubectl('get', 'configmaps', '-l', 'writer=test', '-o', 'jsonpath={.items[*].metadata.name}');
    const kept = new Set(stored.split(' '));
    expect(acknowledged.length).toBeGreaterThan(100);
    expect(acknowledged.filter((name: string) => !kept.has(name))).toEqual([]);
    return seen;
  };
}
