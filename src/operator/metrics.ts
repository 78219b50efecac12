import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';

/** Read at each scrape, by label value. */
export interface Gauges {
  leader(): boolean;
  runs(): Record<string, number>;
  clusters(): Record<string, number>;
}

export class Metrics {
  readonly registry = new Registry();
  readonly runs = this.#counter('runs_total', 'Finished runs, by "ok" or error code.', ['kind', 'result']);
  readonly cloudCalls = this.#counter('cloud_calls_total', 'Calls to clouds.', ['cloud', 'write', 'failed']);
  readonly apiCalls = this.#counter('api_calls_total', 'Calls to the API server.', ['method', 'lease']);
  readonly runSeconds = new Histogram({
    name: 'keelson_run_duration_seconds',
    help: 'How long runs took, waiting included.',
    labelNames: ['kind'],
    buckets: [0.1, 0.5, 2, 10, 60, 300, 900, 3600],
    registers: [this.registry],
  });

  constructor(gauges: Gauges) {
    collectDefaultMetrics({ register: this.registry });
    const registers = [this.registry];
    const gauge = (name: string, help: string, collect: (self: Gauge) => void, labelNames: string[] = []): Gauge =>
      new Gauge({
        name: `keelson_${name}`,
        help,
        labelNames,
        registers,
        collect(): void {
          collect(this);
        },
      });
    const byLabel = (read: () => Record<string, number>) => (self: Gauge) => {
      for (const [label, value] of Object.entries(read())) self.labels(label).set(value);
    };
    gauge('leader', 'Whether this replica leads.', (self) => self.set(Number(gauges.leader())));
    gauge('runs', 'Runs that are queued, working, or waiting with no worker.', byLabel(gauges.runs), ['state']);
    gauge('clusters', 'Clusters that are ready, failing or pending.', byLabel(gauges.clusters), ['state']);
  }

  #counter(name: string, help: string, labelNames: string[]): Counter {
    return new Counter({ name: `keelson_${name}`, help, labelNames, registers: [this.registry] });
  }
}
