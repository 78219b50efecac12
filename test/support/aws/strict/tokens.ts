import { isDeepStrictEqual } from 'node:util';
import { text } from '../document.ts';
import { error, failure, type Reply, resultOf, succeeded, success } from '../reply.ts';
import type { Params, Request } from '../request.ts';
import { creates, EGRESS_GATEWAY, INSTANCE, listAll, madeIn, NAT, ROUTE_TABLE, TEMPLATE, VOLUME } from './kinds.ts';
import type { Layer, View } from './layer.ts';

const KINDS = [INSTANCE, NAT, ROUTE_TABLE, TEMPLATE, VOLUME, EGRESS_GATEWAY];

/** The first reply, brought up to date. What AWS no longer lists is shown as it was made. */
async function replay(view: View, request: Request, first: Reply): Promise<Reply> {
  const kind = KINDS.find((each) => creates(each, request));
  if (!kind) return first;
  const result = resultOf(request, first);
  const listed = await listAll(view, kind);
  for (const made of madeIn(kind, result)) {
    const now = listed.find((record) => text(record, kind.id) === text(made, kind.id));
    Object.assign(made, now ?? (kind === VOLUME ? { status: 'deleted' } : {}));
  }
  return success(request, result);
}

export function clientTokens(view: View): Layer {
  const used = new Map<string, { params: Params; reply: Reply }>();
  return async (request, next) => {
    const token = request.params.ClientToken;
    const honoured = request.name === 'ec2:CreateLaunchTemplateVersion' || KINDS.some((kind) => creates(kind, request));
    if (!token || !honoured) return next(request);
    const key = `${request.action} ${token}`;
    const first = used.get(key);
    if (!first) {
      const reply = await next(request);
      if (succeeded(reply)) used.set(key, { params: request.params, reply });
      return reply;
    }
    if (isDeepStrictEqual(first.params, request.params)) return replay(view, request, first.reply);
    const message = 'Arguments on this idempotent request are inconsistent with arguments used in previous request(s).';
    return failure(request, error('IdempotentParameterMismatch', message));
  };
}
