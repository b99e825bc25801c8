// Where the frames lie on the screen, and the scrolling that keeps one in view.
import { holds } from "./model.js";
/** @typedef {import("./model.js").Frame} Frame */
/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./model.js").Pane} Pane */

/** The callers that stay in view beside a frame that is scrolled to. */
const CONTEXT_ROWS = 3;

/** How far from a thin frame the pointer may be, in pixels. */
const POINTER_REACH = 1;

export class Graph {
  /**
   * @param {Model} model
   * @param {HTMLElement} scroller
   * @param {HTMLElement} sheet as tall as all the rows
   */
  constructor(model, scroller, sheet) {
    this.model = model;
    this.scroller = scroller;
    this.sheet = sheet;
    /** @type {Frame | null} */
    this.zoom = null;
    this.width = 0;
    this.height = 0;
    /** From the root's edge of the sheet to the same edge of the view, in pixels. */
    this.offset = 0;
    scroller.style.flexBasis = `${this.rowCount * model.rowHeight}px`;
  }

  get rowCount() {
    if (this.zoom) return this.zoom.deepest + 1;
    return Math.max(...this.model.panes.map((pane) => pane.rows.length));
  }

  /** How many rows of callees lie wholly out of view. */
  rowsBeyond() {
    const reached = Math.ceil((this.offset + this.height) / this.model.rowHeight);
    return Math.max(this.rowCount - reached, 0);
  }

  /** Fits the sheet to the window and the zoom. */
  resize() {
    this.height = this.scroller.clientHeight;
    this.sheet.style.height = `${Math.max(this.rowCount * this.model.rowHeight, this.height)}px`;
    this.width = this.sheet.clientWidth;
    this.scrollTo(this.offset);
  }

  /** @param {number} offset */
  scrollTo(offset) {
    const range = this.sheet.offsetHeight - this.height;
    this.scroller.scrollTop = this.model.isIcicle ? offset : range - offset;
    this.readScroll();
  }

  readScroll() {
    const top = this.scroller.scrollTop;
    this.offset = this.model.isIcicle ? top : this.sheet.offsetHeight - this.height - top;
  }

  /** @param {Frame | null} frame */
  zoomTo(frame) {
    this.zoom = frame;
    this.offset = ((frame?.depth ?? 0) - CONTEXT_ROWS) * this.model.rowHeight;
    this.resize();
  }

  /** @param {Frame} frame */
  reveal(frame) {
    const { rowHeight } = this.model;
    const near = frame.depth * rowHeight;
    this.scrollTo(Math.min(Math.max(this.offset, near + rowHeight - this.height), near));
  }

  /** @param {number} depth */
  topOf(depth) {
    const near = depth * this.model.rowHeight - this.offset;
    return this.model.isIcicle ? near : this.height - near - this.model.rowHeight;
  }

  /** @param {number} y */
  depthAt(y) {
    const near = this.model.isIcicle ? y : this.height - y;
    return Math.floor((near + this.offset) / this.model.rowHeight);
  }

  /** @param {Frame} frame */
  isShown(frame) {
    return !this.zoom || holds(this.zoom, frame) || holds(frame, this.zoom);
  }

  /**
   * The frames of a row that are within the zoom, from left to right.
   * @param {number} depth
   */
  rowAt(depth) {
    const [first = [], ...others] = this.model.panes.map((pane) => pane.rows[depth] ?? []);
    const row = first.concat(...others);
    return this.zoom ? row.filter((frame) => this.isShown(frame)) : row;
  }

  /** @param {Frame} frame one that is shown */
  leftOf(frame) {
    const { zoom } = this;
    const { pane } = frame;
    if (!zoom) return (pane.left + (frame.left / pane.span) * pane.width) * this.width;
    return frame.depth <= zoom.depth ? 0 : ((frame.left - zoom.left) / zoom.width) * this.width;
  }

  /** @param {Frame} frame one that is shown */
  widthOf(frame) {
    const { zoom } = this;
    if (!zoom) return (frame.width / frame.pane.span) * frame.pane.width * this.width;
    return Math.min(frame.width / zoom.width, 1) * this.width;
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  frameAt(x, y) {
    let nearest = null;
    let least = POINTER_REACH;
    for (const frame of this.rowAt(this.depthAt(y))) {
      const left = this.leftOf(frame);
      const distance = Math.max(left - x, x - left - this.widthOf(frame));
      if (distance < least) {
        nearest = frame;
        least = distance;
      }
    }
    return nearest;
  }
}
