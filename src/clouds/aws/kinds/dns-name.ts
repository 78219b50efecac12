import type { Change, ResourceRecordSet } from '@aws-sdk/client-route-53';
import { allFinished } from '../../../base/runtime.ts';
import { unless } from '../../../engine/faults.ts';
import { differences, type Found, type Kind, type Look } from '../../../engine/resource.ts';
import { plainName } from '../../../spec/dns.ts';
import { type NameRecords, OWNER_PREFIX, ownerText } from '../../kit/dns.ts';
import { hostedZones, isOwnerRecord, recordsIn, recordsOfName } from '../api/dns.ts';
import type { Scope } from '../scope.ts';
import { apiBalancers } from './shared/api-listings.ts';

interface Props {
  zoneId: string;
  target: string;
  targetZoneId: string;
  dualStack: boolean;
}

interface State extends NameRecords<ResourceRecordSet> {
  zoneId: string;
}

const foundOf = (key: string, state: State): Found<State> => ({ key, id: `${state.zoneId}/${key}`, state });
const aliasOf = (record: ResourceRecordSet): string =>
  plainName(record.AliasTarget?.DNSName).replace(/^dualstack\./, '');

function describe(record: ResourceRecordSet): string {
  return `${record.Type} ${record.AliasTarget ? aliasOf(record) : record.ResourceRecords?.map(({ Value }) => Value).join(' ')}`;
}

function aliases(Name: string, { target, targetZoneId, dualStack }: Props): ResourceRecordSet[] {
  const AliasTarget = { DNSName: target, HostedZoneId: targetZoneId, EvaluateTargetHealth: false };
  return (dualStack ? (['A', 'AAAA'] as const) : (['A'] as const)).map((Type) => ({ Name, Type, AliasTarget }));
}

/** The API's name: aliases of its balancer, and their owner record. The key is the name. */
export function dnsNameKind(scope: Scope): Kind<Props, State> {
  const { aws, cluster } = scope;
  const ownerOf = (name: string): ResourceRecordSet => ({
    Name: OWNER_PREFIX + name,
    Type: 'TXT',
    TTL: 300,
    ResourceRecords: [{ Value: ownerText(cluster) }],
  });

  /** One batch, so that a name never exists without its owner. */
  async function rewrite(
    zoneId: string,
    from: readonly ResourceRecordSet[],
    to: readonly ResourceRecordSet[],
  ): Promise<void> {
    const as =
      (Action: Change['Action']) =>
      (ResourceRecordSet: ResourceRecordSet): Change => ({ Action, ResourceRecordSet });
    const Changes = [...from.map(as('DELETE')), ...to.map(as('CREATE'))];
    await aws.route53.call('ChangeResourceRecordSets', { HostedZoneId: zoneId, ChangeBatch: { Changes } });
  }

  /** With no record to say where the name is, every zone is searched for its owner. */
  async function searchZones(): Promise<{ zoneId: string; name: string }[]> {
    const searches = (await hostedZones(aws)).map(async ({ id: zoneId }) => {
      const owners = (await recordsIn(aws, zoneId)).filter((record) => isOwnerRecord(record, cluster));
      return owners.map(({ Name }) => ({ zoneId, name: plainName(Name).slice(OWNER_PREFIX.length) }));
    });
    return (await allFinished(searches)).flat();
  }

  /** A name that lost its owner record is still ours if it leads to our balancer and nowhere else. */
  async function isOurs(look: Look, { owner, addresses }: NameRecords<ResourceRecordSet>): Promise<boolean> {
    if (owner || addresses.length === 0) return !!owner && isOwnerRecord(owner, cluster);
    const balancers = (await apiBalancers.own(scope, look)).map(({ item }) => plainName(item.DNSName));
    return addresses.every((record) => balancers.includes(aliasOf(record)));
  }

  return {
    name: 'dns-name',
    uses: ['load-balancer'],
    actions: {
      read: ['route53:GetHostedZone', 'route53:ListHostedZones', 'route53:ListResourceRecordSets'],
      write: ['route53:ChangeResourceRecordSets'],
    },
    async list(look) {
      const reads = (scope.details?.dnsNames ?? (await searchZones())).map(async ({ zoneId, name }) => {
        const records = await unless('missing', recordsOfName(aws, zoneId, name));
        return records && (await isOurs(look, records)) ? [foundOf(name, { zoneId, ...records })] : [];
      });
      return (await allFinished(reads)).flat();
    },
    summary: ({ zoneId, target }) => ({ zoneId, target }),
    diff: ({ key, state }, props) => [
      ...differences({ zoneId: state.zoneId }, { zoneId: props.zoneId }, { replace: true }),
      ...differences(
        { records: state.addresses.map(describe).sort(), owner: !!state.owner },
        { records: aliases(key, props).map(describe), owner: true },
      ),
    ],
    async create(props, { key }) {
      const records = { addresses: aliases(key, props), owner: ownerOf(key) };
      await rewrite(props.zoneId, [], [...records.addresses, records.owner]);
      return foundOf(key, { zoneId: props.zoneId, ...records });
    },
    update: ({ key, state }, props) =>
      rewrite(state.zoneId, state.addresses, [...aliases(key, props), ...(state.owner ? [] : [ownerOf(key)])]),
    delete: ({ state }) => rewrite(state.zoneId, [...state.addresses, ...(state.owner ? [state.owner] : [])], []),
  };
}
