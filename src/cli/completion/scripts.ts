// Each script finds the command among the words typed so far, and then offers what its entry allows.
import type { Entry, Flag, Values } from './table.ts';

const quote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;
const fishQuote = (text: string): string => `'${text.replace(/['\\]/g, '\\$&')}'`;

const paths = (entries: readonly Entry[]): string[] => entries.slice(1).map(({ path }) => path);
const valued = (flags: readonly Flag[]): (Flag & { values: Values })[] =>
  flags.flatMap(({ values, ...flag }) => (values ? { ...flag, values } : []));

interface Dialect {
  offer(values: Values): string;
  describe(words: readonly (readonly [word: string, description: string])[]): string;
}

/** The body that bash and zsh share. It reads `typed`, `previous` and `current`. */
function dispatch(entries: readonly Entry[], { offer, describe }: Dialect): string {
  const cases = entries.flatMap(({ path, commands, flags, operands }) => [
    ...valued(flags).map(
      ({ names, values }) => `${names.map((name) => `'${path} ${name} '*`).join('|')}) ${offer(values)} ;;`,
    ),
    `'${path} '*' -') ${describe(flags.flatMap(({ names, description }) => names.map((name) => [name, description] as const)))} ;;`,
    `'${path} '*) ${commands.length > 0 ? describe(commands.map(({ name, description }) => [name, description] as const)) : offer(operands)} ;;`,
  ]);
  return `  local word at=
  for word in "\${typed[@]}"; do
    case "$at/$word" in ${paths(entries).join('|')}) at="$at/$word" ;; esac
  done
  case "\${at:-/} $previous \${current:0:1}" in
${cases.map((line) => `    ${line}`).join('\n')}
  esac`;
}

function bash(entries: readonly Entry[]): string {
  const offer = (values: Values): string =>
    values === 'file'
      ? 'compopt -o default 2>/dev/null'
      : `COMPREPLY=($(compgen -W ${quote(values.join(' '))} -- "$current"))`;
  return `# Add to ~/.bashrc: eval "$(keelson completion bash)"
_keelson() {
  local typed=("\${COMP_WORDS[@]:1:COMP_CWORD-1}") previous=\${COMP_WORDS[COMP_CWORD-1]} current=\${COMP_WORDS[COMP_CWORD]}
  # Bash splits --flag=value into three words.
  if [[ $current == = ]]; then current=; elif [[ $previous == = ]]; then previous=\${COMP_WORDS[COMP_CWORD-2]}; fi
  COMPREPLY=()
${dispatch(entries, { offer, describe: (words) => offer(words.map(([word]) => word)) })}
}
complete -F _keelson keelson`;
}

function zsh(entries: readonly Entry[]): string {
  const dialect: Dialect = {
    offer: (values) => (values === 'file' ? '_files' : `compadd -- ${values.map(quote).join(' ')}`),
    describe: (words) => `offers=(${words.map((pair) => quote(pair.join(':'))).join(' ')}); _describe keelson offers`,
  };
  return `#compdef keelson
# Add to ~/.zshrc, after compinit: eval "$(keelson completion zsh)"
_keelson() {
  local -a offers typed=("\${(@)words[2,CURRENT-1]}")
  local previous=$words[CURRENT-1] current=$words[CURRENT]
  if compset -P 1 '--*='; then previous=\${current%%=*} current=$PREFIX; fi
${dispatch(entries, dialect)}
}
if [[ $funcstack[1] == _keelson ]]; then _keelson; else compdef _keelson keelson; fi`;
}

function fish(entries: readonly Entry[]): string {
  const offer = (values: Values): string => (values === 'file' ? '-F' : `-a ${fishQuote(values.join(' '))}`);
  const lines = entries.flatMap(({ path, commands, flags, operands }) => {
    const rules = [
      ...commands.map(({ name, description }) => `-a ${name} -d ${fishQuote(description)}`),
      ...flags.map(({ names, description, values }) => {
        const spellings = names.map((name) => name.replace(/^--/, '-l ').replace(/^-(?=\w$)/, '-s '));
        const value = values ? [values === 'file' ? '-r' : '-x', offer(values)] : [];
        return [...spellings, ...value, '-d', fishQuote(description)].join(' ');
      }),
      ...(operands.length > 0 ? [offer(operands)] : []),
    ];
    return rules.map((rule) => `complete -c keelson -n '__keelson_at ${path}' ${rule}`);
  });
  return `# Add to ~/.config/fish/config.fish: keelson completion fish | source
function __keelson_at
  set -l at ''
  for word in (commandline -opc)[2..-1]
    contains -- "$at/$word" ${paths(entries).join(' ')}; and set at "$at/$word"
  end
  test "$at" = (string trim --right --chars=/ -- $argv[1])
end
complete -c keelson -f
${lines.join('\n')}`;
}

export const SCRIPTS = { bash, zsh, fish };
