import { fileURLToPath } from 'node:url';
import { it } from 'vitest';
import { KEELSON } from '../test/support/cli.ts';
import { measure } from './support/measure.ts';
import { median, RUNS, target } from './support/report.ts';

const COMMANDS = {
  'node -e 0': ['-e', '0'],
  '--help': [KEELSON, '--help'],
  validate: [KEELSON, 'validate', '-f', fileURLToPath(new URL('../examples/aws.yaml', import.meta.url))],
};

/** Variables such as NODE_EXTRA_CA_CERTS slow every Node's start, which would flatter the ratio. */
const env = { HOME: process.env.HOME };

it('start-up against an empty Node', async () => {
  const times: Record<string, number[]> = {};
  for (let round = 0; round < RUNS * 7; round++) {
    for (const [name, args] of Object.entries(COMMANDS))
      (times[name] ??= []).push((await measure([process.execPath, ...args], { env })).seconds * 1000);
  }
  const [node, ...others] = Object.entries(times).map(([name, all]) => ({ name, ms: median(all) }));
  for (const { name, ms } of others) target(`${name} (${ms.toFixed(0)} ms) against ${node.name}`, ms / node.ms, 4);
});
