// What a restore does, in order.
import type { Backup } from '../../kubernetes/backup/read.ts';
import { restoreEtcd } from '../../kubernetes/backup/restore.ts';
import { verificationStep } from '../../kubernetes/kubeadm/kubelet-verification.ts';
import { completion } from '../../kubernetes/steps.ts';
import { ENTRY, Journal } from '../../model/journal.ts';
import type { Phase } from '../execution/phase.ts';
import { addonsPhase } from '../phases/addons.ts';
import { APPLY } from '../phases/index.ts';
import { infrastructurePhase } from '../phases/infrastructure.ts';
import { initPhase } from '../phases/init.ts';

/** The built-in add-ons in such a backup name networks and credentials that are gone, whatever their hashes say. */
function withOutdatedAddons(backup: Backup): Backup {
  const journal = new Journal(backup.manifest.addons);
  const outdated = [...journal.all(ENTRY.addon).keys()].map((name) => ENTRY.addon(name).to('outdated'));
  return { ...backup, manifest: { ...backup.manifest, addons: journal.with(outdated).toJSON() } };
}

const etcdPhase = (backup: Backup): Phase => ({
  name: 'restore-etcd',
  needs: 'machines',
  async run({ connection, holdSteward, run }) {
    // No kubelet of a cluster that is made anew signs its own certificate.
    if (run.facts().journal.has(ENTRY.awaitsData)) await run.save([completion(verificationStep(run.facts()))]);
    await restoreEtcd(connection, backup, holdSteward);
    await run.save([ENTRY.awaitsData.to(undefined)]);
  },
});

/** For a cluster that exists: the missing machines, then the data, then the rest of a repair. */
export function restoring(backup: Backup, { fromEarlierLife }: { fromEarlierLife: boolean }): Phase[] {
  const repair = APPLY.filter(({ needs }) => needs === 'machines');
  if (!fromEarlierLife) return [infrastructurePhase, etcdPhase(backup), ...repair];
  const withAddons = repair.map((phase) => (phase === addonsPhase ? { ...phase, when: undefined } : phase));
  return [infrastructurePhase, etcdPhase(withOutdatedAddons(backup)), ...withAddons];
}

/** For a cluster that is made anew: all of `apply`, with the data in place of `kubeadm init`. */
export const rebuilding = (backup: Backup): Phase[] =>
  APPLY.map((phase) => (phase === initPhase ? etcdPhase(withOutdatedAddons(backup)) : phase));
