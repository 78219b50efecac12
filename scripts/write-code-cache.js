// Runs one command, and keeps the code that V8 compiled for it. Every other file is compiled whole.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { Module } from 'node:module';
import { dirname, join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { codeCacheOf, launch, program } from '../bin/launch.js';

const scripts = new Map();
launch((file, script) => scripts.set(file, script));
process.on('exit', () => {
  const files = readdirSync(dirname(program)).map((name) => join(dirname(program), name));
  setFlagsFromString('--no-lazy');
  for (const filename of files.filter((file) => file.endsWith('.cjs') && !scripts.has(file)))
    scripts.set(filename, new Script(Module.wrap(readFileSync(filename, 'utf8')), { filename }));
  // V8 refuses a cache that was written under other flags.
  setFlagsFromString('--lazy');
  for (const [file, script] of scripts) writeFileSync(codeCacheOf(file), script.createCachedData());
});
