// What every cloud knows of one cluster, and how a resource's tags differ from those that it should have.
import type { ClusterIdentity } from '../../base/identity.ts';
import type { Difference } from '../../engine/resource.ts';
import type { Tags } from '../../engine/store.ts';
import type { ClusterSpec } from '../../spec/schema/index.ts';
import type { Placement, SiteScope } from '../provider.ts';

/** A resource that is provably the cluster's, with its key in the blueprint. */
export interface Claimed<T> {
  key: string;
  item: T;
}

export interface TagChanges {
  set: Tags;
  removed: string[];
}

/** `Details` are the cloud's part of the placement, and `Tagged` is any resource that has tags. */
export abstract class ClusterScope<Details, Tagged> {
  readonly cluster: ClusterIdentity;
  /** These three are absent when the record is lost. */
  readonly spec: ClusterSpec | undefined;
  readonly placement: Placement | undefined;
  readonly details: Details | undefined;
  /** Whatever the spec says now. */
  readonly mayHaveBucket: boolean;
  protected readonly retiredTags: readonly string[];

  constructor(
    { cluster, spec, placement, retiredTags, hadBucket }: SiteScope,
    parseDetails: (stored: unknown) => Details,
  ) {
    this.cluster = cluster;
    this.spec = spec;
    this.placement = placement;
    this.details = placement && parseDetails(placement.details);
    this.mayHaveBucket = !spec || !!hadBucket;
    this.retiredTags = retiredTags;
  }

  protected abstract tagsOn(item: Tagged): Tags;

  /** Other people's tags stay. */
  tagChanges(item: Tagged, wanted: Tags): TagChanges {
    const actual = this.tagsOn(item);
    return {
      set: Object.fromEntries(Object.entries(wanted).filter(([key, value]) => actual[key] !== value)),
      removed: this.retiredTags.filter((key) => Object.hasOwn(actual, key) && !Object.hasOwn(wanted, key)),
    };
  }

  tagDifferences(item: Tagged, wanted: Tags, prefix = 'tags'): Difference[] {
    const actual = this.tagsOn(item);
    const { set, removed } = this.tagChanges(item, wanted);
    return [...Object.keys(set), ...removed].map((key) => ({
      path: `${prefix}.${key}`,
      from: valueIn(actual, key),
      to: valueIn(set, key),
    }));
  }
}

/** A tag may be called `constructor`. */
const valueIn = (tags: Tags, key: string): string | null => (Object.hasOwn(tags, key) ? (tags[key] ?? null) : null);
