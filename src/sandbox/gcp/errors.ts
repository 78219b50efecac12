import type { Refusal, Reply } from '../cloud.ts';

/** An error that the API sends as its reply. */
export class ApiError extends Error {
  readonly httpStatus: number;
  /** The older APIs' word for it. */
  readonly reason: string;
  /** The newer APIs' word for it. */
  readonly status: string;

  constructor(httpStatus: number, reason: string, status: string, message: string) {
    super(message);
    this.httpStatus = httpStatus;
    this.reason = reason;
    this.status = status;
  }

  /** Compute Engine, Cloud DNS and Cloud Storage give reasons; the other services give a status. */
  replyFrom(service: string): Reply {
    const { httpStatus: code, message, reason, status } = this;
    const detail = ['compute', 'dns', 'storage'].includes(service)
      ? { errors: [{ message, domain: 'global', reason }] }
      : { status };
    return { status: code, body: JSON.stringify({ error: { code, message, ...detail } }) };
  }
}

/** A failure that Compute Engine reports later, in the operation or among a group's errors. */
export class OperationFailure extends Error {
  readonly httpStatus: number;
  readonly code: string;

  constructor(httpStatus: number, code: string, message: string) {
    super(message);
    this.httpStatus = httpStatus;
    this.code = code;
  }
}

export const invalid = (message: string): ApiError => new ApiError(400, 'invalid', 'INVALID_ARGUMENT', message);

export const invalidField = (field: string, value: unknown, why: string): ApiError =>
  invalid(`Invalid value for field '${field}': '${String(value ?? '')}'. ${why}`);

export const notFound = (path: string): ApiError =>
  new ApiError(404, 'notFound', 'NOT_FOUND', `The resource '${path}' was not found`);

export const alreadyExists = (path: string): ApiError =>
  new ApiError(409, 'alreadyExists', 'ALREADY_EXISTS', `The resource '${path}' already exists`);

export const notReady = (path: string): ApiError =>
  new ApiError(400, 'resourceNotReady', 'FAILED_PRECONDITION', `The resource '${path}' is not ready`);

export const conditionNotMet = (message: string): ApiError =>
  new ApiError(412, 'conditionNotMet', 'FAILED_PRECONDITION', message);

export const failedPrecondition = (message: string): ApiError =>
  new ApiError(400, 'failedPrecondition', 'FAILED_PRECONDITION', message);

export const unauthenticated = (): ApiError =>
  new ApiError(401, 'required', 'UNAUTHENTICATED', 'Request is missing required authentication credential.');

/** IAM does not tell a missing permission from an account that is new or was just deleted. */
export const deniedOrAbsent = (permission: string): ApiError =>
  new ApiError(
    403,
    'forbidden',
    'PERMISSION_DENIED',
    `Permission '${permission}' denied on resource (or it may not exist).`,
  );

export function refusal(as: Refusal, service: string, action: string): ApiError {
  const older = service === 'compute' || service === 'dns';
  switch (as) {
    case 'forbidden':
      return new ApiError(403, 'forbidden', 'PERMISSION_DENIED', `Permission denied for ${service}.${action}`);
    case 'unavailable':
      return new ApiError(503, 'backendError', 'UNAVAILABLE', 'The service is currently unavailable.');
    case 'throttled': {
      const message = "Quota exceeded for quota metric 'Requests' and limit 'Requests per minute'";
      return new ApiError(older ? 403 : 429, 'rateLimitExceeded', 'RESOURCE_EXHAUSTED', message);
    }
    case 'quota':
      return new ApiError(older ? 403 : 429, 'quotaExceeded', 'RESOURCE_EXHAUSTED', `Quota '${action}' exceeded.`);
  }
}
