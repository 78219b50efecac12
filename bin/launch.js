// Starts the built program with V8's code cache, which saves a third of a short command's time.
import { createRequire, Module } from 'node:module';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Script } from 'node:vm';

const program = fileURLToPath(new URL('../dist/cli/main.cjs', import.meta.url));
const require = createRequire(program);
// Importing it would load all of its lazy parts.
const { existsSync, readFileSync } = require('node:fs');

/** The build writes it. Any other Node goes without. */
export const CODE_CACHE = `${program}.${process.version}-${process.platform}-${process.arch}.cache`;

export function launch() {
  if (!existsSync(program)) {
    process.stderr.write('Keelson is not built yet. Run "npm ci" in its folder.\n');
    process.exit(1);
  }
  const cachedData = existsSync(CODE_CACHE) ? readFileSync(CODE_CACHE) : undefined;
  const script = new Script(Module.wrap(readFileSync(program, 'utf8')), { filename: program, cachedData });
  // The chunks that it loads later require it in turn, and must find this copy.
  const module = (require.cache[program] = new Module(program));
  script.runInThisContext()(module.exports, require, module, program, dirname(program));
  module.loaded = true;
  return script;
}
