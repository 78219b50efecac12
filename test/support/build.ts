// Global set-up: tests run the real bin/keelson.js, so it is built first.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export default function build(): void {
  execFileSync(fileURLToPath(new URL('../../scripts/build-if-stale', import.meta.url)), { stdio: 'inherit' });
}
