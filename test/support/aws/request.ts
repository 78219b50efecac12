import type { IncomingHttpHeaders } from 'node:http';
import type { Call } from '../../contract/account.ts';
import { decoded, readable } from '../proxy/readable.ts';
import { isDoc, parseXml } from './document.ts';
import { parseS3 } from './s3.ts';

export const REGION = 'us-east-1';

const QUERY_VERSIONS = {
  ec2: '2016-11-15',
  elb: '2012-06-01',
  elbv2: '2015-12-01',
  iam: '2010-05-08',
  autoscaling: '2011-01-01',
} as const;
export type QueryService = keyof typeof QUERY_VERSIONS;
export type Params = Record<string, string>;

export interface Request {
  service: string;
  action: string;
  /** The service and the action, as in `ec2:CreateVpc`. */
  name: string;
  protocol: 'ec2' | 'query' | 'json' | 'rest';
  /** Flat in every protocol, as in `Tags.1.Key`. */
  params: Params;
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: string;
  bytes?: Buffer;
}
type Wire = Pick<Request, 'method' | 'url' | 'headers' | 'body' | 'bytes'>;

const REST_ACTIONS: [RegExp, string][] = [
  [/^GET .*\/hostedzone$/, 'ListHostedZones'],
  [/^POST .*\/hostedzone$/, 'CreateHostedZone'],
  [/^GET .*\/hostedzonesbyname$/, 'ListHostedZonesByName'],
  [/^GET .*\/rrset$/, 'ListResourceRecordSets'],
  [/^POST .*\/rrset$/, 'ChangeResourceRecordSets'],
  [/^GET .*\/change\//, 'GetChange'],
  [/^GET .*\/tags\//, 'ListTagsForResource'],
  [/^POST .*\/tags\/\w+$/, 'ListTagsForResources'],
  [/^POST .*\/tags\//, 'ChangeTagsForResource'],
  [/^GET .*\/hostedzone\/\w+$/, 'GetHostedZone'],
  [/^DELETE .*\/hostedzone\/\w+$/, 'DeleteHostedZone'],
];

function flatten(value: unknown, prefix = ''): [string, string][] {
  if (!isDoc(value)) return [[prefix.slice(0, -1), String(value)]];
  const entries = Array.isArray(value) ? value.map((item, at) => [at + 1, item]) : Object.entries(value);
  return entries.flatMap(([key, item]) => flatten(item, `${prefix}${key}.`));
}

export function parseRequest(wire: Wire): Request {
  const signed = /\/([^/]+)\/aws4_request/.exec(wire.headers.authorization ?? '')?.[1] ?? 'unsigned';
  const as = (service: string, action: string, protocol: Request['protocol'], params: Params): Request => ({
    ...wire,
    service,
    action,
    name: `${service}:${action}`,
    protocol,
    params,
  });
  if (signed === 's3') {
    const { action, params } = parseS3(wire.method, wire.url);
    const fields = !params.Key && wire.body.startsWith('<') ? flatten(parseXml(wire.body)) : [];
    return as(signed, action, 'rest', { ...params, ...Object.fromEntries(fields) });
  }
  const target = wire.headers['x-amz-target'];
  if (typeof target === 'string') {
    return as(signed, target.replace(/.*\./, ''), 'json', Object.fromEntries(flatten(JSON.parse(wire.body || '{}'))));
  }
  if (wire.headers['content-type']?.includes('x-www-form-urlencoded')) {
    const { Action = '', Version, ...params } = Object.fromEntries(new URLSearchParams(wire.body));
    const balancers = Version === QUERY_VERSIONS.elb ? 'elb' : 'elbv2';
    const service = signed === 'elasticloadbalancing' ? balancers : signed;
    return as(service, Action, service === 'ec2' ? 'ec2' : 'query', params);
  }
  const { pathname, searchParams } = new URL(wire.url, 'http://127.0.0.1');
  const route = `${wire.method} ${pathname.replace(/\/$/, '')}`;
  const action = REST_ACTIONS.find(([pattern]) => pattern.test(route))?.[1] ?? route;
  const fields = wire.body.startsWith('<') ? flatten(parseXml(wire.body)) : [];
  return as(signed, action, 'rest', Object.fromEntries([['path', pathname], ...searchParams, ...fields]));
}

/** A request of the proxy's own. */
export function query(service: QueryService, action: string, params: Params = {}): Request {
  const signed = service.startsWith('elb') ? 'elasticloadbalancing' : service;
  return parseRequest({
    method: 'POST',
    url: '/',
    headers: {
      authorization: `AWS4-HMAC-SHA256 Credential=testing/20260101/${REGION}/${signed}/aws4_request, Signature=0`,
      'content-type': 'application/x-www-form-urlencoded',
    },
    body: new URLSearchParams({ Action: action, Version: QUERY_VERSIONS[service], ...params }).toString(),
  });
}

/** The same request with top-level parameters set or, where undefined, removed. */
export function changed(request: Request, changes: Record<string, string | undefined>): Request {
  if (request.protocol === 'json') {
    return parseRequest({ ...request, body: JSON.stringify({ ...JSON.parse(request.body), ...changes }) });
  }
  const [path, search] = request.url.split('?');
  const form = new URLSearchParams(request.protocol === 'rest' ? search : request.body);
  for (const [key, value] of Object.entries(changes)) {
    if (value === undefined) form.delete(key);
    else form.set(key, value);
  }
  return parseRequest({
    ...request,
    ...(request.protocol === 'rest' ? { url: `${path}?${form}` } : { body: `${form}` }),
  });
}

/** The values of the parameters whose keys match. */
export const values = (request: Request, key: RegExp): string[] =>
  Object.entries(request.params).flatMap(([name, value]) => (key.test(name) ? [value] : []));

export function signerOf({ headers }: Request): { keyId: string; region: string } {
  const [, keyId = '', region = REGION] = /Credential=([^/]+)\/\d+\/([^/]+)\//.exec(headers.authorization ?? '') ?? [];
  return { keyId, region };
}

export const isWrite = (request: Request): boolean =>
  !/^(Describe|Get|List|Simulate|AssumeRole|GET )/.test(request.action);

export function toCall(request: Request): Call {
  const lines = Object.entries(request.params).map(
    ([key, value]) => `${key}=${/UserData(\.Value)?$/.test(key) ? decoded(value) : readable(value)}`,
  );
  return {
    service: request.service,
    action: request.action,
    write: isWrite(request),
    status: 0,
    request: lines.join('\n'),
  };
}
