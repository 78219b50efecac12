// Machine types: their sizes, and where they are on offer.
import type { Filter, Image, InstanceTypeInfo } from '@aws-sdk/client-ec2';
import type { MachineSize } from '../../../model/machines.ts';
import type { Aws } from '../api/client.ts';
import { filter } from '../scope.ts';
import { cached } from './cache.ts';

const BASTION_MIN_MEMORY_MIB = 512;
const TYPES_PER_CALL = 100;

const describeTypes = (aws: Aws, ...Filters: Filter[]): Promise<InstanceTypeInfo[]> =>
  aws.ec2.all('DescribeInstanceTypes', { Filters, MaxResults: TYPES_PER_CALL }, 'InstanceTypes');

const gathering = new WeakMap<Aws, { names: string[]; types: Promise<InstanceTypeInfo[]> }>();

/** Types that are asked about at the same moment share a call. */
function describeWithOthers(aws: Aws, name: string): Promise<InstanceTypeInfo[]> {
  const open = gathering.get(aws);
  if (open && open.names.length < TYPES_PER_CALL) {
    open.names.push(name);
    return open.types;
  }
  const names = [name];
  const types = Promise.resolve().then(() => {
    gathering.delete(aws);
    return describeTypes(aws, filter('instance-type', ...names));
  });
  gathering.set(aws, { names, types });
  return types;
}

export async function describeType(aws: Aws, name: string): Promise<InstanceTypeInfo | undefined> {
  const types = await cached(aws, name, () => describeWithOthers(aws, name));
  return types.find(({ InstanceType }) => InstanceType === name);
}

export async function machineSize(aws: Aws, machineType: string): Promise<MachineSize | undefined> {
  const { VCpuInfo, MemoryInfo, GpuInfo } = (await describeType(aws, machineType)) ?? {};
  const [cpus, memoryMib] = [VCpuInfo?.DefaultVCpus, MemoryInfo?.SizeInMiB];
  const gpu = GpuInfo?.Gpus?.find(({ Manufacturer }) => Manufacturer === 'NVIDIA');
  // A type with a fraction of a GPU reports a count of 0, and Kubernetes sees one.
  const gpus = gpu && { gpus: { type: gpu.Name ?? '', count: gpu.Count || 1 } };
  return cpus && memoryMib ? { cpus, memoryMib, ...gpus } : undefined;
}

/** Where each of the types is on offer, as `<type> <zone>`. */
export async function offerings(aws: Aws, types: readonly string[]): Promise<Set<string>> {
  const input = {
    LocationType: 'availability-zone' as const,
    Filters: [filter('instance-type', ...types)],
    MaxResults: 1000,
  };
  const offers = await aws.ec2.all('DescribeInstanceTypeOfferings', input, 'InstanceTypeOfferings');
  return new Set(offers.map(({ InstanceType, Location }) => `${InstanceType} ${Location}`));
}

/** The type with the least memory among those with one core, else two, that the zone offers for this image. */
export async function smallestType(
  aws: Aws,
  zone: string,
  { Architecture = 'x86_64', BootMode }: Image,
): Promise<string | undefined> {
  const memory = ({ MemoryInfo }: InstanceTypeInfo): number => MemoryInfo?.SizeInMiB ?? 0;
  const boots = ({ SupportedBootModes = [] }: InstanceTypeInfo): boolean =>
    !BootMode || BootMode === 'uefi-preferred' || SupportedBootModes.includes(BootMode);
  for (const cores of ['1', '2']) {
    const types = await describeTypes(
      aws,
      filter('vcpu-info.default-vcpus', cores),
      filter('processor-info.supported-architecture', Architecture),
    );
    const names = types
      .filter((type) => type.CurrentGeneration && boots(type) && memory(type) >= BASTION_MIN_MEMORY_MIB)
      .sort((a, b) => memory(a) - memory(b) || ((a.InstanceType ?? '') < (b.InstanceType ?? '') ? -1 : 1))
      .flatMap(({ InstanceType }) => InstanceType ?? []);
    const offered = names.length > 0 ? await offerings(aws, names) : undefined;
    const smallest = names.find((name) => offered?.has(`${name} ${zone}`));
    if (smallest) return smallest;
  }
  return undefined;
}
