// Holds the calls that the suites make anyway against what `keelson policy` prints.
import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { type Purpose, policy } from '../../src/cluster/policy.ts';
import { type ClusterInput, parseSpec, validateSpec } from '../../src/index.ts';
import { cloudOf } from '../../src/spec/clouds/index.ts';
import type { Account, Call } from './account.ts';

/** The permission that GCP checks for a method, where it is not named after it. */
const GCP_VERBS = {
  aggregatedList: 'list',
  insert: 'create',
  patch: 'update',
  listErrors: 'get',
  listManagedInstances: 'get',
  createInstances: 'update',
  deleteInstances: 'update',
  resize: 'update',
};

/** Some collections have other permissions in a region or a zone. */
function gcpCollection(name: string, request: string): string {
  const [, level = 'global'] = /^\S+ \S*?\/(region|zone)s\//.exec(request) ?? [];
  const isApart = name === 'operations' || (level === 'region' && /^(healthChecks|backendServices)$/.test(name));
  return isApart ? level + name[0].toUpperCase() + name.slice(1) : name;
}

function gcpPermission({ service, action, request }: Call): string | undefined {
  const [name, verb] = action.split('.').slice(-2);
  const collection = gcpCollection(name, request);
  // Signing in is no matter for the role.
  if (/^(oauth2|iamcredentials)$/.test(service)) return undefined;
  if (verb === 'addVersion') return 'secretmanager.versions.add';
  return `${service.replace(/^cloud/, '')}.${collection}.${GCP_VERBS[verb] ?? verb}`;
}

/** A role is assumed with the caller's own permissions. */
const actionName = ({ service, action }: Call): string | undefined =>
  action === 'AssumeRole' ? undefined : `${service.replace(/^elb(v2)?$/, 'elasticloadbalancing')}:${action}`;

const CLOUDS = {
  aws: { endpoint: 'AWS_ENDPOINT_URL', permission: actionName },
  gcp: { endpoint: 'KEELSON_GCP_ENDPOINT', permission: gcpPermission },
  alibaba: { endpoint: 'KEELSON_ALIBABA_ENDPOINT', permission: actionName },
};

export interface Statement {
  Action: string[];
  Resource: string | string[];
}

export async function statementsOf(spec: ClusterInput, purpose: Purpose): Promise<Statement[]> {
  const { document } = await policy(validateSpec(spec), purpose);
  const { Statement, includedPermissions } = document as { Statement?: Statement[]; includedPermissions?: string[] };
  return Statement ?? [{ Action: includedPermissions, Resource: '*' }];
}

/** The stores share their actions on AWS, so there the resource decides. */
function reaches({ Resource }: Statement, { request }: Call): boolean {
  const [path] = /\/keelson(-secrets)?(\/[\w./-]+)?/.exec(request) ?? [];
  const patterns = [Resource].flat().flatMap((arn) => /:(?:secret)?parameter(?:\/\*)?\/?(.*)/.exec(arn)?.[1] ?? []);
  if (!path || patterns.length === 0) return true;
  return patterns.some((pattern) => new RegExp(`^/${pattern.replaceAll('*', '.*')}$`).test(path));
}

export async function expectPermitted(calls: readonly Call[], spec: ClusterInput, purpose: Purpose): Promise<void> {
  const cloud = cloudOf(validateSpec(spec).spec.cloud).name;
  if (!(cloud in CLOUDS)) return;
  const statements = await statementsOf(spec, purpose);
  const denied = calls.flatMap((call) => {
    const permission = CLOUDS[cloud].permission(call);
    const allowed = statements.some((each) => each.Action.includes(permission) && reaches(each, call));
    return permission && !allowed ? [permission] : [];
  });
  const advice =
    `Keelson made calls that "keelson policy --for ${purpose}" does not allow. Add each to the \`actions\` of the kind ` +
    `that makes it, in src/clouds/${cloud}/kinds. If it belongs to no kind, or only some specs need it, add it in ` +
    `src/clouds/${cloud}/permissions.ts. A GCP method whose permission has another name goes into GCP_VERBS, in ` +
    'test/contract/permissions.ts';
  expect([...new Set(denied)].sort(), advice).toEqual([]);
}

/** Every call that an account saw, whatever the specs were. OpenStack has no policies to hold them against. */
export async function expectDeclared({ env, calls }: Account): Promise<void> {
  const [cloud] = Object.entries(CLOUDS).find(([, { endpoint }]) => endpoint in env) ?? [];
  if (!cloud) return;
  const example = parseSpec(readFileSync(new URL(`../../examples/${cloud}.yaml`, import.meta.url)));
  await expectPermitted(calls, example, 'any');
}
