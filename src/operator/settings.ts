/** What the administrator decides. */
export interface Settings {
  /** Where the operator itself and its Lease live. */
  namespace: string;
  selector?: string;
  workers: number;
  resyncMs: number;
  /** Calls a second to one cloud account. */
  rate: number;
  leaseDurationMs: number;
  /** Namespaces whose clusters may go without a credentialsRef. */
  allowOwnIdentity: string[];
  /** Namespaces whose clusters may name the operator's files and run its programs. */
  allowLocalFiles: string[];
  allowEndpoint: string[];
}
