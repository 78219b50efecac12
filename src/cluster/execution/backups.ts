// What a run puts into backups.
import type { ClusterState } from '../../kubernetes/backup/format.ts';
import type { ClusterHandle } from '../state/handle.ts';
import { storedBody } from '../state/record-format.ts';

export async function stateOf(cluster: ClusterHandle): Promise<ClusterState> {
  const [{ head, body }, { cloud, account, region }] = [cluster.recorded, cluster.place];
  const record = { head, body: storedBody(body) as ClusterState['record']['body'] };
  return { place: { cloud, account, region }, record, secrets: await cluster.secrets() };
}
