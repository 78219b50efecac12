import { randomUUID } from 'node:crypto';
import { type Doc, docs, items, put, text } from '../document.ts';
import {
  type AwsError,
  edited,
  error,
  failure,
  type Handler,
  type Reply,
  resultOf,
  succeeded,
  success,
} from '../reply.ts';
import { changed, type Request, values } from '../request.ts';
import type { Layer, View } from './layer.ts';
import { invalid } from './limits.ts';
import { LISTINGS, type Listing } from './listings.ts';

/** Joins moto's own pages, so that the layers above see all of a listing. */
export const wholeListings: Layer = async (request, next) => {
  const listing = LISTINGS[request.name];
  if (!listing) return next(request);
  const { path, sizeParam, tokenParam, tokenField } = listing;
  // moto cuts launch templates and their versions short, and gives no token.
  const first = changed(request, { [sizeParam]: request.action.includes('LaunchTemplate') ? '100000' : undefined });
  let reply = await next(first);
  if (!succeeded(reply) || !reply.body.includes(tokenField)) return reply;
  const found: unknown[] = [];
  while (succeeded(reply)) {
    const result = resultOf(request, reply);
    found.push(...items(result, path));
    const token = text(result, tokenField);
    if (!token) return page(request, listing, found);
    reply = await next(changed(first, { [tokenParam]: token }));
  }
  return reply;
};

function page(request: Request, { path, tokenField }: Listing, found: unknown[], token?: string): Reply {
  const result: Doc = {};
  put(result, path, found);
  if (token) result[tokenField] = token;
  if (request.service === 'iam') result.IsTruncated = String(token !== undefined);
  return success(request, result);
}

const namesItems = (request: Request, { naming }: Listing): boolean => !!naming && values(request, naming).length > 0;

function badSize(request: Request, listing: Listing): AwsError | undefined {
  const { sizeParam, min, max } = listing;
  const size = request.params[sizeParam];
  if (size === undefined) return undefined;
  if (Number(size) < min || Number(size) > max) {
    return invalid(request, `Value (${size}) for parameter ${sizeParam} is invalid. Expecting ${min} to ${max}.`);
  }
  if (request.service !== 'ec2' || !namesItems(request, listing)) return undefined;
  return error('InvalidParameterCombination', 'A list of ids cannot be used with the parameter maxResults');
}

/** Route 53 resumes from an item's name rather than a token, and moto does that for all but zones by name. */
async function route53Page(request: Request, next: Handler, pageSize: number): Promise<Reply> {
  const size = Math.min(pageSize, Number(request.params.maxitems ?? pageSize));
  if (request.action !== 'ListHostedZonesByName') return next(changed(request, { maxitems: String(size) }));
  const { hostedzoneid } = request.params;
  const reply = await next(hostedzoneid ? changed(request, { dnsname: undefined }) : request);
  return edited(request, reply, (result) => {
    const idOf = (zone: Doc): string => text(zone, 'Id').replace(/.*\//, '');
    const zones = docs(result, 'HostedZones.HostedZone');
    const start = Math.max(0, zones.map(idOf).indexOf(hostedzoneid ?? ''));
    const following = zones[start + size];
    put(result, 'HostedZones.HostedZone', zones.slice(start, start + size));
    if (following)
      Object.assign(result, { IsTruncated: 'true', NextDNSName: following.Name, NextHostedZoneId: idOf(following) });
  });
}

/** Cuts listings at the caller's size, the API's usual size or the `pageSize` fault, whichever is least. */
export function paging(view: View): Layer {
  const remainders = new Map<string, unknown[]>();
  return async (request, next) => {
    const { pageSize } = view.faults();
    if (pageSize && /^route53:List(HostedZones|ResourceRecordSets)/.test(request.name)) {
      return route53Page(request, next, pageSize);
    }
    const listing = LISTINGS[request.name];
    if (!listing) return next(request);
    const refused = badSize(request, listing);
    if (refused) return failure(request, refused);

    const size = Math.min(
      Number(request.params[listing.sizeParam] ?? listing.usual),
      pageSize ?? Number.POSITIVE_INFINITY,
    );
    const cut = (found: unknown[]): Reply => {
      if (found.length <= size) return page(request, listing, found);
      const token = randomUUID();
      remainders.set(`${request.name} ${token}`, found.slice(size));
      return page(request, listing, found.slice(0, size), token);
    };
    const token = request.params[listing.tokenParam];
    if (token) {
      const remainder = remainders.get(`${request.name} ${token}`);
      return remainder ? cut(remainder) : failure(request, invalid(request, `The token '${token}' is invalid.`));
    }
    const reply = await next(request);
    if (!succeeded(reply) || !Number.isFinite(size) || namesItems(request, listing)) return reply;
    const found = items(resultOf(request, reply), listing.path);
    return found.length > size ? cut(found) : reply;
  };
}
