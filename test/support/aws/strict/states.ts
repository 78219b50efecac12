import type { Faults } from '../../../contract/account.ts';
import { type Doc, docs, put, text, texts } from '../document.ts';
import { edited, error, failure, type Handler, type Reply, succeeded, success } from '../reply.ts';
import { changed, isWrite, query, type Request, values } from '../request.ts';
import {
  BALANCER,
  creates,
  GROUP,
  INSTANCE,
  type Kind,
  keepRecords,
  listAll,
  lists,
  madeIn,
  NAT,
  SUBNET,
  VPC,
} from './kinds.ts';
import { type Layer, Passing, type View, viewOf } from './layer.ts';

interface Slow {
  kind: Kind;
  /** Where a record shows its state, and what it shows on the way in and out. */
  field: string;
  starting?: unknown;
  leaving?: unknown;
  /** The listing's filter on that state, and where a record shows the value that it compares. */
  filter?: { name: string; field: string };
}

const BY_STATE = { field: 'state', starting: 'pending', filter: { name: 'state', field: 'state' } };
const SHUTTING_DOWN = { code: '32', name: 'shutting-down' };
const SLOW: Slow[] = [
  { kind: VPC, ...BY_STATE },
  { kind: SUBNET, ...BY_STATE },
  { kind: NAT, ...BY_STATE, leaving: 'deleting' },
  {
    kind: INSTANCE,
    field: 'instanceState',
    starting: { code: '0', name: 'pending' },
    leaving: SHUTTING_DOWN,
    filter: { name: 'instance-state-name', field: 'instanceState.name' },
  },
  { kind: BALANCER, field: 'State.Code', starting: 'provisioning' },
  { kind: GROUP, field: 'Status', leaving: 'Delete in progress' },
];
const SETTLED_STATES = ['available', 'deleted', 'running', 'stopped', 'terminated'];

/**
 * The `slowMs` fault. A slow delete reaches moto only when its time is up, so until then
 * the resource is in the inventory and whatever it uses is in use.
 */
export class States {
  readonly #moto: Handler;
  readonly #view: View;
  readonly #starting: Passing<string>;
  /** With the request that finishes the delete, unless moto has done it already. */
  readonly #leaving: Passing<Request | undefined>;
  readonly #due: Request[] = [];

  constructor(moto: Handler, faults: () => Faults) {
    this.#moto = moto;
    this.#view = viewOf(moto, faults);
    this.#starting = new Passing(() => faults().slowMs);
    this.#leaving = new Passing(() => faults().slowMs);
  }

  expire(): void {
    this.#starting.expire();
    this.#due.push(...this.#leaving.expire().filter((request) => request !== undefined));
  }

  async finishDeletes(): Promise<void> {
    for (const request of this.#due.splice(0)) await this.#moto(request);
  }

  readonly layer: Layer = async (request, next) => {
    if (!this.#view.faults().slowMs) return next(request);
    if (request.name === 'ec2:DeleteNatGateway') return this.#deleteNat(request);
    if (request.name === 'ec2:TerminateInstances') return this.#terminate(request);
    if (request.service === 'autoscaling' && isWrite(request)) return this.#scale(request);
    if (request.name === 'elbv2:RegisterTargets') {
      const early = values(request, /\.Id$/).find((id) => this.#starting.has(id) || this.#leaving.has(id));
      if (early)
        return failure(
          request,
          error(
            'InvalidTarget',
            `The following targets are not in a running state and cannot be registered: '${early}'`,
          ),
        );
    }
    const listed = SLOW.find(({ kind }) => lists(kind, request));
    if (listed) return this.#list(request, listed);
    const reply = await next(request);
    const made = SLOW.find(({ kind }) => creates(kind, request));
    if (!made) return reply;
    return edited(request, reply, (result) => {
      for (const record of madeIn(made.kind, result)) {
        this.#start(text(record, made.kind.id));
        this.#show(record, made);
      }
    });
  };

  #start(id: string): void {
    this.#starting.add(id, id);
  }

  #show(record: Doc, { kind, field, starting, leaving }: Slow): void {
    const id = text(record, kind.id);
    if (this.#leaving.has(id)) put(record, field, leaving);
    else if (this.#starting.has(id)) put(record, field, starting);
    if (kind !== GROUP) return;
    for (const member of docs(record, 'Instances.member')) {
      if (this.#leaving.has(text(member, 'InstanceId'))) member.LifecycleState = 'Terminating';
      else if (this.#starting.has(text(member, 'InstanceId'))) member.LifecycleState = 'Pending';
    }
  }

  /** moto knows only the settled states, so a filter on the state is widened for it and applied here. */
  async #list(request: Request, slow: Slow): Promise<Reply> {
    const { kind, filter } = slow;
    const nameKey = Object.keys(request.params).find(
      (key) => /^Filter\.\d+\.Name$/.test(key) && request.params[key] === filter?.name,
    );
    const prefix = nameKey?.replace(/Name$/, 'Value');
    const wanted = prefix ? values(request, new RegExp(`^${prefix}\\.`)) : [];
    const widening = SETTLED_STATES.map((state, at) => [`${prefix}.${wanted.length + at + 1}`, state]);
    const reply = await this.#moto(prefix ? changed(request, Object.fromEntries(widening)) : request);
    return edited(request, reply, (result) => {
      for (const record of docs(result, kind.path)) this.#show(record, slow);
      if (filter && prefix) keepRecords(result, kind.path, (record) => wanted.includes(text(record, filter.field)));
    });
  }

  async #deleteNat(request: Request): Promise<Reply> {
    const { NatGatewayId = '' } = request.params;
    const live = (await listAll(this.#view, NAT)).some(
      (nat) => nat.natGatewayId === NatGatewayId && nat.state !== 'deleted',
    );
    if (!live) return this.#moto(request);
    this.#leaving.add(NatGatewayId, request);
    return success(request, { natGatewayId: NatGatewayId });
  }

  async #liveInstances(): Promise<string[]> {
    const listed = await listAll(this.#view, INSTANCE);
    return listed
      .filter((each) => text(each, 'instanceState.name') !== 'terminated')
      .map((each) => text(each, 'instanceId'));
  }

  async #terminate(request: Request): Promise<Reply> {
    const ids = values(request, /^InstanceId\./);
    const known = (await listAll(this.#view, INSTANCE)).map((each) => text(each, 'instanceId'));
    const unknown = ids.find((id) => !known.includes(id));
    if (unknown)
      return failure(request, error('InvalidInstanceID.NotFound', `The instance ID '${unknown}' does not exist`));
    const live = await this.#liveInstances();
    for (const id of ids.filter((each) => live.includes(each))) {
      this.#leaving.add(id, query('ec2', 'TerminateInstances', { 'InstanceId.1': id }));
    }
    const item = ids.map((id) => ({
      instanceId: id,
      currentState: this.#leaving.has(id) ? SHUTTING_DOWN : { code: '48', name: 'terminated' },
    }));
    return success(request, { instancesSet: { item } });
  }

  /** Any write to a scaling group may launch or end instances. */
  async #scale(request: Request): Promise<Reply> {
    const { AutoScalingGroupName: name = '' } = request.params;
    if (request.action === 'DeleteAutoScalingGroup') return this.#deleteGroup(request, name);
    if (this.#leaving.has(name))
      return failure(request, error('ValidationError', `AutoScalingGroup ${name} is pending delete.`));
    const before = await this.#liveInstances();
    const reply = await this.#moto(request);
    if (!succeeded(reply)) return reply;
    const after = await this.#liveInstances();
    for (const id of after) if (!before.includes(id)) this.#start(id);
    for (const id of before) if (!after.includes(id)) this.#leaving.add(id, undefined);
    return reply;
  }

  async #deleteGroup(request: Request, name: string): Promise<Reply> {
    const [group] = await listAll(this.#view, GROUP, { 'AutoScalingGroupNames.member.1': name });
    if (!group) return this.#moto(request);
    this.#leaving.add(name, request);
    for (const id of texts(group, 'Instances.member.InstanceId')) this.#leaving.add(id, undefined);
    return success(request, {});
  }
}
