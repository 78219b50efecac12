// The process around the program: signals, streams and the exit code.
import { EXIT } from './failure.ts';
import { runProgram } from './program.ts';
import { Session } from './session.ts';

const args = process.argv.slice(2);
const interruption = new AbortController();
const session = new Session(args, interruption.signal);

function onSignal(): void {
  if (interruption.signal.aborted) {
    session.progress.note('Stopped at once. Running the same command again is safe.');
    session.progress.stop();
    process.exit(EXIT.interrupted);
  }
  session.progress.note('Stopping once the calls in flight have finished. Press Ctrl-C again to stop at once.');
  interruption.abort();
}

/** Exiting drops what a pipe has not taken yet. */
async function exitWhenFlushed(): Promise<never> {
  const flushed = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((done) => stream.write('', done));
  await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
  // A failed write is reported a tick after its callback.
  await new Promise(setImmediate);
  process.exit(session.exitCode);
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, onSignal);
// A reader that has left, as `head` does, must not stop a run half-way. A full disk is a failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code === 'EPIPE') return;
  session.progress.note(`Cannot write to standard output: ${error.message}`);
  session.exitCode = EXIT.failed;
});
process.stderr.on('error', () => {});
process.once('uncaughtException', (error) => {
  session.fail(error);
  void exitWhenFlushed();
});

void runProgram(args, session).then(exitWhenFlushed);
