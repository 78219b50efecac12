// From the bytes that an editor saved to text, with positions in it.
import { type Complaint, type Position, SpecError } from './problems.ts';

export const MAX_SPEC_BYTES = 1024 * 1024;

/** A spec's text, with every line ending in a line feed. */
export class SourceText {
  readonly text: string;
  readonly #file: string | undefined;
  #lineStarts: number[] | undefined;

  constructor(text: string, file: string | undefined) {
    this.text = text.replace(/^\uFEFF+/, '').replace(/\r+\n|\r/g, '\n');
    this.#file = file;
  }

  positionAt(offset: number): Position {
    this.#lineStarts ??= [0, ...Array.from(this.text.matchAll(/\n/g), (match) => match.index + 1)];
    const index = this.#lineStarts.findLastIndex((start) => start <= offset);
    const column = offset - (this.#lineStarts[index] ?? 0) + 1;
    return { ...(this.#file !== undefined && { file: this.#file }), line: index + 1, column };
  }

  errorAt(...faults: (Complaint & { offset: number })[]): SpecError {
    return new SpecError(
      faults.map(({ offset, ...complaint }) => ({ path: '', ...complaint, ...this.positionAt(offset) })),
    );
  }
}

/** As YAML prescribes: by the byte order mark, else by where the zero byte of the first character is. */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  return (first === 0xfe && second === 0xff) || first === 0 ? 'utf-16be' : 'utf-8';
}

const SAVE_AS_UTF8 = 'Save the file as UTF-8.';

function decode(bytes: Uint8Array, file: string | undefined): SourceText {
  const encoding = encodingOf(bytes);
  try {
    return new SourceText(new TextDecoder(encoding, { fatal: true }).decode(bytes), file);
  } catch {
    const damaged = new SourceText(new TextDecoder(encoding).decode(bytes), file);
    const message = `this character is not valid ${encoding.toUpperCase()}`;
    throw damaged.errorAt({ offset: damaged.text.indexOf('\uFFFD'), message, suggestion: SAVE_AS_UTF8 });
  }
}

const codeOf = (character: string): string =>
  `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}`;

function refuseControlCharacters(source: SourceText): void {
  const match = /[^\P{Cc}\t\n]/u.exec(source.text);
  if (!match) return;
  const message = `YAML cannot hold the control character ${codeOf(match[0])}`;
  throw source.errorAt({ offset: match.index, message, suggestion: `Remove it. ${SAVE_AS_UTF8}` });
}

/** What comes along when a spec is copied from a page. Each pattern ends at the character to point at. */
const PASTED: (Complaint & { pattern: RegExp })[] = [
  {
    pattern: /^(?: *| *-| *(?:- )?[\w./-]+: *)[\u00A0\u2000-\u200B\u202F\u3000]/m,
    message: 'this only looks like a space: it is a no-break space (U+00A0) or the like',
    suggestion: 'Type plain spaces instead.',
  },
  { pattern: /^`(?=``)/m, message: 'this is a Markdown code fence', suggestion: 'Remove the lines with ```.' },
  { pattern: /^\/(?=[/*])/m, message: 'YAML and JSON have no such comments', suggestion: 'Start comments with #.' },
];

export function refusePastedText(source: SourceText): void {
  for (const { pattern, ...complaint } of PASTED) {
    const match = pattern.exec(source.text);
    if (match) throw source.errorAt({ offset: match.index + match[0].length - 1, ...complaint });
  }
}

export function sourceTextOf(source: string | Uint8Array, file: string | undefined): SourceText {
  if (Buffer.byteLength(source) > MAX_SPEC_BYTES) {
    const complaint = { message: 'the spec is larger than 1 MiB', suggestion: 'Check that this is the right file.' };
    throw new SourceText('', file).errorAt({ offset: 0, ...complaint });
  }
  const text = typeof source === 'string' ? new SourceText(source, file) : decode(source, file);
  refuseControlCharacters(text);
  return text;
}
