// usage: node backup-step.ts backup ROOT_SOCKET FILE KEY_FILE STATE_FILE | restore FILE KEY_FILE OUTPUT
// One side of bench/backup.ts, in a process of its own. A file stands in for the bucket.
import { createReadStream, createWriteStream, readFileSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { recipientOf } from '../../src/kubernetes/backup/age.ts';
import { readKeyFile } from '../../src/kubernetes/backup/key-file.ts';
import { packBackup, sealState } from '../../src/kubernetes/backup/pack.ts';
import { withBackup } from '../../src/kubernetes/backup/read.ts';
import { rootAt } from '../../src/steward/root.ts';

async function backup(socket: string, file: string, keyFile: string, stateFile: string): Promise<void> {
  const recipient = await recipientOf((await readKeyFile(keyFile))[0]);
  const plain = JSON.parse(readFileSync(stateFile, 'utf8'));
  const cluster = { name: plain.record.body.document.metadata.name, id: plain.record.head.id };
  const state = await sealState(plain, recipient);
  await rootAt(socket).snapshot((kubernetesVersion, snapshot) => {
    const manifest = { cluster, createdAt: new Date().toISOString(), kubernetesVersion };
    return pipeline(packBackup({ manifest, state, snapshot, lock: { recipient } }), createWriteStream(file));
  });
}

/** Fetches it, checks it, and gives what a restore sends to the machine. */
async function restore(file: string, keyFile: string, output: string): Promise<void> {
  const store = { url: 'file:', read: (name: string) => createReadStream(name) };
  await withBackup({ store, name: file }, { identities: await readKeyFile(keyFile) }, ({ snapshot }) =>
    pipeline(snapshot(), createWriteStream(output)),
  );
}

const [step, ...args] = process.argv.slice(2);
await { backup, restore }[step](...args);
