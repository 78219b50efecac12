// The Secrets in etcd, by the key that they are encrypted with.
import { KeelsonError } from '../../base/errors.ts';
import { someOf } from '../../base/lists.ts';
import { pathOf } from '../remote/api.ts';
import type { ClusterConnection } from '../remote/connection.ts';
import { unreachable } from '../wait.ts';

const SECRETS = '/registry/secrets/';
/** A rewrite can lose to another writer's, or meet an API server that restarts. */
const ROUNDS = 4;
const NOT_FOUND = 404;

/** As `namespace/name`. It asks etcd, since the API does not say. */
async function underOtherKeys(connection: ClusterConnection): Promise<string[]> {
  const [{ name }] = (await connection.run.secrets()).encryptionKeys;
  const mark = Buffer.from(`k8s:enc:secretbox:v1:${name}:`);
  const found: string[] = [];
  for (let after: string | undefined, more = true; more; ) {
    const page = await connection.retry("etcd's Secrets", () => connection.etcd.page(SECRETS, after));
    for (const { key, value } of page.entries) {
      if (!value.subarray(0, mark.length).equals(mark)) found.push(key.slice(SECRETS.length));
    }
    [after, more] = [page.entries.at(-1)?.key, page.more];
  }
  return found;
}

/** An empty patch changes nothing, but the API server stores anew what it did not read with its first key. */
function rewrite(connection: ClusterConnection, title: string): Promise<string | undefined> {
  const [namespace, name = ''] = title.split('/');
  const path = pathOf({ apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name } });
  return connection.retry(`the Secret ${title} to be rewritten`, async () => {
    const call = { method: 'PATCH', path, body: {}, contentType: 'application/merge-patch+json' } as const;
    const { status, text } = await connection.api.exchange(call);
    if (status < 300 || status === NOT_FOUND) return undefined;
    const answer = `the API answered ${status}: ${text.slice(0, 300)}`;
    if (status >= 500 || status === 429) throw unreachable(answer);
    return answer;
  });
}

/** Returns only once etcd shows every Secret under the first key. */
export async function rewriteSecrets(connection: ClusterConnection): Promise<void> {
  const refusals = new Map<string, string | undefined>();
  for (let round = 0; ; round++) {
    const titles = await underOtherKeys(connection);
    if (titles.length === 0) return;
    if (round === ROUNDS) {
      const named = titles.map((title) => `${title} (${refusals.get(title) ?? 'it was not stored anew'})`);
      const message = `These Secrets are still encrypted with another key: ${someOf(named)}`;
      const hint = 'Let them be updated, or delete them. Then run the command again.';
      throw new KeelsonError('kubernetes', message, hint);
    }
    connection.run.runtime.emit({ type: 'info', message: `Encrypting ${titles.length} of the Secrets anew` });
    for (const title of titles) refusals.set(title, await rewrite(connection, title));
  }
}

/** Drops the Secrets' earlier revisions. The API servers do the same every five minutes. */
export const compactEtcd = (connection: ClusterConnection): Promise<void> =>
  connection.retry("etcd's history to be dropped", () => connection.etcd.compact());
