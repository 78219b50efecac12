import { type Doc, put, text, texts } from '../document.ts';
import { error, failure, success } from '../reply.ts';
import { type Request, values } from '../request.ts';
import { BALANCER, creates, GROUP, type Kind, LISTENER, listAll, TARGET_GROUP } from './kinds.ts';
import type { Layer, View } from './layer.ts';

interface Unique {
  kind: Kind;
  /** The parameter that must be unique, and the field that shows it. */
  param: string;
  field: string;
  code: string;
  /** Whether the request repeats the settings of the one that exists, which ELBv2 then returns. */
  same(request: Request, existing: Doc): boolean;
}

const sameSet = (a: string[], b: string[]): boolean => a.toSorted().join() === b.toSorted().join();

/** Whether each setting that the record shows at its top level equals the one asked for, or that one's default. */
const sameFields = (request: Request, existing: Doc, defaults: Record<string, string> = {}): boolean =>
  Object.entries({ ...defaults, ...request.params }).every(
    ([key, value]) => (existing[key] ?? defaults[key] ?? value) === value,
  );

const UNIQUE: Unique[] = [
  {
    kind: GROUP,
    param: 'AutoScalingGroupName',
    field: 'AutoScalingGroupName',
    code: 'AlreadyExists',
    same: () => false,
  },
  {
    kind: BALANCER,
    param: 'Name',
    field: 'LoadBalancerName',
    code: 'DuplicateLoadBalancerName',
    same: (request, existing) =>
      sameFields(request, existing, { Scheme: 'internet-facing', Type: 'application' }) &&
      sameSet(values(request, /^Subnets\.|\.SubnetId$/), texts(existing, 'AvailabilityZones.member.SubnetId')) &&
      values(request, /^SecurityGroups\./).every((id) => texts(existing, 'SecurityGroups.member').includes(id)),
  },
  { kind: TARGET_GROUP, param: 'Name', field: 'TargetGroupName', code: 'DuplicateTargetGroupName', same: sameFields },
  {
    kind: LISTENER,
    param: 'Port',
    field: 'Port',
    code: 'DuplicateListener',
    same: (request, existing) =>
      sameFields(request, existing) &&
      sameSet(values(request, /\.TargetGroupArn$/), [
        ...new Set([
          ...texts(existing, 'DefaultActions.member.TargetGroupArn'),
          ...texts(existing, 'DefaultActions.member.ForwardConfig.TargetGroups.member.TargetGroupArn'),
        ]),
      ]),
  },
];

export const uniqueNames =
  (view: View): Layer =>
  async (request, next) => {
    const unique = UNIQUE.find(({ kind }) => creates(kind, request));
    if (!unique) return next(request);
    const { kind, param, field, code } = unique;
    const { LoadBalancerArn, [param]: name } = request.params;
    const listed = await listAll(view, kind, LoadBalancerArn ? { LoadBalancerArn } : {});
    const existing = listed.find((record) => text(record, field) === name);
    if (!existing) return next(request);
    if (!unique.same(request, existing)) {
      const leaving = existing.Status ? ' and is pending delete' : '';
      return failure(request, error(code, `A resource with the ${field} '${name}' already exists${leaving}`));
    }
    const result: Doc = {};
    put(result, kind.made, existing);
    return success(request, result);
  };
