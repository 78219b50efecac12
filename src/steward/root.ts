// What the steward asks of root. keelson-steward-root.sh is the other side.
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { certificatesIn } from '../base/pem.ts';
import { decodeSnapshot, linesOf, type SnapshotPart } from '../kubernetes/backup/snapshot.ts';
import { type CertificateListing, parseListing } from '../kubernetes/certificates/listing.ts';
import { MINUTES, unreachable } from '../kubernetes/wait.ts';

export interface ApiCredentials {
  key: string;
  cert: string;
  ca: string[];
}

export interface Root {
  credentials(): Promise<ApiCredentials>;
  certificates(): Promise<CertificateListing>;
  /** Renews kubeadm's certificates, and restarts the programs that hold the old ones. */
  renew(): Promise<void>;
  /** Streams a snapshot from the etcd on this machine, which needs no quorum. */
  snapshot<T>(use: (kubernetesVersion: string, parts: AsyncIterable<SnapshotPart>) => Promise<T>): Promise<T>;
}

const ANSWER_WITHIN_MS = 5 * MINUTES;

const refusal = (word: string, answer: string): Error =>
  unreachable(answer.trim() === 'absent' ? 'this machine has not joined' : `the request "${word}" to root failed`);

async function* untilDone(lines: AsyncIterable<string>): AsyncGenerator<string> {
  for await (const line of lines) {
    if (line === 'done') return;
    if (line.startsWith('curl: ')) throw unreachable(`etcd on this machine gave no snapshot: ${line}`);
    yield line;
  }
}

export function rootAt(path: string): Root {
  const ask = async (word: string): Promise<string> => {
    const socket = connect({ path, signal: AbortSignal.timeout(ANSWER_WITHIN_MS) });
    socket.write(`${word}\n`);
    const answer = await text(socket);
    if (answer.endsWith('done\n')) return answer;
    throw refusal(word, answer);
  };
  return {
    async credentials() {
      const answer = await ask('credentials');
      const [cert = '', ...ca] = certificatesIn(answer);
      return { key: answer.slice(0, answer.indexOf(cert)), cert, ca };
    },
    certificates: async () => parseListing(await ask('certificates')),
    renew: async () => void (await ask('renew')),
    async snapshot(use) {
      const socket = connect({ path, timeout: ANSWER_WITHIN_MS });
      socket.on('timeout', () => socket.destroy(unreachable("etcd's snapshot stood still"))).write('snapshot\n');
      try {
        const lines = linesOf(socket);
        const first: string = (await lines.next()).value ?? '';
        const version = /^v(\d+\.\d+\.\d+)/.exec(first)?.[1];
        if (!version) throw refusal('snapshot', first);
        return await use(version, decodeSnapshot(untilDone(lines)));
      } finally {
        socket.destroy();
      }
    },
  };
}
