/** Edits that turn one word into the other; a swap of neighbours counts as one. */
function distance(a: string, b: string): number {
  let [older, previous]: [number[], number[]] = [[], Array.from({ length: b.length + 1 }, (_, index) => index)];
  const cost = (row: number[], index: number): number => row[index] ?? Infinity;
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? cost(older, j - 2) + 1 : Infinity;
      const replaced = cost(previous, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1);
      row.push(Math.min(cost(previous, j) + 1, cost(row, j - 1) + 1, replaced, swapped));
    }
    [older, previous] = [previous, row];
  }
  return cost(previous, b.length);
}

const LONGEST_WORD = 64;
const folded = (word: string): string => word.toLowerCase().replace(/[-_\s]/g, '');

/** The candidate that `word` is most likely a slip for, if any is close. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  const typed = folded(word.slice(0, LONGEST_WORD));
  const scored = candidates.map((candidate) => ({ candidate, edits: distance(typed, folded(candidate)) }));
  const best = scored.sort((a, b) => a.edits - b.edits)[0];
  if (best && best.edits <= Math.max(1, Math.floor(typed.length / 3))) return best.candidate;
  return typed.length > 2 ? candidates.find((candidate) => folded(candidate).startsWith(typed)) : undefined;
}

/** Advice for a value that is not one of the `choices`. */
export function chooseFrom(word: string, choices: readonly string[]): string {
  const guess = nearest(word, choices);
  if (guess) return `Did you mean "${guess}"?`;
  return choices.length === 1 ? `Write "${choices[0]}".` : `Write one of: ${choices.join(', ')}.`;
}
