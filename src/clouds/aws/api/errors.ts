// AWS's error codes, as the engine's faults.
import { KeelsonError, messageOf } from '../../../base/errors.ts';
import { CloudError, type Fault } from '../../../engine/faults.ts';

/** The first match wins. */
const BY_CODE: readonly [RegExp, Fault][] = [
  [/Throttl|^RequestLimitExceeded|^PriorRequestNotComplete|^TooManyRequests|^SlowDown/, 'throttled'],
  [/^(ResourceContention|ScalingActivityInProgress|ConcurrentModification|ConcurrentTagAccess|TooManyUpdates)/, 'busy'],
  [/^(IncorrectState|IncorrectInstanceState|InvalidState|EntityTemporarilyUnmodifiable)/, 'busy'],
  [
    /^(AuthFailure|InvalidClientTokenId|UnrecognizedClient|ExpiredToken|RequestExpired|MissingAuthenticationToken)/,
    'unauthenticated',
  ],
  [/Signature|^CredentialsProviderError|^TokenProviderError/, 'unauthenticated'],
  [
    /^(AccessDenied|UnauthorizedOperation|OptInRequired|Blocked|PendingVerification|OperationNotPermitted)/,
    'forbidden',
  ],
  [/^Insufficient|^UnfulfillableCapacity|^Unsupported$/, 'capacity'],
  [/LimitExceeded|^TooMany|^MaxSpotInstanceCountExceeded/, 'quota'],
  [/^(DependencyViolation|ResourceInUse|DeleteConflict|VolumeInUse)|\.InUse$/, 'in-use'],
  [/^IdempotentParameterMismatch|^IdempotentInstanceTerminated/, 'spent-token'],
  [/^InvalidAMIID|^InvalidKeyPair/, 'invalid'],
  [
    /NotFound|^NoSuch|^Gateway\.NotAttached|^InvalidResourceId|^Invalid(Target|Subnet|SecurityGroup)(Exception)?$/,
    'missing',
  ],
  [/AlreadyExists|AlreadyAssociated|Duplicate|^InvalidSubnet\.Conflict/, 'exists'],
];

/** Where AWS sends one code for everything, only the text tells a passing state from a bad request. */
const BY_TEXT: readonly [code: RegExp, text: RegExp, Fault][] = [
  [/^(ValidationError|InvalidParameterValue)/, /Invalid IAM Instance Profile|has no associated IAM Roles/i, 'missing'],
  [
    /^ValidationError/,
    /not found|does not exist|subnet.* is not valid|valid fully-formed launch template.*(exist|found)/i,
    'missing',
  ],
  [/^InvalidChangeBatch/, /already exists|values provided do not match/, 'exists'],
  [/^InvalidChangeBatch/, /not found/, 'exists'],
  [/^InvalidParameterValue/, /is currently in use/, 'in-use'],
];

/** Codes that mean something else in answer to one action. */
const BY_ACTION: Record<string, Record<string, Fault>> = {
  // An address whose holder is not fully gone.
  ReleaseAddress: { AuthFailure: 'in-use' },
  // A profile takes one role, so the picture that said it had none is old.
  AddRoleToInstanceProfile: { LimitExceeded: 'exists', LimitExceededException: 'exists' },
};

interface SdkError {
  name?: string;
  Code?: string;
  $metadata?: { httpStatusCode?: number; requestId?: string; clockSkewCorrected?: boolean };
}

export function faultOfCode(code: string): Fault | undefined {
  return BY_CODE.find(([pattern]) => pattern.test(code))?.[1];
}

function classify(action: string, code: string, text: string, metadata: SdkError['$metadata']): Fault {
  if (metadata?.clockSkewCorrected) return 'busy';
  const status = metadata?.httpStatusCode ?? 0;
  const known =
    BY_ACTION[action]?.[code] ??
    BY_TEXT.find(([codes, texts]) => codes.test(code) && texts.test(text))?.[2] ??
    faultOfCode(code);
  if (known) return known;
  if (status === 429) return 'throttled';
  if (status === 401) return 'unauthenticated';
  if (status === 403) return 'forbidden';
  // Anything but a clear refusal: no reply, a server error, or a reply that could not be read.
  return status >= 400 && status < 500 && status !== 408 ? 'invalid' : 'unclear';
}

export const SIGN_IN = 'Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or run `aws sso login`.';

const UNPROTECT = 'Somebody has protected it from deletion. Turn that off, then run the command again.';

const BOUNDARY =
  'If the account demands a permissions boundary on new roles, name it in spec.cloud.aws.permissionsBoundary. Otherwise grant iam:CreateRole; `keelson policy` prints all that a spec needs. Then run the command again.';

function hintFor(permission: string, fault: Fault, text: string): string | undefined {
  if (fault === 'unauthenticated') return SIGN_IN;
  if (text.startsWith('MultiFactorAuthentication failed')) return 'Wait for the next code, and run the command again.';
  if (fault === 'forbidden' && permission === 'iam:CreateRole') return BOUNDARY;
  return /deletion protection|disableApiTermination/i.test(text) ? UNPROTECT : undefined;
}

/** `permission` is the call in IAM's words, such as `ec2:CreateVpc`. */
export function awsError(permission: string, thrown: unknown): KeelsonError {
  if (thrown instanceof KeelsonError) return thrown;
  const { name = 'Error', Code: code = name, $metadata } = (thrown ?? {}) as SdkError;
  const text = (messageOf(thrown).split('\n')[0] || ((thrown as { code?: string }).code ?? ''))
    .replace(/ ?Encoded authorization failure message: \S+/, '')
    .slice(0, 600);
  const fault = classify(permission.slice(permission.indexOf(':') + 1), code, text, $metadata);
  return new CloudError(fault, `${permission} failed: ${/^(Aggregate)?Error$/.test(code) ? '' : `${code}: `}${text}`, {
    cloudCode: code,
    requestId: $metadata?.requestId,
    hint: hintFor(permission, fault, text),
  });
}
