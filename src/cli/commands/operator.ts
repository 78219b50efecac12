import { type Command, InvalidArgumentError, Option } from 'commander';
import { stringify } from 'yaml';
import {
  type Address,
  operatorDefaults,
  operatorManifests,
  runOperator,
  type RunOperatorOptions,
} from '../../operator/index.ts';
import { jsonLog } from '../../operator/log.ts';
import { duration, nonEmpty, repeated } from '../options.ts';
import type { Session } from '../session.ts';

interface Flags extends RunOperatorOptions {
  resync: number;
  leaseDuration: number;
}

const DAY_MS = 86_400_000;
/** These describe one process, not the installation. */
const LOCAL = ['--kubeconfig', '--listen'];

function count(text: string): number {
  if (/^[1-9]\d{0,5}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Write a whole number above zero.');
}

function namespaceName(text: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError("Write a namespace's name.");
}

const namespaces = (text: string, earlier?: string[]): string[] => repeated(namespaceName(text), earlier);

function address(text: string): Address {
  const [, host, port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (port && Number(port) <= 65_535) return { host: host || undefined, port: Number(port) };
  throw new InvalidArgumentError('Write it like :8080 or 127.0.0.1:8080.');
}

const period = (flags: string, description: string, ms: number): Option =>
  new Option(flags, description).argParser(duration({ longestMs: DAY_MS })).default(ms, `${ms / 60_000}m`);

/** The flags as they were typed, once parsing has checked them. */
function recordFlags(command: Command): string[] {
  const typed: string[] = [];
  for (const option of command.options.filter(({ long = '' }) => !LOCAL.includes(long))) {
    command.on(`option:${option.name()}`, (value: string) => typed.push(`${option.long}=${value}`));
  }
  return typed;
}

async function run(session: Session, flags: Flags, verbose: boolean): Promise<void> {
  const { resync: resyncMs, leaseDuration: leaseDurationMs, ...rest } = flags;
  const log = jsonLog((line) => process.stdout.write(line), verbose);
  await runOperator({ ...rest, resyncMs, leaseDurationMs, log, signal: session.signal, sandbox: session.sandbox });
}

export function addOperator(program: Command, session: Session): void {
  const { namespace, workers, rate, resyncMs, leaseDurationMs, image } = operatorDefaults;
  const operator = program
    .command('operator')
    .description('manage the Cluster and Bastion objects of a Kubernetes cluster')
    .option('--kubeconfig <file>', "default: KUBECONFIG, the pod's service account, ~/.kube/config", nonEmpty)
    .option('--listen <address>', 'serve /metrics, /healthz and /readyz there, such as :8080', address)
    .option('--namespace <name>', "the operator's own, which holds its Lease", namespaceName, namespace)
    .option('--selector <labels>', 'manage only the Clusters with these labels', nonEmpty)
    .option('--workers <count>', 'start no run while this many are at work', count, workers)
    .option('--rate <count>', 'the most calls a second to one cloud account', count, rate)
    .addOption(period('--resync <duration>', 'look for drift about this often', resyncMs))
    .addOption(period('--lease-duration <duration>', 'how long a standby waits for a silent leader', leaseDurationMs))
    .option('--allow-own-identity <namespace>', "let it use the operator's cloud identity (repeatable)", namespaces)
    .option('--allow-local-files <namespace>', "let it use the operator's files and Helm (repeatable)", namespaces)
    .option(
      '--allow-endpoint <url>',
      'a Keystone or an S3-compatible store that tenants may name (repeatable)',
      repeated,
    )
    .action((flags: Flags) => run(session, flags, Boolean(program.opts().verbose)));
  const args = recordFlags(operator);

  operator
    .command('manifests')
    .description("print the CRDs, RBAC and Deployment; the operator's flags go into the Deployment")
    .option('--image <image>', 'the image built from the Dockerfile', nonEmpty, image)
    .option('--state-claim <name>', 'a ReadWriteMany claim that keeps the backups before upgrades', nonEmpty)
    .option('--tenant <namespace>', 'let it use Secrets only there (repeatable; default: everywhere)', namespaces)
    .action(async ({ image, stateClaim, tenant }: { image: string; stateClaim?: string; tenant?: string[] }) => {
      const { namespace, selector } = operator.opts<Flags>();
      const typed = operator.getOptionValueSource('namespace') === 'default' ? undefined : namespace;
      const items = await operatorManifests({ namespace: typed, selector, image, args, stateClaim, tenants: tenant });
      // kubectl reads YAML 1.1.
      const style = { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false } as const;
      session.result({ apiVersion: 'v1', kind: 'List', items }, () =>
        items.map((item) => stringify(item, style).trimEnd()).join('\n---\n'),
      );
    });
}
