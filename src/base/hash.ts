import { createHash } from 'node:crypto';

/** JSON with sorted keys, so that equal values give equal text. */
export function stableJson(value: unknown): string {
  return JSON.stringify(value ?? null, (_key, item: unknown) =>
    item !== null && typeof item === 'object' && !Array.isArray(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item,
  );
}

export function same(a: unknown, b: unknown): boolean {
  return stableJson(a) === stableJson(b);
}

/** Hex SHA-256 of a value. Results are stored in clouds, so the method must never change. */
export function hashOf(value: unknown, length = 16): string {
  return createHash('sha256').update(stableJson(value)).digest('hex').slice(0, length);
}
