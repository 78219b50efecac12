// Compute Engine's paths, and the forms in which one resource may name another.
import { invalidField } from '../errors.ts';

const ROOT = 'https://www.googleapis.com/compute/v1/';
const REFERENCE =
  /^(?:https?:\/\/[^/]+\/compute\/v1\/|\/)?(projects\/[^/]+\/)?((?:global|(?:regions|zones)\/[^/]+)\/(\w+)\/(?:family\/)?[^/]+)$/;

export const linkTo = (path: string): string => ROOT + path;
export const pathIn = (link: string): string => link.slice(ROOT.length);

/** `projects/<project>/global`, `…/regions/<region>` or `…/zones/<zone>`. */
export const scopeOf = (path: string): string => path.split('/').slice(0, -2).join('/');

export const kindOf = (path: string): string => path.split('/').at(-2) ?? '';

/** Undefined for what is global. */
export function regionOf(path: string): string | undefined {
  const [, , level, place] = path.split('/');
  return level === 'zones' ? place?.replace(/-[a-z]$/, '') : level === 'regions' ? place : undefined;
}

/** The path that a full or partial URL stands for. */
export function resolve(
  project: string,
  field: string,
  reference: string | undefined,
  kinds: readonly string[],
): string {
  const [, owner = `projects/${project}/`, rest, kind = ''] = REFERENCE.exec(reference ?? '') ?? [];
  if (!kinds.includes(kind)) throw invalidField(`resource.${field}`, reference, 'The URL is malformed.');
  return owner + rest;
}
