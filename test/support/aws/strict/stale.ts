import { text } from '../document.ts';
import { type AwsError, edited, error, failure, type Reply, resultOf, succeeded } from '../reply.ts';
import { type Request, values } from '../request.ts';
import { BALANCER, creates, KINDS, type Kind, keepRecords, lists, madeIn, PROFILE, TARGET_GROUP } from './kinds.ts';
import { type Layer, Passing, type View } from './layer.ts';
import { templateData } from './templates.ts';

interface Young {
  kind: Kind;
  id: string;
  name?: string;
}

/** Parameters that hold free text or a search, and so name nothing. A launch template's data is checked at launch. */
const NAMES_NOTHING = /^Filters?\.|^LaunchTemplateData\.|\.(Key|Value)$|Description$|^AutoScalingGroupNames\./;
const LAUNCHES = /^ec2:RunInstances$|^autoscaling:(Create|Update)AutoScalingGroup$/;

/** How a request refers to a resource, if it does. */
function mention(request: Request, { kind, id, name }: Young): string | undefined {
  // Names are unique at once: making one again is a clash, never a miss.
  if (creates(kind, request)) return undefined;
  // Balancers and target groups may share a name, and their listings share a parameter.
  const byName = kind === BALANCER || kind === TARGET_GROUP ? lists(kind, request) : true;
  for (const [key, value] of Object.entries(request.params)) {
    if (NAMES_NOTHING.test(key)) continue;
    if (id !== name && value.split(',').includes(id)) return id;
    if (byName && value === name && kind.name?.usedIn.test(key)) return name;
  }
  return undefined;
}

/** The `staleMs` fault. */
export class Staleness {
  readonly #view: View;
  readonly #young: Passing<Young>;
  readonly #parameters: Passing<string>;

  constructor(view: View) {
    this.#view = view;
    this.#young = new Passing(() => view.faults().staleMs);
    this.#parameters = new Passing(() => view.faults().staleMs);
  }

  expire(): void {
    this.#young.expire();
    this.#parameters.expire();
  }

  readonly layer: Layer = async (request, next) => {
    if (!this.#view.faults().staleMs) return next(request);
    if (request.service === 'ssm') return this.#parameterReply(request, await next(request));
    const refused = this.#unknown(request) ?? (await this.#unknownProfile(request));
    if (refused) return failure(request, refused);
    const reply = await next(request);
    if (succeeded(reply)) this.#noteCreate(request, reply);
    return this.#hidden(request, reply);
  };

  #unknown(request: Request): AwsError | undefined {
    for (const young of this.#young.values) {
      const used = mention(request, young);
      if (!used) continue;
      const { missing } = young.kind;
      return (
        (missing[request.action] ?? missing[request.service])?.(used) ??
        error('ValidationError', `The resource '${used}' does not exist`)
      );
    }
    return undefined;
  }

  async #unknownProfile(request: Request): Promise<AwsError | undefined> {
    if (!LAUNCHES.test(request.name)) return undefined;
    const data = await templateData(this.#view, {
      id: values(request, /\.LaunchTemplateId$/)[0],
      name: values(request, /\.LaunchTemplateName$/)[0],
      version: values(request, /\.Version$/)[0],
    });
    const used = text(data, 'iamInstanceProfile.name') || text(data, 'iamInstanceProfile.arn');
    const isYoung = this.#young.values.some(({ kind, id, name }) => kind === PROFILE && [id, name].includes(used));
    return isYoung ? PROFILE.missing[request.service]?.(used) : undefined;
  }

  #noteCreate(request: Request, reply: Reply): void {
    const kind = KINDS.find((each) => creates(each, request));
    if (!kind) return;
    const name = kind.name && request.params[kind.name.param];
    const ids = madeIn(kind, resultOf(request, reply)).map((made) => text(made, kind.id));
    // A scaling group's create returns nothing.
    for (const id of ids.length > 0 ? ids : [name ?? '']) this.#young.add(id, { kind, id, name });
  }

  #hidden(request: Request, reply: Reply): Reply {
    const kind = KINDS.find((each) => lists(each, request));
    const listing = request.name === 'ec2:DescribeTags' ? { path: 'tagSet.item', id: 'resourceId' } : kind;
    if (!listing) return reply;
    return edited(request, reply, (result) =>
      keepRecords(result, listing.path, (record) => !this.#young.has(text(record, listing.id))),
    );
  }

  /** Only SSM's listings lag: writes and reads by name are exact. */
  #parameterReply(request: Request, reply: Reply): Reply {
    const { Name = '' } = request.params;
    if (request.action === 'PutParameter' && succeeded(reply) && resultOf(request, reply).Version === 1) {
      this.#parameters.add(Name, Name);
    }
    if (request.action !== 'GetParametersByPath' && request.action !== 'DescribeParameters') return reply;
    return edited(request, reply, (result) =>
      keepRecords(result, 'Parameters', (record) => !this.#parameters.has(text(record, 'Name'))),
    );
  }
}
