// From Alibaba Cloud's error codes to the engine's faults. Message text decides nothing.
import * as z from 'zod';
import { CloudError, type Fault } from '../../../engine/faults.ts';
import type { Action } from './services.ts';

/** The first match counts. */
const FAULTS: readonly [RegExp, Fault][] = [
  [/Throttling/, 'throttled'],
  [
    /^(InvalidAccessKeyId|InvalidSecurityToken|MissingSecurityToken|SignatureDoesNotMatch|IncompleteSignature|InvalidTimeStamp|Forbidden\.AccessKey)/,
    'unauthenticated',
  ],
  [/^Idempotent.*Mismatch/, 'spent-token'],
  [/Quota|^LimitExceed|LimitExceed(ed)?$|NotEnoughBalance|InsufficientBalance|IpNotEnough/, 'quota'],
  [/NoStock|NotOnSale|SoldOut|ResourceNotAvailable|^InvalidResourceType\.NotSupported/, 'capacity'],
  [/NotFound|NotExist|NoExist|^INSTANCE_NOT_EXISTS$|^DomainRecordNotBelongToUser/, 'missing'],
  [/^(Forbidden|Forbbiden|NoPermission|AccessDenied|Unauthorized)/, 'forbidden'],
  [/AlreadyExist|Duplicate|Overlapped|^DomainRecordConflict|^Conflict\.Port|OnlyOne|HasBeenUsed$/, 'exists'],
  // These three also answer a write that has already taken effect, so only a fresh look can tell what to do.
  [/^Incorrect(Eip|Instance|ScalingGroup)Status/, 'in-use'],
  [/^(DependencyViolation|DeleteConflict|ResourceInUse|InstanceInUse|InvalidIpStatus\.HasBeenUsed)/, 'in-use'],
  [
    /^(TaskConflict|OperationConflict|SystemBusy|Conflict\.Lock|ScalingActivityInProgress|Incorrect\w*Status)|LastTokenProcessing|ResourceIsConfiguring/,
    'busy',
  ],
  [/^(ResourceIn(Creating|Configuring)|IdempotenceProcessing|EIP_NOT_IN_GATEWAY)/, 'busy'],
  [/^OperationUnsupported\.Eip(InBinding|NatBWPCheck|NatGWCheck)/, 'busy'],
  // The misspellings are the cloud's.
  [/^OperationFailed\.(IdempotentTokenProcessing|DistibuteLock|NotifyCenCreate)$/, 'busy'],
  [/^(Create|Delete)VSwitch\.IncorrectStatus\.cbnStatus$|^OperationDenied\.OtherSubnetProcessing$/, 'busy'],
  [/^(InvalidStatus\.(RouteEntry|NotAllow|SnatOrDnat)|InvalidBindingStatus|FrequentPurchase\.EIP)$/, 'busy'],
  [/^(VswitchStatusError|IncorretSnatEntryStatus|LastOperationNotFinished|RecordForbidden\.DNSChange)$/, 'busy'],
  [/^(ServiceUnavailable|InternalError|UnknownError|SignatureNonceUsed)/, 'unclear'],
];

export function faultOfCode(code: string): Fault | undefined {
  return FAULTS.find(([pattern]) => pattern.test(code))?.[1];
}

const refusalSchema = z.object({
  statusCode: z.number(),
  data: z.object({ Code: z.string(), Message: z.string().optional(), RequestId: z.string().optional() }),
});
const breakdownSchema = z.object({ code: z.string().optional(), name: z.string() });

export const SIGN_IN =
  'Set ALIBABA_CLOUD_ACCESS_KEY_ID and ALIBABA_CLOUD_ACCESS_KEY_SECRET, or run `aliyun configure`; check the clock too.';

const ENABLE_KMS = 'Disks are encrypted with a key of KMS. Activate KMS in its console, and run the command again.';

export const noCredentials = (): CloudError =>
  new CloudError('unauthenticated', 'No credentials for Alibaba Cloud were found', { hint: SIGN_IN });

/** The text of a network error or of a refused signature quotes the request, secrets included, so neither is shown. */
export function cloudError(action: Action, thrown: unknown): CloudError {
  const refusal = refusalSchema.safeParse(thrown).data;
  if (!refusal) {
    const { code, name = 'no reply' } = breakdownSchema.safeParse(thrown).data ?? {};
    return new CloudError('unclear', `${action} got no usable reply (${code ?? name})`);
  }
  const { Code, Message = '', RequestId } = refusal.data;
  const fault = faultOfCode(Code) ?? (refusal.statusCode >= 500 ? 'unclear' : 'invalid');
  const details = { cloudCode: Code, requestId: RequestId };
  if (fault === 'unauthenticated') return new CloudError(fault, `${action}: ${Code}`, { ...details, hint: SIGN_IN });
  const hint = Code.endsWith('KmsNotEnabled') ? ENABLE_KMS : undefined;
  return new CloudError(fault, `${action}: ${Code}: ${Message}`, { ...details, hint });
}
