// The weights of every node and every function, for the whole profile or for some of its windows.
import { AFTER, BEFORE, BLOCKED, IS_KERNEL, PATHS, ROLE, RUNNABLE, VANISHED } from "./profile.js";
/** @typedef {import("./profile.js").Profile} Profile */
/** @typedef {import("./profile.js").Weights} Weights */
/** @typedef {[first: number, last: number] | null} Range of windows; null is all of them */

/**
 * By node, whether none of its callers has its name. Summing these counts recursion once.
 * A waker's frames were not waiting, and count for no function.
 * @param {Profile} profile
 */
function findOutermost({ names, name, end, nodeCount, isWaker }) {
  const isOutermost = new Uint8Array(nodeCount);
  const ends = new Int32Array(names.length);
  for (let node = 1; node < nodeCount; node++) {
    if (node < ends[name[node]] || isWaker[node]) continue;
    isOutermost[node] = 1;
    ends[name[node]] = end[node];
  }
  return isOutermost;
}

/**
 * By node, the role of the innermost state on its stack, and the function whose self weight the
 * stack is. As in analyze/functions.c, a wait belongs to the last frame before the kernel.
 * @param {Profile} profile
 * @param {boolean} isOffCpu
 */
function findOwners(profile, isOffCpu) {
  const { name, parent, nodeCount } = profile;
  const state = new Uint8Array(nodeCount);
  if (!profile.hasStates && !profile.hasWakers && !isOffCpu) return { state, owner: name };
  const owner = new Int32Array(nodeCount);
  const userFrame = new Int32Array(nodeCount);
  const isInKernel = new Uint8Array(nodeCount);
  for (let node = 1; node < nodeCount; node++) {
    const caller = parent[node];
    const isState = profile.isState(name[node]);
    state[node] = isState ? profile.roleOf(name[node]) : state[caller];
    isInKernel[node] = isInKernel[caller] | (profile.flags[name[node]] & IS_KERNEL);
    const isPastEnd = isState || profile.isWaker[node] > 0;
    userFrame[node] = isPastEnd || isInKernel[node] ? userFrame[caller] : name[node];
    const isWait = isOffCpu || state[node] > 0 || isPastEnd;
    owner[node] = (isWait && userFrame[node]) || (isPastEnd ? owner[caller] : name[node]);
  }
  return { state, owner };
}

/** What is the same for every range. */
export class Shape {
  /**
   * @param {Profile} profile
   * @param {boolean} isOffCpu
   */
  constructor(profile, isOffCpu) {
    this.profile = profile;
    this.isOutermost = findOutermost(profile);
    const { state, owner } = findOwners(profile, isOffCpu);
    this.state = state;
    this.owner = owner;
  }

  /**
   * Adds the columns that are parts of the others.
   * @param {Weights[]} table with the sides' weights of some stacks
   * @param {(index: number) => number} nodeOf the node at which a stack ends
   * @param {(index: number) => boolean} hasVanished
   */
  withParts(table, nodeOf, hasVanished) {
    const { profile, state } = this;
    /** @type {Record<number, [number, (index: number) => boolean]>} */
    const parts = {
      [VANISHED]: [BEFORE, hasVanished],
      [BLOCKED]: [AFTER, (index) => state[nodeOf(index)] === ROLE.blocked],
      [RUNNABLE]: [AFTER, (index) => state[nodeOf(index)] === ROLE.runnable],
    };
    return profile.byColumn(profile.columns, (column) => {
      if (!parts[column]) return table[column];
      const [side, isPart] = parts[column];
      return table[side].map((weight, index) => (isPart(index) ? weight : profile.zero));
    });
  }
}

export class Totals {
  /**
   * @param {Shape} shape
   * @param {Range} range
   * @param {Totals} [ofAll] those of the whole profile, if there is a range
   */
  constructor(shape, range, ofAll) {
    const { profile } = shape;
    this.shape = shape;
    this.profile = profile;
    this.range = range;
    /** @type {import("./trees.js").AnyTree[]} views.js keeps its trees here */
    this.trees = [];
    /** Whether the exact weights of a pruned profile's paths apply. */
    this.hasPaths = profile.isPruned && !range;

    const ends = profile.byColumn(profile.sides, (side) => this.sumStacks(side));
    const after = this.withCallees(ends[AFTER]);
    /** By column and node: of the stacks that end there, and of those that pass through. */
    this.self = shape.withParts(ends, Number, (node) => !(after[node] > 0));
    this.total = profile.byColumn(profile.columns, (column) =>
      column === AFTER ? after : this.withCallees(this.self[column]),
    );
    this.sums = profile.rowOf(this.total, 0);

    /** By column and name, as fg-top has them. */
    this.functionSelf = profile.byColumn(profile.sides, (side) => this.sumSelf(side));
    this.functionTotal = profile.byColumn(profile.columns, (column) => this.sumTotal(column));
    /** By name: whether the tree lacks some of that weight, which a range then does too. */
    this.lacksSelf = ofAll?.lacksSelf ?? new Uint8Array(profile.names.length);
    this.lacksTotal = ofAll?.lacksTotal ?? new Uint8Array(profile.names.length);
    if (this.hasPaths) this.takeExactWeights();
    // The root is not a function, and has a row only for the stacks with no frames.
    for (const side of profile.sides) this.functionTotal[side][0] = this.functionSelf[side][0];
  }

  /** @param {number} side */
  sumStacks(side) {
    const { windows, stackEnd, stackWeights, nodeCount } = this.profile;
    const [first, last] = this.range ?? [0, windows.length - 1];
    const weights = stackWeights[side];
    const sums = this.profile.newWeights(nodeCount);
    const { to } = windows[last];
    for (let stack = windows[first].from; stack < to; stack++)
      sums[stackEnd[stack]] += weights[stack];
    return sums;
  }

  /** @param {Weights} self */
  withCallees(self) {
    const { parent } = this.profile;
    const total = self.slice();
    for (let node = total.length - 1; node > 0; node--) total[parent[node]] += total[node];
    return total;
  }

  /** @param {number} side */
  sumSelf(side) {
    const { owner } = this.shape;
    const self = this.self[side];
    const sums = this.profile.newWeights(this.profile.names.length);
    for (let node = 0; node < self.length; node++) sums[owner[node]] += self[node];
    return sums;
  }

  /** @param {number} column */
  sumTotal(column) {
    const { name, names } = this.profile;
    const { isOutermost } = this.shape;
    const total = this.total[column];
    const sums = this.profile.newWeights(names.length);
    for (let node = 1; node < total.length; node++) {
      if (isOutermost[node]) sums[name[node]] += total[node];
    }
    return sums;
  }

  takeExactWeights() {
    const { profile } = this;
    /** @type {(sums: Weights, lacks: Uint8Array, name: number, exact: number) => void} */
    const correct = (sums, lacks, name, exact) => {
      if (sums[name] !== exact) lacks[name] = 1;
      sums[name] = exact;
    };
    for (const side of profile.sides) {
      profile.exactSelf[side].forEach((exact, name) =>
        correct(this.functionSelf[side], this.lacksSelf, name, exact),
      );
    }
    const end = profile.pathEnd[PATHS.callers];
    for (const column of profile.columns) {
      const sums = this.functionTotal[column];
      for (let path = profile.firstPathAfter(PATHS.callers); path < end; path++)
        correct(sums, this.lacksTotal, profile.pathName[path], profile.pathWeights[column][path]);
    }
  }

  /** @param {number} name */
  isTotalExact(name) {
    return !this.range || !this.lacksTotal[name];
  }

  /** @param {number} name */
  isSelfExact(name) {
    return !this.range || !this.lacksSelf[name];
  }

  /**
   * Whether a name has a row in fg-top's table.
   * @param {number} name
   */
  isFunction(name) {
    const { profile, functionTotal } = this;
    const hasWeight = functionTotal[AFTER][name] > 0 || functionTotal[BEFORE]?.[name] > 0;
    return hasWeight && name !== profile.omitted && !profile.isState(name);
  }
}
