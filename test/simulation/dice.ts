import { createHash } from 'node:crypto';

/** Chance that a seed repeats. */
export class Dice {
  readonly #seed: string;
  #throws = 0;

  constructor(seed: string | number) {
    this.#seed = String(seed);
  }

  random = (): number =>
    createHash('sha256')
      .update(`${this.#seed} ${this.#throws++}`)
      .digest()
      .readUIntBE(0, 6) /
    2 ** 48;

  below = (limit: number): number => Math.floor(this.random() * limit);
  chance = (share: number): boolean => this.random() < share;
  pick = <T>(choices: readonly T[]): T => choices[this.below(choices.length)];

  /** Dice whose throws do not disturb these. */
  fork = (): Dice => new Dice(`${this.#seed}/${this.#throws++}`);
}
