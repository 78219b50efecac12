// Holds a machine's token to its lifetime, its scopes and its account's roles, which the sandbox itself does not.
import type { Received, Reply, Request, SimulatedCloud, Simulator } from '../../../src/sandbox/cloud.ts';
import { admits, type Target } from '../../gcp/conditions.ts';
import { gcpPermission } from '../gcp-permissions.ts';

export interface MachineToken {
  email: string;
  scopes: string[];
  expiresAt: number;
}

const PREFIX = 'ya29.machine.';
export const tokenText = (token: MachineToken): string =>
  PREFIX + Buffer.from(JSON.stringify(token)).toString('base64url');

function tokenIn({ headers }: Request): MachineToken | undefined {
  const text = headers.authorization?.split(PREFIX)[1];
  return text === undefined ? undefined : JSON.parse(Buffer.from(text, 'base64url').toString());
}

/** The types that IAM's attribute reference lists for Compute Engine. A condition sees no name of any other. */
const NAMED_TYPES: Record<string, string> = {
  backendServices: 'BackendService',
  disks: 'Disk',
  firewalls: 'Firewall',
  forwardingRules: 'ForwardingRule',
  images: 'Image',
  instances: 'Instance',
  instanceTemplates: 'InstanceTemplate',
};

/** What Google's role for using objects holds of the permissions that the sandbox knows. */
const OBJECT_USER = ['create', 'delete', 'get', 'list'].map((verb) => `storage.objects.${verb}`);

function targetOf({ url }: Request): Target {
  const [, bucket, inPath] = /\/storage\/v1\/b\/([^/]+)(?:\/o\/(.+))?/.exec(url.pathname) ?? [];
  const object = inPath ? decodeURIComponent(inPath) : url.searchParams.get('name');
  if (bucket) {
    const type = `storage.googleapis.com/${object ? 'Object' : 'Bucket'}`;
    return { type, name: `projects/_/buckets/${bucket}${object ? `/objects/${object}` : ''}` };
  }
  const [name = '', collection = ''] =
    /projects\/[^/]+\/(?:global|(?:zones|regions)\/[^/]+)\/(\w+)\/[^/]+/.exec(url.pathname) ?? [];
  const type = NAMED_TYPES[collection];
  return type ? { type: `compute.googleapis.com/${type}`, name } : { type: '', name: '' };
}

function inScope({ scopes }: MachineToken, { service, write }: Received): boolean {
  const enough = [
    'cloud-platform',
    ...(service === 'compute' ? ['compute', ...(write ? [] : ['compute.readonly'])] : []),
    ...(service === 'storage' ? ['devstorage.read_write', ...(write ? [] : ['devstorage.read_only'])] : []),
  ];
  return enough.some((name) => scopes.includes(`https://www.googleapis.com/auth/${name}`));
}

/** Only custom roles and that for objects count. Every bucket is taken to be in the account's own project. */
function isGranted(cloud: SimulatedCloud, { email }: MachineToken, request: Request, received: Received): boolean {
  const ask = (method: string, path: string, body?: object) => {
    const url = new URL(`/v1/${path}`, request.url);
    const sent = {
      method,
      url,
      headers: { authorization: 'Bearer test' },
      body: Buffer.from(JSON.stringify(body) ?? ''),
    };
    return JSON.parse(cloud.receive(sent)!.perform().body);
  };
  const home = received.service === 'storage' ? `projects/${/@([^.]+)/.exec(email)[1]}` : request.url.pathname;
  const [project] = /projects\/[^/:]+/.exec(home) ?? [];
  const permission = gcpPermission({ ...received, request: received.describe() });
  if (!project || !permission) return true;
  const { bindings = [] } = ask('POST', `${project}:getIamPolicy`, { options: { requestedPolicyVersion: 3 } });
  return bindings
    .filter(
      ({ role, members }) =>
        /^projects\/|^roles\/storage\.objectUser$/.test(role) && members.includes(`serviceAccount:${email}`),
    )
    .filter(({ condition }) => admits(condition, targetOf(request)))
    .map(({ role }) => (role.startsWith('roles/') ? { includedPermissions: OBJECT_USER } : ask('GET', role)))
    .some(({ deleted, includedPermissions = [] }) => !deleted && includedPermissions.includes(permission));
}

const EXPIRED: Reply = {
  status: 401,
  body: JSON.stringify({ error: { code: 401, message: 'The token has expired.', status: 'UNAUTHENTICATED' } }),
};

/** The same simulator for every other token. */
export function withMachineRights(simulator: Simulator): Simulator {
  return {
    FORMAT: simulator.FORMAT,
    environment: simulator.environment,
    open(world, saved) {
      const cloud = simulator.open(world, saved);
      function receive(request: Request): Received | undefined {
        const [received, token] = [cloud.receive(request), tokenIn(request)];
        if (!received || !token) return received;
        const perform = (): Reply => {
          if (token.expiresAt <= Date.now()) return EXPIRED;
          const allowed = inScope(token, received) && isGranted(cloud, token, request, received);
          return allowed ? received.perform() : received.refuse('forbidden');
        };
        return { ...received, perform };
      }
      return { ...cloud, receive };
    },
  };
}
