// The scrolling of a layout's rows, and what lies where on the screen.
import { rowOf } from "./layout.js";
/** @typedef {import("./layout.js").Layout} Layout */
/** @typedef {import("./views.js").Frame} Frame */

/** The rows that stay in view beyond a frame that is scrolled to. */
const CONTEXT_ROWS = 3;

/** How far from a thin frame the pointer may be, in pixels. */
const POINTER_REACH = 2;

export class Graph {
  /**
   * @param {number} rowHeight
   * @param {HTMLElement} scroller
   * @param {HTMLElement} sheet as tall as all the rows
   * @param {Layout} layout
   */
  constructor(rowHeight, scroller, sheet, layout) {
    this.rowHeight = rowHeight;
    this.scroller = scroller;
    this.sheet = sheet;
    this.layout = layout;
    this.height = scroller.clientHeight;
    /** The top of the root's row, from the top of the sheet and from the top of the view. */
    this.rootInSheet = 0;
    this.rootInView = 0;
  }

  /** Whether all the rows are above the root's, which then stays at the bottom. */
  get growsUp() {
    return this.layout.panes.every((pane) => pane.part.direction < 0);
  }

  get firstRow() {
    return this.rowAt(0);
  }

  get lastRow() {
    return this.rowAt(this.height - 1);
  }

  /** Follows a change in the view's height. */
  resize() {
    const growth = this.scroller.clientHeight - this.height;
    this.height += growth;
    if (this.growsUp) this.rootInView += growth;
  }

  /**
   * Scrolls as near to that as the rows allow.
   * @param {number} rootInView
   */
  scrollTo(rootInView) {
    const { layout, rowHeight, height } = this;
    this.rootInView = rootInView;
    // Near either end, other rows come into view than were asked for.
    const rows = Math.ceil(height / rowHeight);
    layout.reach(Math.min(this.firstRow, -rows), Math.max(this.lastRow, rows));
    const above = layout.extent(-1).count * rowHeight;
    const used = above + (1 + layout.extent(1).count) * rowHeight;
    this.rootInSheet = above + (this.growsUp ? Math.max(height - used, 0) : 0);
    this.sheet.style.height = `${Math.max(used, height)}px`;
    this.scroller.scrollTop = this.rootInSheet - rootInView;
    this.rootInView = this.rootInSheet - this.scroller.scrollTop;
  }

  /** Follows the scroll bar. Returns whether it has moved. */
  readScroll() {
    const rootInView = this.rootInSheet - this.scroller.scrollTop;
    if (rootInView === this.rootInView) return false;
    this.rootInView = rootInView;
    if (this.layout.reach(this.firstRow, this.lastRow)) this.scrollTo(rootInView);
    return true;
  }

  /** Shows the zoomed frame, or the root, with as many rows beyond it as fit. */
  scrollToStart() {
    const { layout, rowHeight, height } = this;
    const row = layout.zoom ? rowOf(layout.zoom) : 0;
    const margin = Math.min(CONTEXT_ROWS, Math.floor(height / rowHeight / 4));
    let top = margin * rowHeight;
    if (this.growsUp) top = height - (margin + 1) * rowHeight;
    else if (layout.panes.some((pane) => pane.part.direction < 0)) top = Math.floor(height / 2);
    this.scrollTo(top - row * rowHeight);
  }

  /** @param {Frame} frame */
  reveal(frame) {
    const { rowHeight, height } = this;
    const top = this.topOf(rowOf(frame));
    if (top >= 0 && top + rowHeight <= height) return;
    const margin = Math.min(CONTEXT_ROWS * rowHeight, (height - rowHeight) / 2);
    this.scrollTo(this.rootInView - top + (top < 0 ? margin : height - rowHeight - margin));
  }

  /** @param {number} row */
  topOf(row) {
    return this.rootInView + row * this.rowHeight;
  }

  /** @param {number} y */
  rowAt(y) {
    return Math.floor((y - this.rootInView) / this.rowHeight);
  }

  /**
   * How many rows lie wholly out of view in a direction, and whether there may be more.
   * @param {1 | -1} direction
   */
  rowsBeyond(direction) {
    const { count, isFinal } = this.layout.extent(direction);
    const shown = direction > 0 ? this.lastRow : -this.firstRow;
    return { count: count > 0 ? Math.max(count - shown, 0) : 0, isFinal };
  }

  /** Whether a whole row in view has a match that is wide enough to be noticed. */
  showsMatch() {
    for (let row = this.rowAt(this.rowHeight - 1); this.topOf(row + 1) <= this.height; row++) {
      if (this.layout.rowAt(row).some((placed) => placed.isMatch)) return true;
    }
    return false;
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  frameAt(x, y) {
    let nearest = null;
    let least = POINTER_REACH;
    for (const placed of this.layout.rowAt(this.rowAt(y))) {
      // A thin match is drawn over its neighbours.
      const margin = placed.isMatch && placed.width < POINTER_REACH ? POINTER_REACH : 0;
      const distance = Math.max(placed.left - x, x - placed.left - placed.width, 0);
      if (distance - margin < least && distance < POINTER_REACH) {
        nearest = placed;
        least = distance - margin;
      }
    }
    return nearest;
  }
}
