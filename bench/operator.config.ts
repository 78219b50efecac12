import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['bench/operator.ts'],
    globalSetup: ['test/support/build.ts'],
    setupFiles: ['test/support/isolate.ts'],
    testTimeout: 4 * 3_600_000,
    disableConsoleIntercept: true,
  },
});
