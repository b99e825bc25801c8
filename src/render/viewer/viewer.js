// What the reader has zoomed to, searched for and pointed at, and all that changes it.
import { readAddress, writeAddress } from "./address.js";
import { Painter } from "./draw.js";
import { DOT, figuresOf, grouped } from "./figures.js";
import { Graph } from "./graph.js";
import { holds } from "./model.js";
import { copyText, html, table } from "./page.js";
import { describeMatches, findMatches } from "./search.js";
/** @typedef {import("./model.js").Frame} Frame */

const HINT = ["Click a frame to zoom", "/ to search", "? for keys"].join(DOT);
/** @type {Record<string, string>} */
const KINDS = { i: "inlined", j: "JIT or interpreted code", k: "kernel", w: "waker" };
const TOOLTIP_DISTANCE = 14;
const LONGEST_SHOWN_NAME = 1000;

/** @param {Frame} frame */
function shownName({ name }) {
  return name.length > LONGEST_SHOWN_NAME ? `${name.slice(0, LONGEST_SHOWN_NAME)}\u2026` : name;
}

export class Viewer {
  /**
   * @param {import("./model.js").Model} model
   * @param {import("./page.js").Page} page
   */
  constructor(model, page) {
    this.model = model;
    this.page = page;
    this.graph = new Graph(model, page.scroller, page.sheet);
    this.painter = new Painter(this.graph, page.canvas);
    this.place = readAddress();
    /** @type {Set<Frame> | null} */
    this.matches = null;
    this.patternFault = "";
    /** @type {Frame | null} */
    this.hovered = null;
    /** @type {Frame | null} */
    this.selected = null;
  }

  /** The frame that the status line describes, and that commands act on. */
  get current() {
    return this.hovered ?? this.selected;
  }

  followAddress() {
    this.place = readAddress();
    this.page.input.value = this.place.pattern;
    this.runSearch();
    this.applyZoom();
  }

  applyZoom() {
    const index = this.place.trail.at(-1);
    this.selected = (index && this.model.frames[index]) || null;
    this.hovered = null;
    this.page.tooltip.hidden = true;
    this.page.buttons.reset.classList.toggle("unseen", !this.selected);
    this.page.caption.classList.toggle("unseen", this.selected?.pane.isVanished === false);
    this.graph.zoomTo(this.selected);
    this.showResult();
    this.draw();
  }

  /** @param {number[]} trail */
  travel(trail) {
    this.place.trail = trail;
    writeAddress(this.place, true);
    this.applyZoom();
  }

  /** @param {Frame | null} frame */
  zoomTo(frame) {
    const index = frame?.index ?? 0;
    if (index !== (this.graph.zoom?.index ?? 0)) this.travel([...this.place.trail, index]);
  }

  /** Undoes the last zoom, or failing that the search. */
  undo() {
    if (!this.page.keys.hidden) this.page.keys.hidden = true;
    else if (this.graph.zoom) this.travel(this.place.trail.slice(0, -1));
    else this.search("", this.place.matchesCase);
  }

  /**
   * @param {string} pattern
   * @param {boolean} matchesCase
   */
  search(pattern, matchesCase) {
    this.place = { ...this.place, pattern, matchesCase };
    if (this.page.input.value !== pattern) this.page.input.value = pattern;
    writeAddress(this.place, false);
    this.runSearch();
    this.showResult();
    this.draw();
  }

  runSearch() {
    const { pattern, matchesCase } = this.place;
    this.matches = null;
    this.patternFault = "";
    try {
      if (pattern) this.matches = findMatches(this.model, pattern, matchesCase);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      this.patternFault = `Not a regular expression: ${error.message.split(": ").at(-1)}`;
    }
    this.page.input.setAttribute("aria-invalid", String(this.patternFault !== ""));
    this.page.buttons.matchCase.setAttribute("aria-pressed", String(matchesCase));
  }

  /** @param {string} [position] which of the matches is selected */
  showResult(position = "") {
    const { summary, caution } = this.matches
      ? describeMatches(this.model, this.matches, this.graph.zoom)
      : { summary: "", caution: this.patternFault };
    this.page.result.replaceChildren(summary + position, html("span", {}, caution));
  }

  /**
   * Selects another match, widest first, and zooms if it could not be seen otherwise.
   * @param {1 | -1} step
   */
  visitMatch(step) {
    const matches = Array.from(this.matches ?? []).sort((a, b) => b.width - a.width);
    const from = this.selected ? matches.indexOf(this.selected) : -1;
    const first = matches.find((frame) => this.graph.isShown(frame)) ?? matches[0];
    const match = from < 0 ? first : matches.at((from + step) % matches.length);
    if (!match) return;
    if (!this.graph.isShown(match) || this.graph.widthOf(match) < this.model.fontSize) {
      // The outermost caller in which the match is still wide enough for a label.
      const widest = (match.width * this.graph.width) / (6 * this.model.fontSize);
      let scope = match;
      while (scope.parent && scope.parent.width <= widest) scope = scope.parent;
      this.zoomTo(scope);
    }
    this.select(match);
    this.showResult(`${DOT}at match ${grouped(matches.indexOf(match) + 1)}`);
  }

  /** @param {Frame | null | undefined} frame none leaves the selection as it is */
  select(frame) {
    if (!frame) return;
    this.selected = frame;
    this.hovered = null;
    this.page.tooltip.hidden = true;
    const { offset } = this.graph;
    this.graph.reveal(frame);
    if (this.graph.offset === offset) this.showCurrent();
    else this.draw();
  }

  /** @param {"caller" | "callee" | "left" | "right"} direction */
  move(direction) {
    const from = this.selected;
    if (!from) {
      this.select(this.graph.zoom ?? this.model.frames[0]);
    } else if (direction === "caller") {
      this.select(from.parent);
    } else if (direction === "callee") {
      const callees = this.graph.rowAt(from.depth + 1).filter((frame) => holds(from, frame));
      this.select(callees.sort((a, b) => b.width - a.width)[0]);
    } else {
      const row = this.graph.rowAt(from.depth);
      this.select(row[row.indexOf(from) + (direction === "left" ? -1 : 1)]);
    }
  }

  /** @param {MouseEvent | null} event null once the pointer has left */
  point(event) {
    const { canvas, tooltip } = this.page;
    const { left, top } = canvas.getBoundingClientRect();
    const frame = event && this.graph.frameAt(event.clientX - left, event.clientY - top);
    if (frame !== this.hovered) {
      this.hovered = frame;
      if (frame) this.fillTooltip(frame);
      this.showCurrent();
    }
    tooltip.hidden = !frame;
    canvas.style.cursor = frame ? "pointer" : "";
    if (!event || !frame) return;
    const x = Math.min(event.clientX + TOOLTIP_DISTANCE, innerWidth - tooltip.offsetWidth - 8);
    const above = event.clientY - TOOLTIP_DISTANCE - tooltip.offsetHeight;
    const below = event.clientY + TOOLTIP_DISTANCE;
    // It covers the callers where it can, as the callees are what the reader looks at next.
    const isBelow = this.model.isIcicle ? above < 0 : below + tooltip.offsetHeight < innerHeight;
    const y = isBelow ? below : Math.max(above, 0);
    tooltip.style.transform = `translate(${Math.max(x, 0)}px, ${y}px)`;
  }

  /** @param {Frame} frame */
  fillTooltip(frame) {
    const extra = this.model.extras.get(frame.name);
    const kind = KINDS[frame.paint.mark ?? ""];
    const notes = [kind, extra?.note, extra?.link && `Ctrl-click opens ${extra.link}`];
    this.page.tooltip.replaceChildren(
      html("b", {}, shownName(frame)),
      table(figuresOf(this.model, frame, this.graph.zoom)),
      ...notes.flatMap((note) => (note ? [html("p", {}, note)] : [])),
    );
  }

  showCurrent() {
    const { model, page, current } = this;
    this.outline(page.hovered, this.hovered);
    this.outline(page.selected, this.selected);
    page.buttons.copyName.hidden = page.buttons.copyStack.hidden = !this.selected;
    page.buttons.open.hidden = !model.extras.get(this.selected?.name ?? "")?.link;
    if (!current) {
      page.status.replaceChildren(html("span", {}, HINT));
      return;
    }
    const figures = figuresOf(model, current, this.graph.zoom).map(
      ([label, ...values]) => `${label} ${values.join(", ")}`,
    );
    page.status.replaceChildren(
      html("b", {}, `${model.nameType} ${shownName(current)} `.trimStart()),
      html("span", {}, figures.join(DOT)),
    );
  }

  /**
   * @param {HTMLElement} element
   * @param {Frame | null} frame
   */
  outline(element, frame) {
    element.hidden = !frame;
    if (!frame) return;
    element.style.left = `${this.graph.leftOf(frame)}px`;
    element.style.top = `${this.graph.topOf(frame.depth)}px`;
    element.style.width = `${Math.max(this.graph.widthOf(frame) - 1, 2)}px`;
    element.style.height = `${this.painter.boxHeight}px`;
  }

  draw() {
    this.painter.draw(this.matches);
    const rows = this.graph.rowsBeyond();
    this.page.more.hidden = rows === 0;
    this.page.more.textContent = `Scroll for ${grouped(rows)} more ${rows === 1 ? "row" : "rows"}`;
    this.showCurrent();
  }

  /** @param {(frame: Frame) => string} textFor */
  async copy(textFor) {
    if (!this.current) return;
    const isCopied = await copyText(textFor(this.current));
    this.showCurrent();
    this.page.status.prepend(html("em", {}, isCopied ? "Copied " : "The browser refused to copy "));
  }

  openLink() {
    const extra = this.current && this.model.extras.get(this.current.name);
    if (extra?.link) window.open(extra.link, extra.target, "noopener");
  }

  /** @param {boolean} [isDark] otherwise the opposite of now */
  setTheme(isDark) {
    if (this.model.hasOwnBackground) return;
    this.page.root.classList.toggle("dark", isDark);
    this.draw();
  }
}
