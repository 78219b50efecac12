import { required } from '../../base/errors.ts';
import { same } from '../../base/hash.ts';
import { PROTECTION_TAG } from '../../base/identity.ts';
import type { Graph } from '../../engine/graph.ts';
import type { Layout } from '../../model/layout.ts';
import { newDraft } from '../kit/blueprint.ts';
import { destinationOf, storeFor } from '../kit/buckets/places.ts';
import type { Site, SiteScope } from '../provider.ts';
import type { OpenStack } from './api/client.ts';
import { s3Buckets } from './api/s3.ts';
import { markOfKeys } from './api/s3-keys.ts';
import { addMachines } from './blueprint/machines.ts';
import { addNetwork } from './blueprint/network.ts';
import { addSecurity } from './blueprint/security.ts';
import { controllerFor, credentialsFor, fleetSettingsFor, givenCredentialId } from './integrations/controller.ts';
import { CREDENTIAL_KEY } from './integrations/credential-trial.ts';
import { storageFor } from './integrations/storage.ts';
import { ownsCredential, successorOfOwner } from './kinds/credential.ts';
import { kindsFor } from './kinds/index.ts';
import { balancerHealth } from './kinds/load-balancer.ts';
import { Servers } from './kinds/server/lifecycle.ts';
import { inspect, obstaclesIn } from './placement/inspection.ts';
import { outputsOf } from './placement/outputs.ts';
import { recall } from './placement/recall.ts';
import { Scope } from './scope.ts';
import { viewOf } from './view.ts';

export function openSite(api: OpenStack, siteScope: SiteScope): Site {
  const scope = new Scope(api, siteScope);
  const servers = new Servers(scope);
  const { kinds, all } = kindsFor(scope, servers);

  function blueprint(layout: Layout): Graph {
    const draft = newDraft(scope, kinds, layout);
    const network = addNetwork(draft);
    addMachines(draft, network, addSecurity(draft, network));
    if (ownsCredential(scope)) draft.graph.add(kinds.credential, CREDENTIAL_KEY, () => ({}));
    return draft.graph;
  }

  const { controlPlane, pool, bastion, serverGroup, securityGroup, balancer, address, existingAddress } = kinds;
  return {
    kinds: all,
    viewKinds: [controlPlane, pool, bastion, serverGroup, securityGroup, balancer, address, existingAddress],
    blueprint,
    backups: () => storeFor(s3Buckets(api), destinationOf(scope, 'https')),
    isProtected: (observation) =>
      observation.of(securityGroup).some(({ state }) => state.tags.includes(`${PROTECTION_TAG}=true`)),
    view: (observation) => ({
      ...viewOf(scope, kinds, observation),
      drivers: {
        controller: scope.spec && controllerFor(scope, scope.spec, kinds, observation),
        storage: storageFor(scope, scope.placement?.zones ?? []),
        fleet: fleetSettingsFor(scope),
      },
    }),
    inspect: (prospect) => inspect(scope, required(scope.placement, 'a placement').networkCidr, prospect),
    recall: (observation, spec) => recall(scope, kinds, observation, spec),
    outputs: async (observation) => outputsOf(scope, kinds, observation),
    balancerHealth: async () => (scope.details?.balancer ? balancerHealth(kinds.listener) : []),
    obstacles: (observation, look) => obstaclesIn(scope, kinds, observation, look),
    controllerCredentials: () => credentialsFor(scope),
    async repairedPlacement() {
      const placement = required(scope.placement, 'a placement');
      const credentialOwner = await successorOfOwner(scope);
      // A credential can be exchanged with no change to the spec, and so can the keys of the store.
      const givenCredential = credentialOwner ? undefined : await givenCredentialId(scope);
      const storeKeys = scope.spec && markOfKeys(scope.spec, api.runtime.env);
      const details = {
        ...scope.details,
        ...(credentialOwner && { credentialOwner }),
        ...(givenCredential && { givenCredential }),
        ...(storeKeys && { storeKeys }),
      };
      return credentialOwner || !same(details, scope.details) ? { ...placement, details } : undefined;
    },
    // A pool's size is only what the next layout asks for, so there is nothing to shrink.
    async removeMachine({ id }) {
      await servers.remove((await servers.inventory()).machines.filter(({ server }) => server.id === id));
    },
  };
}
