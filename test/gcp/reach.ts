// Google's firewall, worked out from the rules in the inventory: the lowest priority decides, and a denial wins a tie.
import { contains } from '../../src/base/cidr.ts';

export interface Packet {
  protocol: string;
  port: number;
  /** An instance, or an address outside. */
  from: unknown;
  to: unknown;
  family?: 4 | 6;
}

function addressOf(end, family: 4 | 6): string {
  if (typeof end === 'string') return end;
  const [card] = end.networkInterfaces;
  return family === 4 ? card.networkIP : card.ipv6AccessConfigs[0].externalIpv6;
}

const tagged = (end, tags: string[] = []) => tags.some((tag) => end.tags?.items.includes(tag));

function passes(rules, direction: 'INGRESS' | 'EGRESS', { protocol, port, from, to, family = 4 }: Packet): boolean {
  const subject = direction === 'INGRESS' ? to : from;
  if (typeof subject === 'string') return true;
  const within = (ranges: string[] = [], end) => ranges.some((range) => contains(range, addressOf(end, family)));
  const covers = ({ IPProtocol, ports }) =>
    IPProtocol === 'all' ||
    (IPProtocol === protocol &&
      (ports ?? ['0-65535']).some((range) => port >= +range.split('-')[0] && port <= +range.split('-').at(-1)));
  const [decisive] = rules
    .filter(
      (rule) => rule.direction === direction && !rule.disabled && rule.network === subject.networkInterfaces[0].network,
    )
    .filter(
      (rule) => (!rule.targetTags || tagged(subject, rule.targetTags)) && (rule.allowed ?? rule.denied).some(covers),
    )
    .filter((rule) => !rule.destinationRanges || within(rule.destinationRanges, to))
    .filter((rule) => direction === 'EGRESS' || within(rule.sourceRanges, from) || tagged(from, rule.sourceTags))
    .sort((a, b) => a.priority - b.priority || Number(!a.denied) - Number(!b.denied));
  return decisive ? !decisive.denied : direction === 'EGRESS';
}

export const reaches = (rules, packet: Packet): boolean =>
  passes(rules, 'EGRESS', packet) && passes(rules, 'INGRESS', packet);
