// How requests to OpenStack's services are logged, and refused in each service's own shape.
import type { Dialect } from '../proxy/gate.ts';
import { decoded, readable } from '../proxy/readable.ts';
import type { Reply, Wire } from '../proxy/server.ts';
import type { Service } from './lab.ts';

export interface Request extends Wire {
  service: Service;
  /** Without the proxy's own prefix. */
  path: string;
  query: URLSearchParams;
}

export interface Refusal {
  status: number;
  type?: string;
  message: string;
}

export const ID = /[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}/g;

/** The proxy serves each service under its name. */
export function parseRequest(wire: Wire): Request {
  const { pathname, searchParams } = new URL(wire.url, 'http://proxy');
  const [, service, ...rest] = pathname.split('/');
  return { ...wire, service: service as Service, path: `/${rest.join('/')}`, query: searchParams };
}

export const isSignIn = ({ path, method }: Request) => method === 'POST' && path.endsWith('/auth/tokens');

export const json = (status: number, body: object): Reply => ({
  status,
  headers: { 'content-type': 'application/json' },
  body: JSON.stringify(body),
});

const QUOTAS: Partial<Record<Service, Refusal>> = {
  neutron: { status: 409, type: 'OverQuota', message: "Quota exceeded for resources: ['port']." },
  cinder: {
    status: 413,
    type: 'overLimit',
    message: 'VolumeLimitExceeded: Maximum number of volumes allowed exceeded',
  },
  designate: { status: 413, type: 'over_quota', message: 'Quota exceeded for zone_recordsets.' },
  keystone: {
    status: 403,
    message: 'Unable to create additional application credentials, maximum of 1 already exceeded for user.',
  },
};

export const dialect: Dialect<Request, Refusal> = {
  toCall(request) {
    const { service, method, path, url, body } = request;
    const action = `${method} ${path.replace(ID, '{id}').replace(/^\/v[\d.]+\/(\{id\}\/)?/, '')}`;
    // Signing in changes nothing, and is the one request that must hold the password.
    if (isSignIn(request)) return { service, action, write: false, status: 0, request: '' };
    const text = body.replace(/(?<="user_data":")[^"]*/, decoded);
    // Nova's console is read with a POST.
    const write = method !== 'GET' && !body.startsWith('{"os-getConsoleOutput"');
    return { service, action, write, status: 0, request: `${url}\n${readable(text)}` };
  },

  refusal: ({ service }, reason) =>
    ({
      throttled: { status: 429, message: 'Too many requests' },
      unavailable: { status: 503, message: 'The server is currently unavailable.' },
      forbidden: { status: 403, message: 'Policy does not allow this request to be performed.' },
      quota: QUOTAS[service] ?? { status: 403, message: 'Quota exceeded for instances.' },
    })[reason],

  failure({ service }, { status, type = 'error', message }) {
    if (service === 'neutron') return json(status, { NeutronError: { type, message, detail: '' } });
    if (service === 'octavia') return json(status, { faultcode: 'Client', faultstring: message, debuginfo: null });
    if (service === 'designate') return json(status, { code: status, type, message });
    if (service === 'barbican') return json(status, { code: status, title: type, description: message });
    return json(status, { [type]: { code: status, message } });
  },
};
