import { defineConfig } from 'vitest/config';

/**
 * `quick` needs no root; `lab` needs root and real services; `long` is the same, and too slow for CI.
 * `data` needs the third-party files in the folder that KEELSON_TEST_DATA names.
 */
export default defineConfig({
  test: {
    globalSetup: ['test/support/build.ts'],
    setupFiles: ['test/support/isolate.ts'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    projects: [
      { extends: true, test: { name: 'quick', include: ['test/**/*.test.ts'], exclude: ['test/{lab,long,data}/**'] } },
      { extends: true, test: { name: 'lab', include: ['test/lab/**/*.test.ts'], fileParallelism: false } },
      { extends: true, test: { name: 'long', include: ['test/long/**/*.test.ts'], fileParallelism: false } },
      { extends: true, test: { name: 'data', include: ['test/data/**/*.test.ts'] } },
    ],
  },
});
