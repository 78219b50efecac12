// Building blocks for rules.
import type { Check } from './fields.ts';
import { type Finding, type Path, pathText, quoted } from './problems.ts';

export const finding = (path: Path, message: string, suggestion: string): Finding => ({ path, message, suggestion });

/** Checks a value, or each of a list of them, if there is one. */
export function* each(path: Path, value: string | readonly string[] | undefined, check: Check): Generator<Finding> {
  if (typeof value === 'object') {
    for (const [index, item] of value.entries()) yield* each([...path, index], item, check);
    return;
  }
  const complaint = value === undefined ? undefined : check(value);
  if (complaint) yield { path, ...complaint };
}

/** Every entry that repeats an earlier one. */
export function* repeats(
  path: Path,
  values: readonly (string | undefined)[] = [],
  inside: Path = [],
): Generator<Finding> {
  const seen = new Map<string, number>();
  for (const [index, value] of values.entries()) {
    if (value === undefined) continue;
    const first = seen.get(value);
    if (first === undefined) seen.set(value, index);
    else {
      const message = `duplicate ${quoted(value)}, which is already at ${pathText([...path, first])}`;
      yield finding([...path, index, ...inside], message, 'Change or remove one of the two.');
    }
  }
}
