import { Argument, type Command } from 'commander';
import type { Session } from '../session.ts';

const SHELLS = ['bash', 'zsh', 'fish'] as const;

export function addCompletion(program: Command, session: Session): void {
  program
    .command('completion')
    .description('print the completion script for bash, zsh or fish; its first lines say how to load it')
    .addArgument(new Argument('<shell>', 'the shell').choices(SHELLS))
    .action(async (shell: (typeof SHELLS)[number]) => {
      const [{ SCRIPTS }, { entriesOf }] = await Promise.all([
        import('../completion/scripts.ts'),
        import('../completion/table.ts'),
      ]);
      const script = SCRIPTS[shell](entriesOf(program));
      session.result({ shell, script }, () => script);
    });
}
