import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { buffer, text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import type { Inventory } from '../../contract/account.ts';
import { withReadCache } from './read-cache.ts';
import type { Handler, Reply } from './reply.ts';
import type { Request } from './request.ts';

export interface MotoAccount {
  id: string;
  send: Handler;
  inventory(): Promise<Inventory>;
}

const lab = (name: string): string => fileURLToPath(new URL(`../../../labs/${name}`, import.meta.url));

/** A lab program that ends when its input closes, so with this process, which it does not keep alive. */
class Program {
  readonly child: ChildProcessWithoutNullStreams;
  readonly #ended: Promise<never>;

  constructor(args: string[]) {
    this.child = spawn(lab('aws-lab'), args);
    let log = '';
    this.child.stderr.on('data', (chunk) => {
      log = (log + chunk).slice(-2000);
    });
    this.#ended = new Promise((_, reject) => {
      this.child.on('error', reject).on('close', () => reject(new Error(`aws-lab ${args[0]} ended:\n${log}`)));
    });
    this.#ended.catch(() => {});
    // A broken pipe is reported by `#ended`, with the program's last words.
    this.child.stdin.on('error', () => {});
    this.child.unref();
    for (const pipe of this.child.stdio) (pipe as Socket | null)?.unref();
  }

  async wait<T>(answer: Promise<T>): Promise<T> {
    const keepAlive = setInterval(() => {}, 60_000);
    return Promise.race([answer, this.#ended]).finally(() => clearInterval(keepAlive));
  }
}

function startMoto(): Promise<number> {
  const moto = new Program(['serve']);
  moto.child.stdout.resume();
  return moto.wait(
    new Promise((resolve) => {
      createInterface(moto.child.stderr).on('line', (line) => {
        const port = /Running on http:\/\/127\.0\.0\.1:(\d+)/.exec(line)?.[1];
        if (port) resolve(Number(port));
      });
    }),
  );
}

function startInventory(port: number): (account: string) => Promise<Inventory> {
  const program = new Program(['python', '--port', String(port), lab('aws-inventory.py'), '--serve']);
  const waiting: ((line: string) => void)[] = [];
  createInterface(program.child.stdout).on('line', (line) => waiting.shift()?.(line));
  return async (account) => {
    program.child.stdin.write(`${account}\n`);
    const answer: Inventory | string = JSON.parse(await program.wait(new Promise((resolve) => waiting.push(resolve))));
    if (typeof answer === 'string') throw new Error(`aws-inventory: ${answer}`);
    return answer;
  };
}

async function forward(port: number, account: string, request: Request): Promise<Reply> {
  const { method, url, headers } = request;
  const body = request.service === 's3' ? request.bytes : request.body;
  const { connection: _connection, expect: _expect, 'transfer-encoding': _encoding, ...kept } = headers;
  const sent = { ...kept, 'content-length': Buffer.byteLength(body), 'x-moto-account-id': account };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    httpRequest({ host: '127.0.0.1', port, method, path: url, headers: sent, agent: false }, resolve)
      .on('error', reject)
      .end(body);
  });
  const { connection: _close, 'content-length': _length, ...answered } = response.headers;
  const status = response.statusCode ?? 502;
  if (request.name !== 's3:GetObject') return { status, headers: answered, body: await text(response) };
  return { status, headers: answered, body: (await buffer(response)).toString('latin1'), encoding: 'latin1' };
}

let moto: Promise<number> | undefined;
let inventory: ReturnType<typeof startInventory> | undefined;
let lastAccount = 100_000_000_000;

/** A new account in this process's one moto: far cheaper than a moto of its own. */
export async function openMotoAccount({ cached = true } = {}): Promise<MotoAccount> {
  const port = await (moto ??= startMoto());
  const id = String(++lastAccount);
  const send: Handler = (request) => forward(port, id, request);
  return {
    id,
    send: cached ? withReadCache(send) : send,
    inventory: () => (inventory ??= startInventory(port))(id),
  };
}
