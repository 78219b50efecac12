// Backups and buckets for tests that have no cluster.
import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { CloudError } from '../../src/engine/faults.ts';
import type { ObjectStore } from '../../src/engine/objects.ts';
import type { Lock } from '../../src/kubernetes/backup/age.ts';
import type { ClusterState, Manifest } from '../../src/kubernetes/backup/format.ts';
import { packBackup } from '../../src/kubernetes/backup/pack.ts';
import { decodeSnapshot } from '../../src/kubernetes/backup/snapshot.ts';
import { writeNewFile } from '../../src/kubernetes/backup/write.ts';

/** A snapshot file with these contents. */
export const withHash = (data: Buffer): Buffer => Buffer.concat([data, createHash('sha256').update(data).digest()]);

/** What etcd's JSON gateway sends for a snapshot of these contents. */
export function gatewayLines(data: Buffer): string[] {
  const line = (blob: Buffer, left: number) =>
    JSON.stringify({ result: { ...(left > 0 && { remaining_bytes: String(left) }), blob: blob.toString('base64') } });
  const lines: string[] = [];
  for (let at = 0; at < data.length; at += 2 ** 15) {
    lines.push(line(data.subarray(at, at + 2 ** 15), data.length - at - 2 ** 15));
  }
  return [...lines, line(withHash(data).subarray(data.length), 0)];
}

export const snapshotOf = (data: Buffer = Buffer.from('a snapshot')) =>
  decodeSnapshot(Readable.from(gatewayLines(data)));

/** With no more of a record than the reader looks at. */
export function stateWith({ name, id }: Manifest['cluster'], secrets, applied = {}): ClusterState {
  const record = { head: { id }, body: { document: { metadata: { name } }, applied } };
  return { place: { cloud: 'aws', account: '123456789012', region: 'us-east-1' }, record, secrets };
}

export const writeBackup = (path: string, manifest: Manifest, secrets, lock?: Lock): Promise<number> =>
  writeNewFile(
    path,
    packBackup({ manifest, state: stateWith(manifest.cluster, secrets), snapshot: snapshotOf(), lock }),
  );

export class MemoryStore implements ObjectStore {
  readonly url = 's3://bucket/prefix/';
  readonly objects = new Map<string, Buffer>();
  readonly calls: string[] = [];

  async list() {
    this.calls.push('list');
    return [...this.objects].map(([name, { length }]) => ({ name, bytes: length }));
  }

  async *read(name: string) {
    this.calls.push('read');
    const object = this.objects.get(name);
    if (!object) throw new CloudError('missing', 'NoSuchKey');
    for (let at = 0; at < object.length; at += 9999) yield object.subarray(at, at + 9999);
  }

  async write(name: string, data: AsyncIterable<Uint8Array>) {
    this.calls.push('write');
    this.objects.set(name, await buffer(data));
  }

  async remove(name: string) {
    this.calls.push('remove');
    this.objects.delete(name);
  }
}
