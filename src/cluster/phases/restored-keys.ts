import { alignRestoredData } from '../../kubernetes/rotation/restored.ts';
import { changesFor, isDone, removalStep } from '../../kubernetes/steps.ts';
import { ENTRY } from '../../model/journal.ts';
import type { Phase } from '../execution/phase.ts';

const STEP = removalStep(ENTRY.restoredKeys, 'data');

/** After a restore into a cluster that has rotated its keys, takes the backup's keys out of the data. */
export const restoredKeysPhase: Phase = {
  name: 'restored-keys',
  needs: 'machines',
  plan: ({ facts }) => changesFor(facts, [STEP]),
  async run({ connection, run }) {
    if (!isDone(run.facts(), STEP)) await connection.perform([STEP], () => alignRestoredData(connection));
  },
};
