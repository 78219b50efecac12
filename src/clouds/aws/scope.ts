// One cluster on AWS: its names, its tags, and the rule for what is its own.
import type { Filter, ResourceType, TagSpecification } from '@aws-sdk/client-ec2';
import { type ClusterIdentity, controllerName, OWNER_TAGS, ownerTags } from '../../base/identity.ts';
import type { Look } from '../../engine/resource.ts';
import type { Tags } from '../../engine/store.ts';
import { type Claimed, ClusterScope, type TagChanges } from '../kit/scope.ts';
import type { SiteScope } from '../provider.ts';
import type { Aws } from './api/client.ts';
import { type Details, detailsSchema } from './placement/details.ts';

export interface Tagged {
  Tags?: { Key?: string; Value?: string }[];
}

export const tagsOf = (item: Tagged): Tags =>
  Object.fromEntries((item.Tags ?? []).map(({ Key, Value }) => [Key, Value ?? '']));

export const tagList = (tags: Tags): { Key: string; Value: string }[] =>
  Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));

export const tagSpec = (ResourceType: ResourceType, tags: Tags): TagSpecification[] => [
  { ResourceType, Tags: tagList(tags) },
];

export const filter = (Name: string, ...Values: string[]): Filter => ({ Name, Values });

/** For names that hold 128 characters, and are therefore never shortened. The prefix keeps clear of `sg-`. */
export const nameOf = ({ name, id }: ClusterIdentity, key: string): string => `keelson-${name}-${key}-${id}`;

export function keyInName(cluster: ClusterIdentity, name: string | undefined): string | undefined {
  const [prefix, suffix] = [`keelson-${cluster.name}-`, `-${cluster.id}`];
  return name?.startsWith(prefix) && name.endsWith(suffix) ? name.slice(prefix.length, -suffix.length) : undefined;
}

export class Scope extends ClusterScope<Details, Tagged> {
  readonly aws: Aws;
  /** The tag by which Kubernetes' controllers know what they may use, and which they put on what they make. */
  readonly kubernetesTag: string;
  readonly idFilter: Filter;
  /** Our VPCs as last seen. It is a guess, which saves a listing of their contents the wait for them. */
  lastVpcIds: readonly string[] = [];

  constructor(aws: Aws, site: SiteScope) {
    super(site, detailsSchema.parse);
    this.aws = aws;
    this.kubernetesTag = `kubernetes.io/cluster/${controllerName(site.cluster)}`;
    this.idFilter = filter(`tag:${OWNER_TAGS.id}`, site.cluster.id);
  }

  name(key: string): string {
    return nameOf(this.cluster, key);
  }

  keyInName(name: string | undefined): string | undefined {
    return keyInName(this.cluster, name);
  }

  tags(key: string, extra: Tags = {}): Tags {
    return { ...this.specTags(key), Name: this.name(key), ...extra, ...ownerTags(this.cluster, key) };
  }

  owns(item: Tagged): boolean {
    return tagsOf(item)[OWNER_TAGS.id] === this.cluster.id;
  }

  /** Made for this cluster by one of its controllers. */
  isKubernetesMade(item: Tagged): boolean {
    const tags = tagsOf(item);
    const owned =
      tags[this.kubernetesTag] === 'owned' || tags['elbv2.k8s.aws/cluster'] === controllerName(this.cluster);
    return owned && tags[OWNER_TAGS.id] === undefined;
  }

  /**
   * Picks what is ours from any listing, whatever filter was sent: what carries our id, and what has lost its tags
   * but gets a key from `proof`. A proof must rest on something that a look-alike cannot have; a Name tag is not enough.
   */
  claim<T extends Tagged>(
    look: Look,
    items: readonly T[],
    proof: (item: T) => string | undefined = () => undefined,
  ): Claimed<T>[] {
    const tagged = items
      .filter((item) => this.owns(item))
      .flatMap((item) => {
        const tags = tagsOf(item);
        // With no key it cannot be told from a surplus one, so only `destroy` may touch it.
        const key =
          tags[OWNER_TAGS.key] ?? proof(item) ?? this.keyInName(tags.Name) ?? (look.sweeping ? 'unknown' : undefined);
        return key === undefined ? [] : [{ key, item }];
      });
    const taken = new Set(tagged.map(({ key }) => key));
    const proven = items.flatMap((item) => {
      const key = tagsOf(item)[OWNER_TAGS.id] === undefined ? proof(item) : undefined;
      return key === undefined || (taken.has(key) && !look.sweeping) ? [] : [{ key, item }];
    });
    return [...tagged, ...proven];
  }

  protected tagsOn(item: Tagged): Tags {
    return tagsOf(item);
  }

  /** Removals go first, so that the sign of unfinished work is the last thing to change. */
  async writeEc2Tags(ids: readonly string[], { set, removed }: TagChanges): Promise<void> {
    const Resources = [...ids];
    if (removed.length > 0) await this.aws.ec2.call('DeleteTags', { Resources, Tags: removed.map((Key) => ({ Key })) });
    if (Object.keys(set).length > 0) await this.aws.ec2.call('CreateTags', { Resources, Tags: tagList(set) });
  }

  retagEc2(id: string, item: Tagged, wanted: Tags): Promise<void> {
    return this.writeEc2Tags([id], this.tagChanges(item, wanted));
  }
}

export const EC2_TAGGING: readonly string[] = ['ec2:CreateTags', 'ec2:DeleteTags'];
