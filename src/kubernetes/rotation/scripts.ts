// What a rotation runs on machines, as root.
import { SSH_USER } from '../../model/names.ts';
import { withInputs } from '../node/assets.ts';
import fetchScript from '../node/assets/remote/fetch-document.sh?raw';
import giveKeysScript from '../node/assets/remote/give-keys.sh?raw';
import listPodTokens from '../node/assets/remote/list-pod-tokens.sh?raw';
import setLoginsScript from '../node/assets/remote/set-logins.sh?raw';
import { STATE_DIR } from '../node/paths.ts';

export const giveKeys = (files: Record<string, string>, signingCa: string): string =>
  withInputs(giveKeysScript, { FILES: Object.entries(files).flat(), SIGNING_CA: signingCa });

export const NOTHING_DUE = `rm -rf ${STATE_DIR}/due`;

export const setLogins = (accepted: readonly string[], retired: readonly string[]): string =>
  withInputs(setLoginsScript, { ACCOUNT: SSH_USER, ACCEPTED: accepted, RETIRED: retired });

export const LIST_POD_TOKENS: string = listPodTokens;

export const fetchDocument = (url: string): string => withInputs(fetchScript, { URL: url });

/** The controller manager's and the scheduler's. */
export const CONTROLLERS_HEALTH =
  "curl -fsSk --noproxy '*' --max-time 5 https://127.0.0.1:{10257,10259}/healthz 2>&1 || true";

export const SECONDS_NOW = 'date +%s';
