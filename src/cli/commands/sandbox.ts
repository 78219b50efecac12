import { once } from 'node:events';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import { messageOf } from '../../base/errors.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import type { Session } from '../session.ts';

const NO_MACHINES = 'no machine boots, and nothing reaches a real cloud';

function portNumber(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Write a number from 0 to 65535.');
}

function stateFolder({ KEELSON_SANDBOX_DIR, XDG_STATE_HOME }: NodeJS.ProcessEnv): string {
  return resolve(
    KEELSON_SANDBOX_DIR || join(XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'keelson', 'sandbox'),
  );
}

async function openSandbox(session: Session, folder?: string): Promise<Sandbox> {
  const { Sandbox } = await import('../../sandbox/sandbox.ts');
  return Sandbox.open({ folder, onError: (error) => session.progress.note(`The sandbox failed: ${messageOf(error)}`) });
}

/** Points the whole process at a sandbox of its own, which ends with it. */
async function embed(session: Session): Promise<void> {
  const { env } = process;
  const folder = stateFolder(env);
  const sandbox = await openSandbox(session, folder);
  const served = await sandbox.serve();
  const noProxy = [env.no_proxy ?? env.NO_PROXY, new URL(served.url).hostname].filter(Boolean).join(',');
  Object.assign(env, served.env, {
    KEELSON_SANDBOX_CLOUDS: sandbox.cloudNames.join(','),
    NO_PROXY: noProxy,
    no_proxy: noProxy,
  });
  delete env.KEELSON_DIAL_MACHINES;
  session.progress.note(`This is the sandbox: ${NO_MACHINES}. Its state is in ${folder}.`);
}

export function addSandbox(program: Command, session: Session): void {
  const command = program
    .command('sandbox')
    .description('serve empty simulated clouds, and print the variables that point Keelson at them')
    .option('--port <port>', 'the port on 127.0.0.1 (default: a free one)', portNumber)
    .action(async ({ port }: { port?: number }) => {
      const sandbox = await openSandbox(session);
      const { url, env, close } = await sandbox.serve(port);
      session.result({ url, env }, () =>
        Object.entries(env)
          .map(([name, value]) => `export ${name}=${value}`)
          .join('\n'),
      );
      session.progress.note(`Simulating ${sandbox.cloudNames.join(' and ')} at ${url} until Ctrl-C: ${NO_MACHINES}.`);
      if (!session.signal.aborted) await once(session.signal, 'abort');
      await close();
    });
  program
    .option('--sandbox', 'use simulated clouds, kept between commands; needs no account and boots no machine')
    .hook('preAction', async (_program, running) => {
      if (program.opts().sandbox && running !== command) await embed(session);
    });
}
