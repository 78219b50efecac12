// Workers that have outlived their group. None is ever declared, so each is removed.
import type { Kind } from '../../../engine/resource.ts';
import type { Instance } from '../api/models/compute.ts';
import type { Scope } from '../scope.ts';
import { MACHINE_USES } from './instance.ts';
import { deleteInstance, keyOf } from './shared/hosts.ts';
import { workersByGroup } from './shared/pools.ts';

export function strayWorkerKind(scope: Scope): Kind<never, Instance> {
  return {
    name: 'worker',
    uses: MACHINE_USES,
    slow: true,
    machine: true,
    actions: { read: ['ecs:DescribeInstances', 'ess:DescribeScalingGroups'], write: ['ecs:DeleteInstance'] },
    async list(look) {
      const strays = (await workersByGroup(scope, look)).get(undefined) ?? [];
      return strays.map((instance) => ({ key: keyOf(instance), id: instance.id, state: instance, disruptive: true }));
    },
    delete: ({ id }) => deleteInstance(scope.api, id),
  };
}
