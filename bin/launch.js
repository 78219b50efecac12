// Starts the built program with V8's code cache, which saves a third of a short command's time.
import { createRequire, Module } from 'node:module';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Script } from 'node:vm';

export const program = fileURLToPath(new URL('../dist/cli/main.cjs', import.meta.url));
const require = createRequire(program);
// Importing it would load all of its lazy parts.
const { existsSync, readFileSync } = require('node:fs');

/** The build writes one for each file. Any other Node goes without. */
export const codeCacheOf = (file) => `${file}.${process.version}-${process.platform}-${process.arch}.cache`;

/** With `onCompiled`, every file is compiled here and shown to it. */
export function launch(onCompiled) {
  if (!existsSync(program)) {
    process.stderr.write('Keelson is not built yet. Run "npm ci" in its folder.\n');
    process.exit(1);
  }
  require.extensions['.cjs'] = (module, filename) => {
    const cachedData = existsSync(codeCacheOf(filename)) ? readFileSync(codeCacheOf(filename)) : undefined;
    if (!cachedData && !onCompiled) return require.extensions['.js'](module, filename);
    const script = new Script(Module.wrap(readFileSync(filename, 'utf8')), { filename, cachedData });
    onCompiled?.(filename, script);
    script.runInThisContext()(module.exports, require, module, filename, dirname(filename));
  };
  require(program);
}
