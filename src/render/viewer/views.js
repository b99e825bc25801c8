// The views of a profile: the graph, the inverted graph, and one function's callers and callees.
import { ChartTree } from "./chart.js";
import { AFTER, BEFORE, PATHS, VANISHED } from "./profile.js";
import { CalleeTree, CallerTree } from "./trees.js";
/** @typedef {import("./trees.js").AnyTree} AnyTree */
/** @typedef {import("./trees.js").Box} Box */
/** @typedef {import("./totals.js").Totals} Totals */

/**
 * One tree, drawn with the widths of one column. A differential has a second part for the code that
 * vanished, and a function's callers and its callees are parts too.
 * @typedef {object} Part
 * @property {AnyTree} tree
 * @property {number} column
 * @property {1 | -1} direction down or up the screen from the root
 *
 * @typedef {{part: Part, box: Box}} Frame a box where it is drawn
 */

/**
 * @param {Totals} totals
 * @param {(node: number) => boolean} isWanted
 */
function nodesWhere(totals, isWanted) {
  const nodes = [];
  for (let node = 0; node < totals.profile.nodeCount; node++) if (isWanted(node)) nodes.push(node);
  return nodes;
}

/** @param {Totals} totals */
function invertedTree(totals) {
  const [after, before = after] = totals.self;
  // As with --reverse, a stack has vanished if nothing ends in it any more.
  const table = totals.shape.withParts(totals.self, Number, (node) => !(after[node] > 0));
  const leaves = nodesWhere(totals, (node) => after[node] > 0 || before[node] > 0);
  const tree = new CallerTree(totals, table, leaves, 0);
  if (totals.hasPaths) {
    tree.root.path = PATHS.leaves;
    tree.root.weights = totals.profile.rowOf(totals.profile.pathWeights, PATHS.leaves);
  }
  return tree;
}

/**
 * These trees are kept, with the boxes that have been made of them.
 * @param {Totals} totals
 * @param {boolean} isInverted
 * @param {boolean} isChart
 */
function wholeTree(totals, isInverted, isChart) {
  const make = () => {
    if (isChart) return new ChartTree(totals, isInverted);
    return isInverted ? invertedTree(totals) : new CalleeTree(totals, [0]);
  };
  return (totals.trees[2 * Number(isChart) + Number(isInverted)] ??= make());
}

/**
 * Each stack is divided at its outermost frame of the function.
 * @param {Totals} totals
 * @param {number} name
 */
function functionTrees(totals, name) {
  const { profile, shape } = totals;
  const [after, before = after] = totals.total;
  const nodes = nodesWhere(
    totals,
    (node) =>
      profile.name[node] === name && shape.isOutermost[node] > 0 && after[node] + before[node] > 0,
  );
  const trees = [new CallerTree(totals, totals.total, nodes, 1), new CalleeTree(totals, nodes)];
  for (const { root, goesToCallers } of trees) {
    root.name = name;
    root.node = nodes[0] ?? 0;
    root.isExact = totals.isTotalExact(name);
    if (!totals.hasPaths) continue;
    root.weights = profile.rowOf(totals.functionTotal, name);
    root.path = profile.findPath(goesToCallers ? PATHS.callers : PATHS.callees, name);
  }
  return trees;
}

export class View {
  /**
   * @param {Totals} totals
   * @param {import("./address.js").Place} place
   * @param {boolean} isIcicle
   */
  constructor(totals, { subject, isInverted, order }, isIcicle) {
    this.totals = totals;
    /** The function whose callers and callees these are, or 0. */
    this.subject = subject;
    this.isInverted = isInverted;
    const trees = subject
      ? functionTrees(totals, subject)
      : [wholeTree(totals, isInverted, order === "time")];
    /** @type {Part[]} */
    this.parts = [AFTER, VANISHED].flatMap((column) =>
      trees
        .filter((tree) => tree.root.weights[column] > 0)
        .map((tree) => ({
          tree,
          column,
          direction: (subject ? !tree.goesToCallers : isIcicle) ? 1 : -1,
        })),
    );
  }

  /**
   * Whether this is the view that a place asks for.
   * @param {Totals} totals
   * @param {import("./address.js").Place} place
   */
  suits(totals, { subject, isInverted, order }) {
    if (totals !== this.totals || subject !== this.subject) return false;
    const isChart = this.parts[0]?.tree.isChart;
    return subject > 0 || (isInverted === this.isInverted && isChart === (order === "time"));
  }

  /**
   * Numbers that stand for a frame, in any range of time and in any order.
   * @param {Frame | null} frame
   */
  trailTo(frame) {
    if (!frame) return [];
    return [
      kindOf(frame.part),
      ...frame.box
        .lineage()
        .slice(1)
        .map((box) => box.key),
    ];
  }

  /**
   * The frame that a trail stands for, or the nearest to it on the way from the root.
   * @param {number[]} trail
   * @returns {Frame | null}
   */
  follow([kind, ...keys]) {
    const part = this.parts.find((candidate) => kindOf(candidate) === kind);
    if (!part) return null;
    let box = part.tree.root;
    for (const key of keys) {
      const child = part.tree.childrenOf(box).find((candidate) => candidate.key === key);
      if (!child || !(child.weights[part.column] > 0)) break;
      box = child;
    }
    return { part, box };
  }

  /**
   * The names from the outermost frame to the innermost, as folded text has them.
   * @param {Frame} frame
   */
  stackOf({ part, box }) {
    const boxes = box.lineage().slice(this.subject ? 0 : 1);
    if (part.tree.goesToCallers) boxes.reverse();
    return boxes.map(({ name }) => this.totals.profile.names[name]).join(";");
  }
}

/** @param {Part} part */
function kindOf({ tree, column }) {
  return Number(tree.goesToCallers) + (column === VANISHED ? 2 : 0);
}

/**
 * The weight that a frame's width stands for.
 * @param {Frame} frame
 */
export function sizeOf({ part, box }) {
  return Number(box.weights[part.column]);
}

/**
 * The side that a part's widths are shares of.
 * @param {Part} part
 */
export function sideOf({ column }) {
  return column === VANISHED ? BEFORE : AFTER;
}

/**
 * @param {Frame | null} outer null holds everything
 * @param {Frame} inner
 */
export function holds(outer, inner) {
  return !outer || (outer.part === inner.part && outer.box.holds(inner.box));
}
