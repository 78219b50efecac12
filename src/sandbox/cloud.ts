// What a simulated cloud gives the sandbox, and what it gets.
import type { IncomingHttpHeaders } from 'node:http';

export interface Request {
  method: string;
  /** Path and query, still encoded as they were sent, under the sandbox's own origin. */
  url: URL;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface Reply {
  status: number;
  /** The content type is JSON unless this names another. */
  headers?: Record<string, string>;
  body: string;
  /** For a body that is no text: each character is a byte. */
  encoding?: 'latin1';
}

export type Refusal = 'forbidden' | 'unavailable' | 'throttled' | 'quota';

/** The faults that need knowledge of resources, so that each cloud must honour them itself. */
export interface Conditions {
  /** Cut every listing that can page into pages of this many items. */
  pageSize?: number;
  /** For this long after it is made, a resource is missing from reads and unknown to writes that name it. */
  staleMs?: number;
  /** Resources stay in their passing states (pending, deleting) this long. */
  slowMs?: number;
  /** In place of `slowMs`, by action. */
  operationMs?: Record<string, number>;
  /** Limits, by the cloud's own name for the quota. */
  quotas?: Record<string, number>;
  /** Machine types that are on offer but out of stock. */
  soldOut?: readonly string[];
  /** Machine types that are missing from the catalogue. */
  notOffered?: readonly string[];
  /** On Alibaba Cloud: zones in which a boot disk cannot be encrypted. */
  plainBootZones?: readonly string[];
  /** On GCP: zones that do not answer a listing of all zones. */
  unreachableZones?: readonly string[];
}

export interface World {
  /** Milliseconds since the epoch. */
  now(): number;
  /** They change between requests. */
  readonly conditions: Conditions;
}

/** A request that a cloud has claimed. Nothing has happened yet. */
export interface Received {
  service: string;
  action: string;
  write: boolean;
  /** The parameters as readable text, with base64 and gzip undone. */
  describe(): string;
  /** The cloud's errors are replies too: a throw is a fault of the simulator. */
  perform(): Reply;
  /** The error in the cloud's own shape. */
  refuse(as: Refusal): Reply;
}

/** `{kind: {id: the cloud's own JSON}}`, without operations, catalogues, etags, empty policies or soft-deleted items. */
export type Inventory = Record<string, Record<string, unknown>>;

/**
 * One cloud's accounts. It sets no timers: what has fallen due happens when it is next asked. State is saved only
 * after writes, so ids and addresses must come from that state (a counter), never from chance.
 */
export interface SimulatedCloud {
  /** Undefined for a request that is meant for another cloud. It changes nothing. */
  receive(request: Request): Received | undefined;
  inventory(): Inventory;
  /** All of its state, as JSON. */
  save(): unknown;
}

/** What a cloud's folder exports. */
export interface Simulator {
  /** The version of what `save` gives. State of another version is never loaded. */
  readonly FORMAT: number;
  /** The variables that point Keelson at the sandbox, credentials included. */
  environment(url: string): Record<string, string>;
  /** Empty unless `saved` is given. */
  open(world: World, saved?: unknown): SimulatedCloud;
}

export const consoleOf = (machine: string): string => `${machine} is simulated: nothing boots on it.\r\n`;
