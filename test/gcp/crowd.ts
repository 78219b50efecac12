import { type GcpAccount, GLOBAL, PROJECT, REGION, ZONE } from '../support/sandbox/gcp.ts';

/** Foreign firewall rules, addresses, health checks, target pools, disks and secrets. */
export async function crowdGcp({ send }: GcpAccount, count: number): Promise<void> {
  await send('POST', `${GLOBAL}/networks`, { name: 'a', autoCreateSubnetworks: false });
  const network = `${GLOBAL}/networks/a`;
  const makers = [
    (name) => send('POST', `${GLOBAL}/firewalls`, { name, network, allowed: [{ IPProtocol: 'tcp' }] }),
    (name) => send('POST', `${REGION}/addresses`, { name }),
    (name) => send('POST', `${GLOBAL}/healthChecks`, { name, type: 'TCP', tcpHealthCheck: { port: 80 } }),
    (name) => send('POST', `${GLOBAL}/httpHealthChecks`, { name }),
    (name) => send('POST', `${REGION}/targetPools`, { name }),
    (name) => send('POST', `${ZONE}/disks`, { name, sizeGb: '10' }),
    (name) => send('POST', `/v1/${PROJECT}/secrets?secretId=${name}`, { replication: { automatic: {} } }),
  ];
  for (let index = 1; index < count; index++) await makers[index % makers.length](`a-${index}`);
}
