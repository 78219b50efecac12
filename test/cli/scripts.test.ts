import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { scratchFolder } from './support.ts';

const run = (script: string, ...args: string[]) =>
  spawnSync(fileURLToPath(new URL(`../../scripts/${script}`, import.meta.url)), args, { encoding: 'utf8' });

test('the import check names each import that breaks the layers, and no other', () => {
  const root = scratchFolder();
  const broken = {
    'base/a.ts': "import '../spec/a.ts';",
    'cli/a.ts': "await import('../clouds/aws/a.ts');",
    'clouds/aws/a.ts': "export * from '../gcp/a.ts';",
    'cluster/a.ts': "import '../clouds/aws/a.ts';",
    'cluster/b.ts': "import '../sandbox/a.ts';",
    'engine/a.ts': "import type { A } from '../kubernetes/a.ts';",
    'kubernetes/a.ts': "import { A } from '@aws-sdk/client-ec2';",
    'spec/a.ts': "import { readFile } from 'node:fs';",
    'stray/a.ts': '',
  };
  const sound = {
    'cli/ok.ts': "import '../cluster/a.ts'; import '../sandbox/a.ts';",
    'clouds/index.ts': "await import('./aws/a.ts');",
    'clouds/aws/kinds/ok.ts': "import '../a.ts'; import '../../index.ts'; import '@aws-sdk/client-ec2';",
    'cluster/ok.ts': "import '../clouds/index.ts'; // import '../cli/a.ts';",
  };
  for (const [file, text] of Object.entries({ ...broken, ...sound })) {
    mkdirSync(dirname(join(root, 'src', file)), { recursive: true });
    writeFileSync(join(root, 'src', file), text);
  }
  const { status, stdout } = run('check-imports', root);
  expect([status, stdout.match(/(?<=^src\/)[^:]+/gm).sort()]).toEqual([1, Object.keys(broken)]);
});

const file = (status: string, ...tests: string[]) => ({
  status,
  assertionResults: tests.map((status) => ({ status })),
});

test.each([
  ['all passed', [file('passed', 'passed', 'passed')], '0', '2 0'],
  ['a failed test', [file('failed', 'passed', 'failed', 'failed')], '1', '1 2'],
  ['a file that did not load', [file('passed', 'passed'), file('failed')], '1', '1 1'],
  ['a skipped test', [file('passed', 'passed', 'skipped')], '0', '1 1'],
  ['an error outside any test', [file('passed', 'passed')], '1', '1 1'],
  ['no test', [], '0', '0 1'],
  ['no report', undefined, '1', '0 1'],
])('the count of a run with %s is true', (_name, testResults, status, counts) => {
  const report = join(scratchFolder(), 'report.json');
  if (testResults) writeFileSync(report, JSON.stringify({ testResults }));
  expect(run('count-tests', report, status).stdout).toBe(`${counts}\n`);
});
