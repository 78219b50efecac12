// etcd-manager's schedule and retention.
import { durationMs } from '../../../base/duration.ts';
import type { Block } from '../draft.ts';
import { assumed, type Derived, Field } from '../field.ts';

const HOUR_MS = 3_600_000;

/** etcd-manager also takes years. */
function inUnits(field: Field, unitMs: number): Derived | undefined {
  return field.map((text) => {
    const ms = durationMs(text.replace(/^(\d+)y$/, (_, years: string) => `${Number(years) * 365}d`));
    return Number.isNaN(ms) ? undefined : Math.ceil(ms / unitMs);
  });
}

export function backupsOf(spec: Field): Block<'backups'> {
  const clusters = spec.at('etcdClusters').items();
  const main = clusters.find((etcd) => etcd.at('name').is('main')) ?? Field.NONE;
  const manager = main.at('manager');
  const variable = (period: string): Field =>
    manager
      .at('env')
      .items()
      .find((each) => each.at('name').is(`ETCD_MANAGER_${period}_BACKUPS_RETENTION`)) ?? Field.NONE;
  const retention = (period: string, unitMs: number): Derived | undefined => {
    const count = inUnits(variable(period).at('value'), unitMs);
    if (count) variable(period).at('name').use();
    return count;
  };
  main.at('backups.backupStore').leave('Keelson makes a bucket; to use this one, name it in backups.bucket');
  const [interval, days] = [manager.at('backupInterval'), manager.at('backupRetentionDays')];
  return {
    every: interval.present ? interval : assumed('15m', "kOps's default"),
    keep: {
      hourly: retention('HOURLY', HOUR_MS) ?? assumed(168, "kOps's default"),
      daily: retention('DAILY', 24 * HOUR_MS) ?? (days.present ? days : assumed(90, "kOps's default")),
    },
  };
}
