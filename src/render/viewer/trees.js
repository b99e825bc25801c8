// The trees of boxes that the views draw. A box merges some of the profile's nodes, and its
// children are made only when they are asked for: a whole inverted tree can be thirty times the
// size of the profile.
import { AFTER, BEFORE } from "./profile.js";
/** @typedef {import("./profile.js").Weights} Weights */
/** @typedef {import("./totals.js").Totals} Totals */
/** @typedef {import("./matches.js").Matches} Matches */

export class Box {
  /**
   * @param {Box | null} parent
   * @param {number} name
   * @param {number[]} weights by column
   * @param {number} from
   * @param {number} to
   */
  constructor(parent, name, weights, from, to) {
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.name = name;
    /** Tells it from its siblings. */
    this.key = name;
    this.weights = weights;
    /** The part of the weights that the embedded tree accounts for. */
    this.known = weights;
    /** Otherwise its weights are lower bounds, as some of its stacks may have been pruned. */
    this.isExact = true;
    /** The range of its tree's items that it merges. */
    this.from = from;
    this.to = to;
    /** One of the nodes that it merges. */
    this.node = 0;
    /** The profile's path that has its exact weights, or -1. */
    this.path = -1;
    /** In a flame chart, the weight between the root's left edge and its own. */
    this.start = 0;
    /** @type {Box[] | null} */
    this.children = null;
  }

  /**
   * Whether `inner` is this box or lies beyond it.
   * @param {Box} inner
   */
  holds(inner) {
    while (inner.parent && inner.depth > this.depth) inner = inner.parent;
    return inner === this;
  }

  /** The boxes from the root to this one. */
  lineage() {
    const boxes = [];
    for (let box = /** @type {Box | null} */ (this); box; box = box.parent) boxes.push(box);
    return boxes.reverse();
  }
}

/** A tree's items are what its boxes merge. Each stands for an index into a table of weights. */
export class Tree {
  /**
   * @param {Totals} totals
   * @param {Weights[]} table
   * @param {Int32Array} items
   * @param {number} count how many of the items the root merges
   * @param {boolean} goesToCallers
   */
  constructor(totals, table, items, count, goesToCallers) {
    this.totals = totals;
    this.profile = totals.profile;
    this.table = table;
    this.items = items;
    this.goesToCallers = goesToCallers;
    this.isChart = false;
    this.root = this.newBox(null, 0, 0, count);
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  sum(from, to) {
    const { items } = this;
    const sums = this.profile.newSums();
    const { columns } = this.profile;
    for (let index = 0; index < columns.length; index++) {
      const column = columns[index];
      const weights = this.table[column];
      let sum = sums[column];
      for (let i = from; i < to; i++) sum += weights[items[i]];
      sums[column] = sum;
    }
    return sums;
  }

  /**
   * @param {Box | null} parent
   * @param {number} node
   * @param {number} from
   * @param {number} to
   */
  newBox(parent, node, from, to) {
    const isAll = parent !== null && parent.from === from && parent.to === to;
    const box = new Box(
      parent,
      this.profile.name[node],
      isAll ? parent.known : this.sum(from, to),
      from,
      to,
    );
    box.node = node;
    return box;
  }

  /**
   * In an inverted graph only a stack's first function has self weight, and there it is the total.
   * @param {Box} box
   */
  invertedSelfOf(box) {
    let { parent } = box;
    while (parent && this.profile.isPastEnd(parent)) parent = parent.parent;
    return parent === this.root ? box : null;
  }

  /**
   * Whether the embedded tree has every stack of a box.
   * @param {Box} box
   */
  knowsAll(box) {
    return box.isExact && box.known.every((weight, column) => weight === box.weights[column]);
  }
}

/** The trees whose siblings have different names, and are in the order of those. */
class MergedTree extends Tree {
  /** @param {ConstructorParameters<typeof Tree>} settings */
  constructor(...settings) {
    super(...settings);
    /** Room for sorting. The counts are by name, and are zero between uses. */
    this.counts = new Int32Array(this.profile.names.length);
    this.names = new Int32Array(this.profile.names.length);
    this.spareItems = new Int32Array(this.items.length);
    this.spareFrames = new Int32Array(this.items.length);
  }

  /**
   * Sorts a range of items by the names of their frames, and makes a box for each name. What was
   * pruned gets none.
   * @param {Box} parent
   * @param {number} from
   * @param {number} to
   * @param {Int32Array} frames the node of each item's frame, which is sorted with the items
   */
  group(parent, from, to, frames) {
    const { name, omitted } = this.profile;
    let sorted = from + 1;
    while (sorted < to && name[frames[sorted - 1]] <= name[frames[sorted]]) sorted++;
    if (sorted < to) this.sortByName(from, to, frames);
    const boxes = [];
    for (let start = from, end = from; start < to; start = end) {
      const next = name[frames[start]];
      while (end < to && name[frames[end]] === next) end++;
      if (next !== omitted) boxes.push(this.newBox(parent, frames[start], start, end));
    }
    return boxes;
  }

  /**
   * A counting sort.
   * @param {number} from
   * @param {number} to
   * @param {Int32Array} frames
   */
  sortByName(from, to, frames) {
    const { counts, items, names, spareItems, spareFrames } = this;
    const { name } = this.profile;
    let nameCount = 0;
    for (let i = from; i < to; i++) {
      spareItems[i] = items[i];
      spareFrames[i] = frames[i];
      if (counts[name[frames[i]]]++ === 0) names[nameCount++] = name[frames[i]];
    }
    names.subarray(0, nameCount).sort();
    for (let i = 0, start = from; i < nameCount; i++) {
      start += counts[names[i]];
      counts[names[i]] = start - counts[names[i]];
    }
    for (let i = from; i < to; i++) {
      const place = counts[name[spareFrames[i]]]++;
      items[place] = spareItems[i];
      frames[place] = spareFrames[i];
    }
    for (let i = 0; i < nameCount; i++) counts[names[i]] = 0;
  }

  /**
   * Gives the children of a box the exact weights of their paths, and adds those that were pruned.
   * @param {Box} box
   * @param {Box[]} found
   */
  withPaths(box, found) {
    const { profile } = this;
    const children = [];
    let next = 0;
    for (let path = profile.firstPathAfter(box.path); path < profile.pathEnd[box.path]; path++) {
      const name = profile.pathName[path];
      while (found[next]?.name < name) children.push(found[next++]);
      const child =
        found[next]?.name === name ? found[next++] : new Box(box, name, profile.newSums(), 0, 0);
      child.path = path;
      child.weights = profile.rowOf(profile.pathWeights, path);
      children.push(child);
    }
    return children.concat(found.slice(next));
  }

  /**
   * In a pruned profile, finds which children are exact, and adds one for the weight whose next
   * frame is not known.
   * @param {Box} box
   * @param {Box[]} found
   * @param {(rest: number, column: number) => number} ending how much of a column ends in the box
   * @param {boolean} areWhole whether the children that were found are known to lack nothing
   */
  withOmitted(box, found, ending, areWhole) {
    const { profile } = this;
    // Most boxes pass all their weight on to one child.
    if (found.length === 1 && found[0].known === box.weights) {
      found[0].isExact = box.isExact;
      return found;
    }
    const children = box.path < 0 ? found : this.withPaths(box, found);
    const rest = box.weights.slice();
    for (const column of profile.columns) {
      for (const child of children) rest[column] -= child.weights[column];
      rest[column] -= ending(rest[column], column);
    }
    const hasRest = rest[AFTER] > 0 || rest[BEFORE] > 0;
    const areExact = box.isExact && (areWhole || !hasRest);
    for (const child of children) child.isExact = areExact || child.path >= 0;
    if (hasRest) {
      const omitted = new Box(box, profile.omitted, rest, 0, 0);
      omitted.isExact = box.isExact;
      omitted.children = [];
      children.push(omitted);
    }
    return children;
  }
}

/** From some nodes to what they call. The items are nodes. */
export class CalleeTree extends MergedTree {
  /**
   * @param {Totals} totals
   * @param {number[]} nodes none of which calls another
   */
  constructor(totals, nodes) {
    const items = new Int32Array(totals.profile.nodeCount);
    items.set(nodes);
    super(totals, totals.total, items, nodes.length, false);
    this.itemCount = nodes.length;
  }

  /** @param {Box} box */
  childrenOf(box) {
    if (box.children) return box.children;
    const { items, profile } = this;
    const { end } = profile;
    const [after, before = after] = this.table;
    const from = this.itemCount;
    let to = from;
    for (let i = box.from; i < box.to; i++) {
      for (let node = items[i] + 1; node < end[items[i]]; node = end[node]) {
        if (after[node] > 0 || before[node] > 0) items[to++] = node;
      }
    }
    this.itemCount = to;
    const found = this.group(box, from, to, items);
    if (!profile.isPruned) return (box.children = found);
    // A chart is pruned before its equal frames are merged, so a frame that was kept can lack some.
    const areWhole = box.to - box.from === 1 && !profile.isChart && this.knowsAll(box);
    return (box.children = this.withOmitted(box, found, this.ending(box), areWhole));
  }

  /**
   * @param {Box} box
   * @returns {(rest: number, column: number) => number}
   */
  ending(box) {
    const { self, hasPaths } = this.totals;
    const { pathWeights } = this.profile;
    // What a function does not pass on to its callees is known even where its frames were pruned.
    if (hasPaths && !box.parent && box.name > 0) {
      return (rest, column) =>
        box.path < 0 ? rest : box.weights[column] - pathWeights[column][box.path];
    }
    return (rest, column) => {
      let sum = this.profile.zero;
      for (let i = box.from; i < box.to; i++) sum += self[column][this.items[i]];
      return sum < rest ? sum : rest;
    };
  }

  /**
   * The weights of the stacks that end in a box, or have only states and a waker after it.
   * @param {Box} box
   */
  selfOf(box) {
    const { profile, items } = this;
    const weights = profile.newSums();
    const pending = [box];
    for (let next; (next = pending.pop());) {
      const { from, to } = next;
      pending.push(...this.childrenOf(next).filter((child) => profile.isPastEnd(child)));
      for (const side of profile.sides) {
        for (let i = from; i < to; i++) weights[side] += this.totals.self[side][items[i]];
      }
    }
    return { weights, isExact: this.knowsAll(box) };
  }

  /**
   * The weight of the stacks that hold a match in a box or beyond it.
   * @param {Box} box
   * @param {Matches} matches
   * @param {number} column
   */
  matchedWeight(box, matches, column) {
    const matched = matches.inOrBeyond(column);
    let sum = this.profile.zero;
    for (let i = box.from; i < box.to; i++) sum += matched[this.items[i]];
    return sum;
  }
}

/** From some nodes to their callers. The items are those nodes. */
export class CallerTree extends MergedTree {
  /**
   * @param {Totals} totals
   * @param {Weights[]} table by column and node
   * @param {number[]} nodes
   * @param {number} skipped 1 if the root stands for the nodes' own frames, and 0 if the first row does
   */
  constructor(totals, table, nodes, skipped) {
    super(totals, table, Int32Array.from(nodes), nodes.length, true);
    /** By item, the outermost of its frames that has a box. */
    this.frames = this.items.slice();
    this.skipped = skipped;
  }

  /** @param {Box} box */
  childrenOf(box) {
    if (box.children) return box.children;
    const { items, frames, profile } = this;
    const { parent } = profile;
    const steps = box.depth + this.skipped > 0;
    // The stacks that have no further caller go to the end of the range.
    let to = box.to;
    for (let i = to - 1; i >= box.from; i--) {
      if (steps) frames[i] = parent[frames[i]];
      if (frames[i] > 0) continue;
      const item = items[i];
      items[i] = items[--to];
      frames[i] = frames[to];
      items[to] = item;
    }
    const found = this.group(box, box.from, to, frames);
    if (!profile.isPruned) return (box.children = found);
    const ended = this.sum(to, box.to);
    return (box.children = this.withOmitted(box, found, (_, column) => ended[column], false));
  }

  /** @param {Box} box */
  selfOf(box) {
    return this.skipped === 0 ? this.invertedSelfOf(box) : null;
  }

  /**
   * @param {Box} box
   * @param {Matches} matches
   * @param {number} column
   */
  matchedWeight(box, matches, column) {
    const passed = Math.max(box.depth + this.skipped - 1, 0);
    const { depth } = this.profile;
    const { outermost } = matches.depths();
    const weights = this.table[column];
    let sum = this.profile.zero;
    for (let i = box.from; i < box.to; i++) {
      const node = this.items[i];
      if (outermost[node] > 0 && outermost[node] <= depth[node] - passed) sum += weights[node];
    }
    return sum;
  }
}

/** @typedef {CalleeTree | CallerTree | import("./chart.js").ChartTree} AnyTree */
