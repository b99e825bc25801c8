// Where the boxes of a view lie, row by row, for one zoom and one width.
import { AFTER, VANISHED } from "./profile.js";
import { sizeOf } from "./views.js";
/** @typedef {import("./trees.js").Box} Box */
/** @typedef {import("./views.js").Frame} Frame */
/** @typedef {import("./views.js").Part} Part */

/**
 * Lengths are in pixels. A sliver stands for all the thinnest boxes that start in one pixel.
 * @typedef {object} Placed
 * @property {Part} part
 * @property {Box} box
 * @property {number} left
 * @property {number} width
 * @property {boolean} isSliver
 * @property {boolean} isMatch
 * @property {boolean} hidesMatch whether it is a sliver with a match beyond it
 *
 * @typedef {object} Pane
 * @property {Part} part
 * @property {number} left
 * @property {number} width
 * @property {number} scale pixels for a weight of 1
 * @property {Placed[][]} rows by depth
 * @property {boolean} isDone whether there are no more rows
 */

/** As in the static picture. */
const PANE_SPACING = 14;
const NARROWEST_PANE = 72;
const THINNEST_SHARE = 1 / 12000;

/** Rows that are out of view are laid out, to size the scroll bar, until about this many boxes are. */
const SPARE_WORK = 60000;
const ITEMS_PER_BOX = 16;
const PREPARATION_MS = 10;

export class Layout {
  /**
   * @param {import("./views.js").View} view
   * @param {object} settings
   * @param {Frame | null} settings.zoom
   * @param {number} settings.width
   * @param {number} settings.span the least weight that the whole width stands for
   * @param {boolean} settings.isByWeight
   * @param {import("./matches.js").Matches | null} settings.matches
   */
  constructor(view, { zoom, width, span, isByWeight, matches }) {
    this.zoom = zoom;
    this.width = width;
    this.isByWeight = isByWeight;
    this.matches = matches;
    this.isToScale = true;
    this.panes = zoom
      ? [this.newPane(zoom, 0, width, sizeOf(zoom))]
      : this.divideWidth(view.parts, span);
  }

  /**
   * Both sides have one scale, unless that would hide one of them.
   * @param {Part[]} parts
   * @param {number} span
   */
  divideWidth(parts, span) {
    const [kept, vanished] = [AFTER, VANISHED].map((column) =>
      Number(parts[0]?.tree.root.weights[column]),
    );
    const keptSpan = Math.max(kept, span);
    const room = this.width - (kept && vanished ? PANE_SPACING : 0);
    const fair = kept ? (room * vanished) / (keptSpan + vanished) : room;
    const right =
      kept && vanished ? Math.min(Math.max(fair, NARROWEST_PANE), room - NARROWEST_PANE) : fair;
    this.isToScale = right === fair;
    return parts.map((part) => {
      const top = { part, box: part.tree.root };
      if (part.column === VANISHED) return this.newPane(top, this.width - right, right, vanished);
      return this.newPane(top, 0, room - right, keptSpan);
    });
  }

  /**
   * @param {Frame} top it and its callers are all as wide as it is
   * @param {number} left
   * @param {number} width
   * @param {number} span
   * @returns {Pane}
   */
  newPane(top, left, width, span) {
    const { part } = top;
    const scale = width / span;
    const rows = top.box.lineage().map((box) => [this.place(part, box, left, sizeOf(top) * scale)]);
    return { part, left, width, scale, rows, isDone: false };
  }

  /**
   * @param {Part} part
   * @param {Box} box
   * @param {number} left
   * @param {number} width
   * @returns {Placed}
   */
  place(part, box, left, width) {
    const isMatch = this.matches !== null && this.matches.isMatch[box.name] > 0;
    return { part, box, left, width, isSliver: false, isMatch, hidesMatch: false };
  }

  /**
   * The children that have width in a part, from left to right.
   * @param {Part} part
   * @param {Box} box
   */
  childrenOf({ tree, column }, box) {
    let children = tree.childrenOf(box);
    if (tree.profile.isDifferential)
      children = children.filter((child) => child.weights[column] > 0);
    if (!this.isByWeight || children.length < 2) return children;
    const { omitted } = tree.profile;
    const size = (/** @type {Box} */ child) =>
      child.name === omitted ? 0 : Number(child.weights[column]);
    return children.slice().sort((a, b) => size(b) - size(a));
  }

  /**
   * Calls `visit` with each child of a box that starts at `left`.
   * @param {Pane} pane
   * @param {Box} box
   * @param {number} left
   * @param {(child: Box, left: number, width: number) => void} visit
   */
  placeChildren({ part, scale }, box, left, visit) {
    const isTimed = part.tree.isChart && part.column === AFTER;
    let offset = 0;
    for (const child of this.childrenOf(part, box)) {
      const size = Number(child.weights[part.column]);
      visit(child, left + (isTimed ? child.start - box.start : offset) * scale, size * scale);
      offset += size;
    }
  }

  /**
   * Returns the work that it took.
   * @param {Pane} pane
   */
  addRow(pane) {
    const { part, rows } = pane;
    const thinnest = this.width * THINNEST_SHARE;
    /** @type {Placed[]} */
    const row = [];
    /** @type {Placed | null} */
    let sliver = null;
    let work = 0;
    /** @type {(box: Box, left: number, width: number) => void} */
    const add = (box, left, width) => {
      work++;
      if (width >= thinnest) {
        row.push(this.place(part, box, left, width));
        return;
      }
      if (!sliver || Math.floor(sliver.left) !== Math.floor(left)) {
        sliver = this.place(part, box, left, 0);
        sliver.isSliver = true;
        row.push(sliver);
      }
      sliver.width += width;
      if (this.matches && !sliver.isMatch) this.markSliver(sliver, box, this.matches);
    };
    for (const { box, left, isSliver } of rows[rows.length - 1]) {
      if (isSliver) continue;
      if (!box.children) work += (box.to - box.from) / ITEMS_PER_BOX;
      this.placeChildren(pane, box, left, add);
    }
    if (row.length > 0) rows.push(row);
    else pane.isDone = true;
    return work;
  }

  /**
   * @param {Placed} sliver
   * @param {Box} box one of those that it stands for
   * @param {import("./matches.js").Matches} matches
   */
  markSliver(sliver, box, matches) {
    const { tree, column } = sliver.part;
    if (matches.isMatch[box.name]) sliver.isMatch = true;
    else if (!sliver.hidesMatch && tree.matchedWeight(box, matches, column) > 0)
      sliver.hidesMatch = true;
    else return;
    sliver.box = box;
  }

  /**
   * Lays out at least the rows from `top` to `bottom`. Row 0 is the root's, and those above it are
   * negative. Returns whether that added any.
   * @param {number} top
   * @param {number} bottom
   */
  reach(top, bottom) {
    let hasGrown = false;
    for (const pane of this.panes) {
      const depth = pane.part.direction > 0 ? bottom : -top;
      if (pane.isDone || pane.rows.length > depth + 1) continue;
      for (let work = 0; !pane.isDone && (pane.rows.length <= depth + 1 || work < SPARE_WORK);)
        work += this.addRow(pane);
      hasGrown = true;
    }
    return hasGrown;
  }

  /**
   * How many rows are known to lie on one side of the root's, and whether those are all.
   * @param {1 | -1} direction
   */
  extent(direction) {
    const panes = this.panes.filter((pane) => pane.part.direction === direction);
    const count = Math.max(0, ...panes.map((pane) => pane.rows.length - 1));
    return { count, isFinal: panes.every((pane) => pane.isDone) };
  }

  /**
   * From left to right.
   * @param {number} row
   * @returns {Placed[]}
   */
  rowAt(row) {
    // A function's callers and its callees share their root.
    const direction = Math.sign(row) || this.panes[0]?.part.direction;
    const panes = this.panes.filter((pane) => pane.part.direction === direction);
    return panes.flatMap((pane) => pane.rows[Math.abs(row)] ?? []);
  }

  /**
   * Where a frame lies, however thin it is; null if it is outside the zoom.
   * @param {Frame} frame
   */
  locate({ part, box }) {
    const pane = this.panes.find((candidate) => candidate.part === part);
    if (!pane) return null;
    const top = this.zoom?.box ?? part.tree.root;
    const place = { ...pane.rows[0][0], box };
    if (!top.holds(box)) return box.holds(top) ? place : null;
    for (const next of box.lineage().slice(top.depth + 1)) {
      this.placeChildren(pane, next.parent ?? top, place.left, (child, left, width) => {
        if (child === next) Object.assign(place, { left, width });
      });
    }
    return place;
  }
}

/**
 * Makes the boxes of a view's first screen ahead of time, a row at a time so that input is answered
 * meanwhile. Those of a large profile's inverted graph take a quarter of a second.
 * @param {() => import("./views.js").View} makeView
 * @param {number} rowCount
 */
export async function prepareBoxes(makeView, rowCount) {
  const pause = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  await pause();
  const layout = new Layout(makeView(), {
    zoom: null,
    width: innerWidth,
    span: 0,
    isByWeight: false,
    matches: null,
  });
  for (const pane of layout.panes) {
    while (!pane.isDone && pane.rows.length < rowCount) {
      await pause();
      const end = performance.now() + PREPARATION_MS;
      while (!pane.isDone && pane.rows.length < rowCount && performance.now() < end)
        layout.addRow(pane);
    }
  }
}

/** @param {Frame} frame */
export function rowOf({ part, box }) {
  return part.direction * box.depth;
}
