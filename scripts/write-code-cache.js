// Runs one command, and keeps the code that V8 compiled for it.
import { writeFileSync } from 'node:fs';
import { CODE_CACHE, launch } from '../bin/launch.js';

const script = launch();
process.on('exit', () => writeFileSync(CODE_CACHE, script.createCachedData()));
