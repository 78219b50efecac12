/** A backup in a bucket. */
export interface StoredBackup {
  name: string;
  url: string;
  bytes: number;
  /** To the second. */
  createdAt: string;
  /** The steward takes scheduled ones, and a run the one before an upgrade. */
  reason: 'scheduled' | 'upgrade';
  cluster: { name: string; id: string };
}
