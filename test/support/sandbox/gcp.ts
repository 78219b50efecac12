import * as simulator from '../../../src/sandbox/gcp/index.ts';
import { openSandboxAccount, type SandboxAccount } from './account.ts';
import { described } from './gcp-descriptions.ts';
import { withMachineRights } from './gcp-rights.ts';

export const PROJECT = 'projects/example-project';
export const REGION = `${PROJECT}/regions/europe-west3`;
export const GLOBAL = `${PROJECT}/global`;
export const ZONE = `${PROJECT}/zones/europe-west3-a`;

export interface GcpAccount extends SandboxAccount {
  /** Plain REST, past the faults and the log. A path that starts with `projects/` is Compute Engine's. */
  request(method: string, path: string, body?: object): Promise<{ status: number; data: unknown }>;
  /** The same, but it awaits the operation, and throws on any failure. */
  send(method: string, path: string, body?: object): Promise<unknown>;
  /** The inventory's resources of one kind whose path or description includes `text`. */
  all(kind: string, text?: string): Promise<unknown[]>;
}

export const pathOf = (link: string): string => link.replace(/^.*\/compute\/v1\//, '');

export async function rest(origin: string, method: string, path: string, body?: object) {
  const url = origin + (path.startsWith('/') ? path : `/compute/v1/${pathOf(path)}`);
  const reply = await fetch(url, {
    method,
    headers: { authorization: 'Bearer test' },
    body: body && JSON.stringify(body),
  });
  return { status: reply.status, data: reply.status === 204 ? {} : await reply.json() };
}

/** Unless `checked` is false, every request and reply is held to Google's descriptions. */
export async function openGcpAccount({ checked = true } = {}): Promise<GcpAccount> {
  const account = await openSandboxAccount('gcp', withMachineRights(checked ? described(simulator) : simulator));
  const request = (method: string, path: string, body?: object) => rest(account.directUrl, method, path, body);
  async function send(method: string, path: string, body?: object) {
    const { data } = await request(method, path, body);
    const outcome = data.kind === 'compute#operation' ? (await request('GET', data.selfLink)).data : data;
    if (outcome.error) throw new Error(`${method} ${path}: ${JSON.stringify(outcome.error)}`);
    return outcome;
  }
  const all = async (kind: string, text = '') =>
    Object.entries((await inventory())[kind] ?? {}).flatMap(([path, item]) =>
      `${path} ${item.description}`.includes(text) ? [item] : [],
    );
  /** All clusters share the project's policy, so each grant in it counts as a resource of its own. */
  async function inventory() {
    const { iamPolicies = {}, ...others } = await account.inventory();
    const grants = Object.values(iamPolicies).flatMap(({ bindings }) =>
      bindings.flatMap(({ members, ...binding }) =>
        members.map((member) => [
          `${binding.role} ${member} ${binding.condition?.expression ?? ''}`.trim(),
          { ...binding, member },
        ]),
      ),
    );
    return grants.length > 0 ? { ...others, grants: Object.fromEntries(grants) } : others;
  }
  return { ...account, request, send, all, inventory };
}
