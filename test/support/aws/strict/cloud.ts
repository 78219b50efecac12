import type { Faults } from '../../../contract/account.ts';
import type { Handler } from '../reply.ts';

export function strictCloud(moto: Handler, _faults: () => Faults) {
  return { handle: moto, settle: async (): Promise<void> => {}, expire: (): void => {} };
}
