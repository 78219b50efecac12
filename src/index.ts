// The library. Everything exported here is kept working in every later release.
export { type ErrorCode, KeelsonError } from './base/errors.ts';
export type { KeelsonEvent } from './base/events.ts';
export type { Clock } from './base/runtime.ts';
export { apply, replace, upgrade } from './cluster/apply.ts';
export { closeBastion, openBastion } from './cluster/bastion.ts';
export { destroy, planDestroy } from './cluster/destroy.ts';
export { get } from './cluster/get.ts';
export { kubeconfig } from './cluster/kubeconfig.ts';
export { list } from './cluster/list.ts';
export { plan } from './cluster/plan.ts';
export { status } from './cluster/status.ts';
export type {
  ApplyOptions,
  BastionOptions,
  BastionStatus,
  ClusterStatus,
  ClusterSummary,
  DestroyOptions,
  KubeconfigOptions,
  Location,
  Plan,
  PlanOptions,
  ReplaceOptions,
  RunOptions,
  Target,
  UpgradeOptions,
} from './cluster/types.ts';
export type { Change } from './engine/resource.ts';
export { SpecError } from './spec/problems.ts';
export { parseSpec } from './spec/read.ts';
export type { Cluster, ClusterInput } from './spec/schema.ts';
export { validateSpec } from './spec/validate.ts';
