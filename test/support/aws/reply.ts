import type { Reply } from '../proxy/server.ts';
import { buildXml, type Doc, docs, parseXml } from './document.ts';
import type { Request } from './request.ts';

export type { Reply };
export interface AwsError {
  status: number;
  code: string;
  message: string;
}
export type Handler = (request: Request) => Promise<Reply>;

const REQUEST_ID = '00000000-0000-0000-0000-000000000000';

export const succeeded = (reply: Reply): boolean => reply.status < 300;

/** The part of a successful reply that holds its fields, without the protocol's wrapping. */
export function resultOf(request: Request, reply: Reply): Doc {
  if (request.protocol === 'json') return JSON.parse(reply.body);
  const parsed = parseXml(reply.body);
  const root = Object.keys(parsed).flatMap((key) => docs(parsed, key))[0] ?? {};
  return request.protocol === 'query' ? (docs(root, `${request.action}Result`)[0] ?? {}) : root;
}

export function success(request: Request, result: Doc): Reply {
  if (request.protocol === 'json') return json(200, result);
  const wrapped = { [`${request.action}Result`]: result, ResponseMetadata: { RequestId: REQUEST_ID } };
  return xml(200, { [`${request.action}Response`]: request.protocol === 'query' ? wrapped : result });
}

/** Passes a failure through; lets `edit` change a success in place. */
export function edited(request: Request, reply: Reply, edit: (result: Doc) => void): Reply {
  if (!succeeded(reply)) return reply;
  const result = resultOf(request, reply);
  edit(result);
  return success(request, result);
}

export function failure(request: Request, { status, code, message }: AwsError): Reply {
  if (request.protocol === 'json') return json(status, { __type: code, message });
  const fields = { Code: code, Message: message };
  if (request.service === 's3') return xml(status, { Error: { ...fields, RequestId: REQUEST_ID } });
  if (request.protocol === 'ec2')
    return xml(status, { Response: { Errors: { Error: fields }, RequestID: REQUEST_ID } });
  const Type = status < 500 ? 'Sender' : 'Receiver';
  return xml(status, { ErrorResponse: { Error: { Type, ...fields }, RequestId: REQUEST_ID } });
}

export const error = (code: string, message: string, status = 400): AwsError => ({ status, code, message });

const xml = (status: number, doc: Doc): Reply => ({
  status,
  headers: { 'x-amzn-requestid': REQUEST_ID, 'content-type': 'text/xml' },
  body: buildXml(doc),
});
const json = (status: number, doc: Doc): Reply => ({
  status,
  headers: { 'x-amzn-requestid': REQUEST_ID, 'content-type': 'application/x-amz-json-1.1' },
  body: JSON.stringify(doc),
});
