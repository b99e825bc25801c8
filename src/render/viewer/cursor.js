// What the reader has selected or is pointing at, in the graph or the table, and what is said of it.
import { fillTooltip, outline, placeTooltip, showStatus } from "./captions.js";
import { describeFrame, describeFunction } from "./describe.js";
import { copyText, html } from "./elements.js";
import { neighbourOf } from "./moves.js";
/** @typedef {import("./views.js").Frame} Frame */

export class Cursor {
  /** @param {import("./viewer.js").Viewer} viewer */
  constructor(viewer) {
    this.viewer = viewer;
    this.page = viewer.page;
    /** @type {Frame | null} */
    this.selected = null;
    /** @type {Frame | null} */
    this.hovered = null;
    /** The functions that are chosen and pointed at in the table, or -1. */
    this.chosenRow = -1;
    this.hoveredRow = -1;
    this.isCopying = false;
  }

  /** The frame that the status line describes, and that commands act on. */
  get frame() {
    return this.hoveredRow < 0 ? (this.hovered ?? this.selected) : null;
  }

  /** Likewise, its function or that of a row; -1 if there is none. */
  get name() {
    return this.frame?.box.name ?? (this.hoveredRow < 0 ? this.chosenRow : this.hoveredRow);
  }

  /** Forgets what is under the pointer, until it moves again. */
  lift() {
    this.hovered = null;
    this.hoveredRow = -1;
    this.page.tooltip.hidden = true;
  }

  /** @param {Frame | null} frame */
  select(frame) {
    this.lift();
    this.selected = frame;
    this.chosenRow = -1;
    this.show();
  }

  /** @param {number} name */
  chooseRow(name) {
    this.lift();
    this.selected = null;
    this.chosenRow = name;
    this.show();
  }

  /** @param {import("./moves.js").Direction} direction */
  move(direction) {
    const { viewer } = this;
    const frame = neighbourOf(viewer.graph.layout, this.selected, direction);
    if (!frame) return;
    this.select(frame);
    viewer.reveal(frame);
  }

  /** @param {MouseEvent} event */
  frameAt({ clientX, clientY }) {
    const { left, top } = this.page.canvas.getBoundingClientRect();
    return this.viewer.graph.frameAt(clientX - left, clientY - top);
  }

  /** @param {MouseEvent | null} event null once the pointer has left */
  point(event) {
    const { page } = this;
    const frame = event && this.frameAt(event);
    if (frame !== this.hovered) {
      this.hovered = frame;
      if (frame) fillTooltip(page, this.describe(frame));
      this.show();
    }
    page.tooltip.hidden = !frame;
    page.canvas.style.cursor = frame ? "pointer" : "";
    if (event && frame) placeTooltip(page, event, frame.part.direction);
  }

  /** @param {number} name -1 once the pointer has left */
  pointAtRow(name) {
    if (name === this.hoveredRow) return;
    this.hoveredRow = name;
    this.show();
  }

  /** @param {Frame} frame */
  describe(frame) {
    const { figures, zoom, view } = this.viewer;
    return describeFrame(figures, frame, zoom, view.subject);
  }

  show() {
    const { page, viewer, frame, name, selected, hovered } = this;
    const { buttons } = page;
    const chosen = selected?.box.name ?? this.chosenRow;
    buttons.callers.hidden = !viewer.isNamed(chosen) || chosen === viewer.view.subject;
    buttons.copyName.hidden = !viewer.isNamed(chosen);
    buttons.copyStack.hidden = !selected || !viewer.isNamed(chosen);
    buttons.open.hidden = !viewer.settings.extras.get(chosen)?.link;
    let description = frame && this.describe(frame);
    if (!frame && name >= 0) description = describeFunction(viewer.figures, name);
    const isPointing = hovered !== null || this.hoveredRow >= 0;
    showStatus(page, description, viewer.settings.nameType, isPointing);
    outline(page.hovered, viewer.graph, hovered);
    outline(page.selected, viewer.graph, selected);
    viewer.table.mark(selected?.box.name === 0 ? -1 : chosen, hovered?.box.name || -1);
  }

  /** @param {"name" | "stack"} what */
  async copy(what) {
    const { viewer, frame, name } = this;
    const text = what === "name" ? viewer.profile.names[name] : frame && viewer.view.stackOf(frame);
    if (!text) return;
    this.isCopying = true;
    viewer.showBusy();
    const isCopied = await copyText(text);
    this.isCopying = false;
    this.show();
    this.page.status.prepend(html("em", {}, isCopied ? "Copied " : "The browser refused to copy "));
    viewer.showBusy();
  }

  openLink() {
    const extra = this.viewer.settings.extras.get(this.name);
    if (extra?.link) window.open(extra.link, extra.target, "noopener");
  }
}
