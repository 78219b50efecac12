// The API's floating address: our own, or an existing one that is only pointed at our port.
import { KeelsonError } from '../../../base/errors.ts';
import { allFinished } from '../../../base/runtime.ts';
import { differences, type Found, type Kind, type Look } from '../../../engine/resource.ts';
import { refusal } from '../../kit/refusals.ts';
import { type Address, ADDRESSES } from '../api/neutron.ts';
import type { Scope } from '../scope.ts';
import { refuseIfTaken } from './shared/address-guard.ts';
import { balancersOf, portsOf } from './shared/listings.ts';
import { neutronKind } from './shared/neutron-kind.ts';

export const API_KEY = 'api';

const outputsOf = ({ floating_ip_address: address, port_id }: Address): Partial<Found<Address>> => ({
  outputs: { address },
  inUse: port_id !== '',
});

/** Allocated and attached in one call, and attached again if it comes loose, so that no second one is ever taken. */
export function addressKind(scope: Scope): Kind<{ externalNetworkId: string; portId: string }, Address> {
  const kind: ReturnType<typeof addressKind> = neutronKind(scope, {
    name: 'address',
    billed: () => [{ item: 'address', count: 1 }],
    uses: ['router-interface', 'load-balancer', 'port'],
    collection: ADDRESSES,
    own: async (look) => (await scope.own(look, ADDRESSES)).filter(({ key }) => key === API_KEY),
    // Floating addresses have no name.
    initial: ({ externalNetworkId }) => ({ floating_network_id: externalNetworkId, name: undefined }),
    changeable: ({ portId }) => ({ port_id: portId }),
    found: outputsOf,
  });
  return {
    ...kind,
    async update(found, props, step) {
      if (found.state.port_id !== props.portId) await refuseIfTaken(scope, found.state);
      return kind.update?.(found, props, step);
    },
    async delete(found) {
      await refuseIfTaken(scope, found.state);
      await kind.delete(found);
    },
  };
}

export function addressTaken({ floating_ip_address, port_id }: Address): KeelsonError {
  const message = `spec.cloud.openstack.existing.apiAddress: ${floating_ip_address} is attached to port ${port_id}`;
  return refusal(message, 'Detach it with `openstack floating ip unset --port`.');
}

/** The existing address, if it points at one of the cluster's ports. */
export async function attachedAddress(scope: Scope, look: Look, wanted: string | undefined): Promise<Address[]> {
  if (!wanted) return [];
  const [addresses, ports, balancers] = await allFinished([
    scope.all(look, ADDRESSES),
    portsOf(scope, look),
    balancersOf(scope, look),
  ]);
  const own = [
    ...scope.claim(ports).map(({ item }) => item.id),
    ...scope.claim(balancers).map(({ item }) => item.vip_port_id),
  ];
  return addresses.filter(
    ({ floating_ip_address, port_id }) => floating_ip_address === wanted && port_id && own.includes(port_id),
  );
}

export function existingAddressKind(scope: Scope): Kind<{ portId: string }, Address> {
  const { api } = scope;
  const wanted = scope.block?.existing?.apiAddress;
  const foundOf = (state: Address): Found<Address> => ({ key: API_KEY, id: state.id, state, ...outputsOf(state) });
  return {
    name: 'address-attachment',
    uses: ['router-interface', 'load-balancer', 'port'],
    actions: { read: ['get_floatingip'], write: ['update_floatingip'] },
    list: async (look) => (await attachedAddress(scope, look, wanted)).map(foundOf),
    summary: () => ({ address: wanted }),
    diff: ({ state }, { portId }) => differences({ port: state.port_id }, { port: portId }),
    async create({ portId }) {
      const [address] = await api.list(ADDRESSES, { ...api.inProject, floating_ip_address: wanted });
      if (!address)
        throw new KeelsonError('dependency', `The project no longer has the address ${wanted}`, 'Allocate it again.');
      if (address.port_id && address.port_id !== portId) throw addressTaken(address);
      return foundOf(await api.update(ADDRESSES, address.id, { port_id: portId }));
    },
    update: async ({ id }, { portId }) => foundOf(await api.update(ADDRESSES, id, { port_id: portId })),
    delete: async ({ id }) => void (await api.update(ADDRESSES, id, { port_id: null })),
  };
}
