// What the source holds and the spec does not. No value is quoted, since some are secrets.
import { type Position, pathText } from '../problems.ts';
import type { Field } from './field.ts';

export interface Leftover extends Position {
  /** Such as `InstanceGroup/nodes`. */
  object: string;
  /** Empty for the whole object. */
  path: string;
  why?: string;
}

/** A block with more values than this, none of them carried over, is named once. */
const MOST_NAMED_SINGLY = 3;

function endsOf(field: Field): Field[] {
  const children = field.children().filter((child) => child.present);
  const isValues =
    field.isList && children.every((child) => child.children().length === 0 && !child.used && !child.why);
  return children.length === 0 || isValues ? [field] : children.flatMap(endsOf);
}

const isTouched = (field: Field): boolean => field.used || field.why !== undefined || field.children().some(isTouched);

function leftover({ place, why }: Field): Leftover {
  return { ...place.position(), object: place.object, path: pathText(place.path), why };
}

/** An entry of a list of names and values is better known by its name than by its number. */
function namedEntry(field: Field): Leftover | undefined {
  const [name, value] = [field.at('name', 'key'), field.at('value')];
  if (field.children().length !== 2 || !name.present || !value.present || value.children().length > 0) return undefined;
  const entry = leftover(field);
  return value.used && !value.why ? undefined : { ...entry, path: `${entry.path} (${name.written})`, why: value.why };
}

export function leftoversIn(field: Field): Leftover[] {
  if (!field.present) return [];
  if (field.why) return [leftover(field)];
  if (isTouched(field)) return [namedEntry(field) ?? field.children().flatMap(leftoversIn)].flat();
  const ends = endsOf(field);
  return (ends.length > MOST_NAMED_SINGLY || field.place.path.length === 0 ? [field] : ends).map(leftover);
}
