// conda-forge's OpenTofu and AWS provider, set up to run bench/main.tf offline.
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

const [VERSION, PROVIDER_VERSION] = ['1.11.5', '6.46.0'];
const PREFIX = join(process.env.XDG_CACHE_HOME, 'aws-lab', `opentofu-${VERSION}`);
export const TOFU = join(PREFIX, 'bin', 'tofu');

function install(): void {
  const stamp = join(PREFIX, `.provider-${PROVIDER_VERSION}`);
  if (existsSync(stamp)) return;
  const packages = [`opentofu=${VERSION}`, `terraform-provider-aws=${PROVIDER_VERSION}`];

  execFileSync('micromamba', [
    'create',
    '-q',
    '-y',
    '-p',
    PREFIX,
    '--override-channels',
    '-c',
    'conda-forge',
    ...packages,
  ]);
  writeFileSync(stamp, '');
}

/** An initialised folder, and an environment that is built from nothing so that no real credential can get in. */
export function openTofuFolder(): { cwd: string; env: Record<string, string> } {
  install();
  const cwd = mkdtempSync(join(process.env.HOME, 'tofu-'));
  const [mirror, settings] = [join(cwd, 'mirror'), join(cwd, 'tofurc')];
  const env = {
    HOME: cwd,
    CHECKPOINT_DISABLE: '1',
    TF_IN_AUTOMATION: '1',
    TF_INPUT: '0',
    TF_CLI_CONFIG_FILE: settings,
  };
  const tofu = (command: string) => execFileSync(TOFU, [command, '-no-color'], { cwd, env, encoding: 'utf8' });
  copyFileSync(new URL('../main.tf', import.meta.url), join(cwd, 'main.tf'));
  mkdirSync(mirror);
  writeFileSync(settings, `provider_installation {\n filesystem_mirror {\n path = ${JSON.stringify(mirror)}\n }\n}\n`);

  const plugins = join(PREFIX, 'plugins');
  const files = readdirSync(plugins, { recursive: true, encoding: 'utf8' });
  const provider = join(
    plugins,
    files.find((file) => basename(file).startsWith('terraform-provider-aws')),
  );
  const address = /provider\[(.+?)\]/.exec(tofu('providers'))[1];
  const folder = join(mirror, address, PROVIDER_VERSION, basename(dirname(provider)));
  mkdirSync(folder, { recursive: true });
  symlinkSync(provider, join(folder, basename(provider)));
  tofu('init');
  return { cwd, env };
}
