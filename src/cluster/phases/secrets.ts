import { newIdentity } from '../../kubernetes/backup/age.ts';
import { generateSecrets } from '../../kubernetes/pki/secrets.ts';
import type { Phase } from '../execution/phase.ts';
import { sealedFor } from '../planning/references.ts';

/** Makes the cluster's CAs and keys, once. */
export const secretsPhase: Phase = {
  name: 'secrets',
  needs: 'cloud',
  when: ({ recorded }) => !recorded?.head.secrets,
  plan: ({ cluster: { name } }) => [{ action: 'create', kind: 'secrets', name, disruptive: false, fields: [] }],
  async run({ locked, snapshot: { request, desired }, run }) {
    const { cloud, cluster, body } = desired;
    const store = locked.secretStore();
    const secrets = await generateSecrets(cluster, new Date(cloud.now()));
    if (body.document.spec.backups) secrets.backupKeys = [await newIdentity()];
    const sealed = sealedFor(body, request.contents, secrets);
    await locked.record.update({ secrets: await store.write(secrets, body.document.spec.tags) }, { sealed });
    const message = `The cluster's secrets are in ${store.file}. Back it up: without it the cluster cannot be managed.`;
    if (store.file) run.runtime.emit({ type: 'warning', message });
  },
};
