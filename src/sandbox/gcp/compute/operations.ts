// Every write answers with an operation, which may fail after it was accepted.
import { ApiError, invalidField, notFound, OperationFailure } from '../errors.ts';
import { type Entry, type Json, type Ledger, nameOf } from '../ledger.ts';
import type { PageSize } from '../listing.ts';
import type { Call } from '../request.ts';
import { Write } from './collection.ts';
import { linkTo, scopeOf } from './links.ts';

export const PAGE: PageSize = { parameter: 'maxResults', usual: 500, most: 500 };
const KEPT_MS = 3_600_000;
const REQUEST_ID = /^(?![0-]+$)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/** What is hidden shows once it is done. */
type Operation = Entry<Json, Json>;

function shown({ now }: Ledger, { body, hidden, readyAt }: Operation): Json {
  if (readyAt > now) return body;
  return { ...body, ...hidden, status: 'DONE', progress: 100, endTime: new Date(readyAt).toISOString() };
}

export function operationAt(ledger: Ledger, path: string): Json {
  const operation: Operation | undefined = ledger.peek(path);
  if (!operation) throw notFound(path);
  return shown(ledger, operation);
}

function outcomeOf(work: () => void): Json {
  try {
    work();
    return {};
  } catch (error) {
    if (!(error instanceof OperationFailure)) throw error;
    return { httpErrorStatusCode: error.httpStatus, error: { errors: [{ code: error.code, message: error.message }] } };
  }
}

/** A request id that was seen before gives that operation again, and does nothing. */
export function operate(
  { ledger, query, caller }: Call,
  action: string,
  target: string,
  work: (doneAt: number) => void,
): Json {
  const requestId = query.get('requestId') ?? undefined;
  if (requestId !== undefined && !REQUEST_ID.test(requestId))
    throw invalidField('requestId', requestId, 'Must be a UUID that is not zero.');
  const path = `${scopeOf(target)}/operations/operation-${requestId ?? ledger.nextSerial()}`;
  if (ledger.peek(path)) return operationAt(ledger, path);
  const doneAt = ledger.doneAt(action);
  const outcome = outcomeOf(() => work(doneAt));
  const body = {
    operationType: nameOf(action.replace('.', '/')),
    targetLink: linkTo(target),
    clientOperationId: requestId,
    status: 'RUNNING',
    progress: 0,
    user: caller,
    insertTime: ledger.timestamp,
    startTime: ledger.timestamp,
  };
  const operation = new Write(ledger, path).add('operations', body, outcome, doneAt);
  ledger.removeAt(doneAt + KEPT_MS, operation);
  return operation.body;
}

/** For networks and subnetworks the cloud finds out only in the operation. */
export function checkUnused(ledger: Ledger, { path, kind }: Entry<unknown>, except?: Entry<unknown>): void {
  const user = ledger.holders(path).find((holder) => holder.path !== except?.path);
  if (!user) return;
  const message = `The resource '${path}' is already being used by '${user.path}'`;
  if (kind === 'networks' || kind === 'subnetworks')
    throw new OperationFailure(400, 'RESOURCE_IN_USE_BY_ANOTHER_RESOURCE', message);
  throw new ApiError(400, 'resourceInUseByAnotherResource', 'FAILED_PRECONDITION', message);
}
