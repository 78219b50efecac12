// The flags of commands that work on a living cluster's machines.
import type { Command, Option } from 'commander';
import type { MaintenanceOptions } from '../cluster/types.ts';
import { addWaitFlags, viaOption, type WriteFlags } from './options.ts';
import { addTargetFlags, type TargetFlags } from './target.ts';

export interface MaintenanceFlags extends TargetFlags, WriteFlags, Pick<MaintenanceOptions, 'via'> {}

export const addMaintenanceFlags = (command: Command, via: Option = viaOption()): Command =>
  addWaitFlags(addTargetFlags(command)).addOption(via);

export function maintenanceOptions({ via, timeout, lockTimeout }: MaintenanceFlags): MaintenanceOptions {
  return { via, timeoutMs: timeout, lockTimeoutMs: lockTimeout };
}
