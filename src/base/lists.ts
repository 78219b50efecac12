export function batches<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

/** The last of each id. */
export function distinct<T>(items: readonly T[], id: (item: T) => string | undefined): T[] {
  return [...new Map(items.map((item) => [id(item), item])).values()];
}
