// The stacks and boxes that hold the names that a search matched.
import { sizeOf } from "./views.js";
/** @typedef {import("./profile.js").Weights} Weights */
/** @typedef {import("./views.js").Frame} Frame */

export class Matches {
  /**
   * @param {import("./totals.js").Totals} totals
   * @param {Uint8Array} isMatch by name
   */
  constructor(totals, isMatch) {
    this.totals = totals;
    this.isMatch = isMatch;
    /** @type {number[]} the names that have weight */
    this.names = [];
    const [after, before = after] = totals.functionTotal;
    for (let name = 0; name < isMatch.length; name++) {
      const hasWeight = after[name] > 0 || before[name] > 0 || totals.profile.isInWaker[name];
      if (isMatch[name] && hasWeight) this.names.push(name);
    }
    /** @type {Weights[]} */
    this.weightsByColumn = [];
    /** @type {{outermost: Int32Array, innermost: Int32Array} | null} */
    this.knownDepths = null;
  }

  /**
   * By node, the weight of its stacks that hold a match in it or in what it calls.
   * @param {number} column
   */
  inOrBeyond(column) {
    if (this.weightsByColumn[column]) return this.weightsByColumn[column];
    const { isMatch } = this;
    const { profile } = this.totals;
    const { name, parent } = profile;
    const total = this.totals.total[column];
    const matched = profile.newWeights(profile.nodeCount);
    for (let node = profile.nodeCount - 1; node > 0; node--) {
      if (isMatch[name[node]]) matched[node] = total[node];
      matched[parent[node]] += matched[node];
    }
    return (this.weightsByColumn[column] = matched);
  }

  /** By node, the depths of the first and last matches on its stack; 0 if it has none. */
  depths() {
    if (this.knownDepths) return this.knownDepths;
    const { name, parent, depth, nodeCount } = this.totals.profile;
    const outermost = new Int32Array(nodeCount);
    const innermost = new Int32Array(nodeCount);
    for (let node = 1; node < nodeCount; node++) {
      innermost[node] = this.isMatch[name[node]] ? depth[node] : innermost[parent[node]];
      outermost[node] = outermost[parent[node]] || innermost[node];
    }
    return (this.knownDepths = { outermost, innermost });
  }

  /** Whether the embedded tree has every stack that holds a match. */
  get areAllInTree() {
    return !this.totals.lacksTotal.some((lacks, name) => lacks && this.isMatch[name]);
  }

  /**
   * The weight of the stacks that hold a match, each counted once. Where matches were pruned, it is
   * no less than the total of any one or the self of them all, and no more than their totals.
   * @param {number} side
   */
  weightOf(side) {
    const { totals, names } = this;
    let weight = this.inOrBeyond(side)[0];
    let allSelf = totals.profile.zero;
    let allTotals = totals.profile.zero;
    for (const name of names) {
      const total = totals.functionTotal[side][name];
      if (total > weight) weight = total;
      allSelf += totals.functionSelf[side][name];
      allTotals += total;
    }
    if (allSelf > weight) weight = allSelf;
    const isExact = this.areAllInTree || (totals.hasPaths && weight === allTotals);
    return { weight, isExact: isExact || weight === totals.sums[side] };
  }

  /**
   * Whether a frame is a match. The root of a whole graph never is.
   * @param {Frame} frame
   */
  has({ box }) {
    return this.isMatch[box.name] > 0;
  }

  /**
   * The weight of a frame's stacks that hold a match in it or beyond it.
   * @param {Frame} frame
   */
  weightIn(frame) {
    const { part, box } = frame;
    return this.has(frame)
      ? box.weights[part.column]
      : part.tree.matchedWeight(box, this, part.column);
  }

  /**
   * The widest matches in or beyond some frames. Thinner boxes are looked at only while too few
   * have been found, since making them all can take seconds.
   * @param {Frame[]} tops
   * @param {number} limit
   * @param {Frame | null} [skipped] a frame not to look into
   */
  widest(tops, limit, skipped) {
    /** @type {Frame[]} */
    const found = [];
    let waiting = tops;
    for (
      let least = Math.max(...tops.map(sizeOf));
      waiting.length > 0 && found.length <= limit;
      least /= 4
    ) {
      const pending = waiting.slice();
      waiting = [];
      for (let frame; (frame = pending.pop());) {
        const { part, box } = frame;
        const weight = box === skipped?.box && part === skipped.part ? 0 : this.weightIn(frame);
        if (weight > 0 && weight < least) waiting.push(frame);
        if (!(weight >= least)) continue;
        // A function's callers and its callees share their root.
        if (this.has(frame) && (box.parent || part.direction > 0)) found.push(frame);
        for (const child of part.tree.childrenOf(box).slice().reverse())
          pending.push({ part, box: child });
      }
    }
    found.sort((a, b) => sizeOf(b) - sizeOf(a));
    return { frames: found.slice(0, limit), areAll: found.length <= limit };
  }
}
