import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

/** Writes files into a folder, by default a new one in the test's own home. A list of objects becomes YAML documents. */
export function folderWith(files: Record<string, string | object[]>, folder = mkdtempSync(join(homedir(), 'files-'))) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    const text = typeof content === 'string' ? content : content.map((each) => JSON.stringify(each)).join('\n---\n');
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

export const configMap = (name: string, data: object = {}, namespace?: string) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace },
  data,
});
