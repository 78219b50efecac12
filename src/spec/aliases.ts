import { type Alias, isAlias, isMap, isNode, isScalar, isSeq, type Node } from 'yaml';
import { MAX_DEPTH, offsetOf, TOO_DEEP } from './syntax.ts';
import type { SourceText } from './text.ts';

/** What aliases may add, in characters, to the text that was written. */
const MAX_EXPANSION = 2 * 1024 * 1024;
/** Makes many small values count too. */
const COST_OF_A_VALUE = 32;

/** A node as it would be with its aliases written out. */
interface Extent {
  node: Node;
  size: number;
  height: number;
}

function childrenOf(node: Node): Node[] {
  if (isMap(node)) return node.items.flatMap(({ key, value }) => [key, value]).filter(isNode);
  return isSeq(node) ? node.items.filter(isNode) : [];
}

/** What each alias stands for. Measures without expanding, so that an explosion is refused in one pass. */
export function resolveAliases(source: SourceText, root: Node): Map<Alias, Node> {
  const targets = new Map<Alias, Node>();
  const anchors = new Map<string, Extent>();
  let expansion = 0;

  function follow(alias: Alias, depth: number): Extent {
    const [offset, target] = [offsetOf(alias), anchors.get(alias.source)];
    if (!target) {
      const suggestion = 'Define the anchor above this line, or put quotes around a value that starts with "*".';
      throw source.errorAt({ offset, message: 'this alias has no anchor', suggestion });
    }
    if (depth + target.height > MAX_DEPTH) throw source.errorAt({ offset, ...TOO_DEEP });
    expansion += target.size;
    if (expansion > MAX_EXPANSION) {
      throw source.errorAt({ offset, message: 'aliases expand to more than 2 MiB', suggestion: 'Use fewer of them.' });
    }
    targets.set(alias, target.node);
    return target;
  }

  function measure(node: Node, depth: number): Extent {
    if (isAlias(node)) return follow(node, depth);
    // Endless until it is measured, which is what an alias inside it would make it.
    const extent = { node, size: COST_OF_A_VALUE + ((isScalar(node) && node.source?.length) || 0), height: Infinity };
    if (node.anchor) anchors.set(node.anchor, extent);
    const children = childrenOf(node).map((child) => measure(child, depth + 1));
    extent.size = children.reduce((sum, child) => sum + child.size, extent.size);
    extent.height = children.reduce((most, child) => Math.max(most, child.height + 1), 0);
    return extent;
  }

  measure(root, 0);
  return targets;
}
