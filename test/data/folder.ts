import { existsSync } from 'node:fs';
import { join } from 'node:path';

/** A path among the third-party files, which are not part of the project. Without them the tests fail. */
export function dataPath(...parts: string[]): string {
  const folder = process.env.KEELSON_TEST_DATA;
  if (!folder) throw new Error('Set KEELSON_TEST_DATA to the folder that holds the third-party files.');
  const path = join(folder, ...parts);
  if (!existsSync(path)) throw new Error(`${path} does not exist. Check KEELSON_TEST_DATA.`);
  return path;
}
