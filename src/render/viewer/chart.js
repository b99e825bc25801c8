// The boxes of a flame chart, in time order.
import { AFTER } from "./profile.js";
import { Tree } from "./trees.js";
/** @typedef {import("./trees.js").Box} Box */
/** @typedef {import("./totals.js").Totals} Totals */
/** @typedef {import("./matches.js").Matches} Matches */

/**
 * The number of boxes that two stacks share if they are neighbours in a flame chart.
 * @param {import("./profile.js").Profile} profile
 * @param {number} a the node at which one ends
 * @param {number} b
 * @param {boolean} isInverted
 */
function sharedDepth({ name, parent, depth, end }, a, b, isInverted) {
  if (!isInverted) {
    while (b < a || b >= end[a]) a = parent[a];
    return depth[a];
  }
  let count = 0;
  for (; a > 0 && b > 0 && name[a] === name[b]; a = parent[a], b = parent[b]) count++;
  return count;
}

/**
 * By stack of a differential flame chart, whether the box in which it ends has no weight after.
 * @param {import("./profile.js").Profile} profile
 * @param {boolean} isInverted
 */
function findVanished(profile, isInverted) {
  const { stackEnd, stackWeights, depth } = profile;
  const hasVanished = new Uint8Array(stackEnd.length).fill(1);
  for (const step of [1, -1]) {
    // The depth to which a stack shares its boxes with the last one that has weight after.
    let shared = -1;
    for (let i = step > 0 ? 0 : stackEnd.length - 1; i >= 0 && i < stackEnd.length; i += step) {
      if (stackWeights[AFTER][i] > 0) shared = depth[stackEnd[i]];
      else if (shared > 0)
        shared = Math.min(
          shared,
          sharedDepth(profile, stackEnd[i], stackEnd[i - step], isInverted),
        );
      if (shared === depth[stackEnd[i]]) hasVanished[i] = 0;
    }
  }
  return hasVanished;
}

/** A frame merges only with its neighbours in time. The items are the stacks. */
export class ChartTree extends Tree {
  /**
   * @param {Totals} totals
   * @param {boolean} isInverted
   */
  constructor(totals, isInverted) {
    const { stackEnd, stackWeights, isDifferential } = totals.profile;
    const nodeOf = (/** @type {number} */ stack) => stackEnd[stack];
    const vanished = isDifferential ? findVanished(totals.profile, isInverted) : [];
    const table = totals.shape.withParts(stackWeights, nodeOf, (stack) => vanished[stack] > 0);
    super(
      totals,
      table,
      stackEnd.map((_, stack) => stack),
      stackEnd.length,
      isInverted,
    );
    this.isChart = true;
    /** By stack, the last of its frames that has a box. */
    this.frames = isInverted ? stackEnd.slice() : new Int32Array(stackEnd.length);
  }

  /**
   * Moves the stacks of a box to their next frames, or to 0 if they have none.
   * @param {Box} box
   */
  step(box) {
    const { frames } = this;
    const { parent, end, stackEnd } = this.profile;
    if (this.goesToCallers) {
      for (let i = box.from; box.parent && i < box.to; i++) frames[i] = parent[frames[i]];
      return;
    }
    for (let i = box.from, callee = box.node + 1; i < box.to; i++) {
      const leaf = stackEnd[i];
      if (leaf !== box.node && (leaf < callee || leaf >= end[callee])) {
        for (callee = leaf; parent[callee] !== box.node;) callee = parent[callee];
      }
      frames[i] = leaf === box.node ? 0 : callee;
    }
  }

  /** @param {Box} box */
  childrenOf(box) {
    if (box.children) return box.children;
    this.step(box);
    const { frames } = this;
    const nameAt = (/** @type {number} */ i) => (frames[i] > 0 ? this.profile.name[frames[i]] : -1);
    // Going to callees, pruned frames of one name can be two nodes.
    const keyAt = this.goesToCallers ? nameAt : (/** @type {number} */ i) => frames[i];
    // Going to callers, a neighbour that was pruned may have been a part of the same box.
    const mayContinueAt = (/** @type {number} */ i) =>
      i < box.from || i >= box.to ? !box.isExact : nameAt(i) === this.profile.omitted;
    box.children = [];
    for (let from = box.from, to = from, start = box.start; from < box.to; from = to) {
      while (to < box.to && keyAt(to) === keyAt(from)) to++;
      const child = this.newBox(box, frames[from], from, to);
      child.key = from;
      child.start = start;
      child.isExact = !this.goesToCallers || !(mayContinueAt(from - 1) || mayContinueAt(to));
      start += Number(child.weights[AFTER]);
      if (frames[from] > 0) box.children.push(child);
    }
    return box.children;
  }

  /** @param {Box} box */
  selfOf(box) {
    if (this.goesToCallers) return this.invertedSelfOf(box);
    const { profile } = this;
    const weights = profile.newSums();
    for (let i = box.from; i < box.to; i++) {
      let node = profile.stackEnd[i];
      while (node !== box.node && profile.isPastEnd({ name: profile.name[node], node }))
        node = profile.parent[node];
      if (node !== box.node) continue;
      for (const side of profile.sides) weights[side] += this.table[side][i];
    }
    return { weights, isExact: true };
  }

  /**
   * @param {Box} box
   * @param {Matches} matches
   * @param {number} column
   */
  matchedWeight(box, matches, column) {
    const { depth, stackEnd } = this.profile;
    const { outermost, innermost } = matches.depths();
    const weights = this.table[column];
    let sum = this.profile.zero;
    for (let i = box.from; i < box.to; i++) {
      const leaf = stackEnd[i];
      const isAhead = this.goesToCallers
        ? outermost[leaf] <= depth[leaf] + 1 - box.depth
        : innermost[leaf] >= box.depth;
      if (isAhead && outermost[leaf] > 0) sum += weights[i];
    }
    return sum;
  }
}
