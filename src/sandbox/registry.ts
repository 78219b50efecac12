import type { Simulator } from './cloud.ts';

/** By the cloud's name in the spec. */
export const SIMULATORS: Record<string, () => Promise<Simulator>> = {
  alibaba: () => import('./alibaba/index.ts'),
  gcp: () => import('./gcp/index.ts'),
};
