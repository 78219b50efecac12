// The work queue: a bounded number of runs at work, one run for each cluster, and turns between namespaces.

export interface Job {
  key: string;
  /** Jobs of one lane never overlap. */
  lane: string;
  /** Tenants take turns, so that a large one cannot starve a small one. */
  tenant: string;
  /** Gives the time until it should run again, if it should. Never rejects. */
  run(worker: Worker): Promise<number | undefined>;
}

export interface Worker {
  /** Taking it again never waits, because a run must be able to renew its lease; new runs wait for it instead. */
  hold(held: boolean): void;
}

export class WorkQueue {
  readonly #limit: number;
  /** By tenant, in the order of their turns; then by key. */
  readonly #due = new Map<string, Map<string, Job>>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #lanes = new Map<string, Promise<void>>();
  readonly #working = new Set<Worker>();
  #closed = false;

  constructor(workers: number) {
    this.#limit = workers;
  }

  get counts(): { queued: number; working: number; waiting: number } {
    const queued = [...this.#due.values()].reduce((sum, jobs) => sum + jobs.size, 0);
    return { queued, working: this.#working.size, waiting: this.#lanes.size - this.#working.size };
  }

  /** A job that is added while it runs will run once more. */
  add(job: Job): void {
    if (this.#closed) return;
    clearTimeout(this.#timers.get(job.key));
    this.#timers.delete(job.key);
    this.#due.set(job.tenant, (this.#due.get(job.tenant) ?? new Map<string, Job>()).set(job.key, job));
    this.#dispatch();
  }

  /** Starts nothing more, and resolves when the runs have ended. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#due.clear();
    for (const timer of this.#timers.values()) clearTimeout(timer);
    await Promise.all(this.#lanes.values());
  }

  #next(): Job | undefined {
    for (const [tenant, jobs] of this.#due) {
      for (const job of jobs.values()) {
        if (this.#lanes.has(job.lane)) continue;
        jobs.delete(job.key);
        this.#due.delete(tenant);
        if (jobs.size > 0) this.#due.set(tenant, jobs);
        return job;
      }
    }
    return undefined;
  }

  #dispatch(): void {
    while (this.#working.size < this.#limit) {
      const job = this.#next();
      if (!job) return;
      this.#start(job);
    }
  }

  #start(job: Job): void {
    let ended = false;
    const worker: Worker = {
      hold: (held) => {
        if (held && !ended) this.#working.add(worker);
        else if (this.#working.delete(worker)) this.#dispatch();
      },
    };
    const finish = (againInMs: number | undefined): void => {
      ended = true;
      this.#lanes.delete(job.lane);
      this.#working.delete(worker);
      if (againInMs !== undefined && !this.#closed && !this.#due.get(job.tenant)?.has(job.key)) {
        this.#timers.set(
          job.key,
          setTimeout(() => this.add(job), againInMs),
        );
      }
      this.#dispatch();
    };
    this.#working.add(worker);
    this.#lanes.set(job.lane, Promise.resolve(worker).then(job.run).then(finish));
  }
}
