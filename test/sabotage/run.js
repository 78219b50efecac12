// usage: npm run test:sabotage [-- FAULT...]
// Shows that the tests bite: each fault's test passes on the source as it is, and fails with the fault put in.
// No file is changed: the fault goes in as the module is loaded.
import { readFileSync } from 'node:fs';
import { createVitest } from 'vitest/node';
import { FAULTS } from './faults.js';

function saboteur(edits) {
  // Thrown as a module loads, this would fail the test and pass for a catch.
  for (const [file, pairs] of Object.entries(edits)) {
    const stale = pairs.find(([sound]) => !readFileSync(`src/${file}`, 'utf8').includes(sound));
    if (stale) throw new Error(`src/${file} no longer holds "${stale[0]}"`);
  }
  const transform = (source, id) =>
    (edits[id.split('/src/').at(-1)] ?? []).reduce(
      (text, [sound, broken]) => text.replace(sound, () => broken),
      source,
    );
  return { name: 'saboteur', enforce: 'pre', transform };
}

/** The first error of the one test, or undefined if it passed. */
async function failureOf({ file, test }, edits) {
  const options = { config: false, include: [file], testNamePattern: test, watch: false, reporters: [{}] };
  const setUp = { setupFiles: ['test/support/isolate.ts'], testTimeout: 300_000 };
  const vitest = await createVitest('test', { ...options, ...setUp }, { plugins: [saboteur(edits)] });
  const { testModules } = await vitest.start().finally(() => vitest.close());
  const results = testModules.flatMap(({ children }) => [...children.allTests()].map((each) => each.result()));
  const [ran, ...others] = results.filter(({ state }) => state !== 'skipped');
  if (!ran || others.length > 0) throw new Error(`Not one test ran: ${testModules[0]?.errors()[0]?.message ?? test}`);
  return ran.errors?.[0].message.split('\n')[0];
}

let missed = 0;
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(FAULTS)) {
  const fault = FAULTS[name];
  if (!fault) throw new Error(`There is no fault ${name}. There are: ${Object.keys(FAULTS).join(', ')}`);
  const unsound = await failureOf(fault, {});
  const caught = unsound ? undefined : await failureOf(fault, fault.edits);
  if (!caught) missed++;
  console.log(`${caught ? 'caught' : 'MISSED'} ${name}: ${caught ?? unsound ?? 'the test still passes'}`);
}
process.exit(missed > 0 ? 1 : 0);
