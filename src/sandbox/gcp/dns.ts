// Cloud DNS.
import { isIPv4, isIPv6 } from 'node:net';
import * as z from 'zod';
import { same } from '../../base/hash.ts';
import { alreadyExists, ApiError, conditionNotMet, invalid, invalidField } from './errors.ts';
import { type Entry, type Json, projectOf, wordsIn } from './ledger.ts';
import { pageOf } from './listing.ts';
import { type Call, labels, parse, type RouteRow, shape, text, whole } from './request.ts';

const PAGE = { parameter: 'maxResults', usual: 1000, most: 1000 };
const dnsName = z.string().regex(/^(\*\.)?([a-z0-9_-]{1,63}\.)+$/);

const zoneShape = shape(
  {
    name: z.string().regex(/^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$/),
    dnsName,
    description: text,
    labels,
    visibility: z.enum(['public', 'private']).default('public'),
  },
  'kind dnssecConfig privateVisibilityConfig cloudLoggingConfig',
);
const recordShape = shape(
  { name: dnsName, type: z.string().regex(/^[A-Z]+$/), ttl: whole, rrdatas: z.array(z.string()).min(1) },
  'kind signatureRrdatas',
);
const records = z.array(recordShape).default([]);
type RecordSet = z.output<typeof recordShape>;
type Zone = Entry<z.output<typeof zoneShape>>;

const pathOf = (zone: Zone, { name, type }: RecordSet): string => `${zone.path}/rrsets/${name}/${type}`;

function createZone({ ledger, body }: Call, project: string): Json {
  const zone = parse(zoneShape, body);
  const path = `projects/${project}/managedZones/${zone.name}`;
  if (ledger.peek(path)) throw alreadyExists(path);
  const made = { ...zone, kind: 'dns#managedZone', id: String(ledger.nextSerial()), creationTime: ledger.timestamp };
  return ledger.add({ path, kind: 'managedZones', body: made, hidden: undefined }).body;
}

function listZones(call: Call, project: string): Json {
  const wanted = call.query.get('dnsName');
  const zones = call.ledger.list(project, 'managedZones').filter(({ body }) => !wanted || body.dnsName === wanted);
  const { page, nextPageToken } = pageOf(call, zones, PAGE);
  return { managedZones: page.map(({ body }) => body), nextPageToken };
}

function deleteZone({ ledger }: Call, path: string): Json {
  const zone = ledger.get(path);
  if (ledger.holders(path).length > 0)
    throw new ApiError(400, 'containerNotEmpty', 'FAILED_PRECONDITION', `The zone '${path}' is not empty`);
  ledger.remove(zone);
  return {};
}

function listRecords(call: Call, path: string): Json {
  const [name, type] = [call.query.get('name'), call.query.get('type')];
  call.ledger.get(path);
  const found = call.ledger
    .list<RecordSet>(projectOf(path), 'rrsets', wordsIn(name ?? ''))
    .filter(
      ({ holds, body }) => holds.includes(path) && (!name || body.name === name) && (!type || body.type === type),
    );
  const { page, nextPageToken } = pageOf(call, found, PAGE);
  return { rrsets: page.map(({ body }) => body), nextPageToken };
}

function checkAddition(zone: Zone, { name, type, rrdatas }: RecordSet): void {
  if (!`.${name}`.endsWith(`.${zone.body.dnsName}`))
    throw invalidField('entity.change.additions.name', name, 'It is outside the zone.');
  const fits = type === 'A' ? isIPv4 : type === 'AAAA' ? isIPv6 : Boolean;
  const bad = rrdatas.find((data) => !fits(data));
  if (bad !== undefined) throw invalidField('entity.change.additions.rrdatas', bad, `It is not ${type} data.`);
}

/** All of it happens, or none. A deletion must match what is there exactly. */
function change({ ledger, body }: Call, path: string): Json {
  const zone: Zone = ledger.get(path);
  const { additions, deletions } = parse(shape({ additions: records, deletions: records }, 'kind'), body);
  if (additions.length + deletions.length === 0)
    throw invalid("The 'entity.change' parameter is required but was missing.");
  const going = deletions.map((record) => {
    const entry = ledger.get<RecordSet>(pathOf(zone, record));
    if (same([entry.body.ttl, entry.body.rrdatas], [record.ttl, record.rrdatas])) return entry;
    throw conditionNotMet(`Precondition not met for the deletion of ${record.name} (${record.type})`);
  });
  for (const record of additions) {
    checkAddition(zone, record);
    const present = ledger.peek<RecordSet>(pathOf(zone, record));
    if (present && !going.includes(present)) throw alreadyExists(present.path);
  }
  for (const entry of going) ledger.remove(entry);
  for (const record of additions) {
    ledger.add({
      path: pathOf(zone, record),
      kind: 'rrsets',
      body: { ...record, kind: 'dns#resourceRecordSet' },
      hidden: undefined,
      holds: [path],
    });
  }
  return {
    kind: 'dns#change',
    id: String(ledger.nextSerial()),
    status: 'done',
    startTime: ledger.timestamp,
    additions,
    deletions,
  };
}

const ZONES = /^\/dns\/v1\/projects\/([^/]+)\/managedZones$/;
const zone = (tail = ''): RegExp => new RegExp(`^/dns/v1/(projects/[^/]+/managedZones/[^/]+)${tail}$`);

export const DNS_ROUTES: readonly RouteRow[] = [
  ['GET', ZONES, 'managedZones.list', 'read', listZones],
  ['POST', ZONES, 'managedZones.create', 'write', createZone],
  ['GET', zone(), 'managedZones.get', 'read', ({ ledger }, path) => ledger.get(path).body],
  ['DELETE', zone(), 'managedZones.delete', 'write', deleteZone],
  ['GET', zone('/rrsets'), 'resourceRecordSets.list', 'read', listRecords],
  ['POST', zone('/changes'), 'changes.create', 'write', change],
];
