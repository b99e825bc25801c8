// The table of functions. Only the rows in view have elements, as there can be a million.
import { shownName } from "./describe.js";
import { contextOf } from "./draw.js";
import { button, html } from "./elements.js";
import { grouped } from "./figures.js";
import { fitLabel } from "./labels.js";
import { AFTER, BEFORE } from "./profile.js";
/** @typedef {import("./figures.js").Figures} Figures */
/** @typedef {"self" | "total" | "selfChange" | "totalChange" | "name"} SortKey */

/** Browsers limit an element's height, so a longer table scrolls faster than its bar. */
const TALLEST_SHEET = 8000000;

/** In pixels: the padding and the button that share a cell with a name. */
const BESIDE_NAME = 34;

export class FunctionTable {
  /**
   * @param {HTMLElement} element
   * @param {Figures} figures
   * @param {object} listener
   * @param {(name: number) => void} listener.choose
   * @param {(name: number) => void} listener.open
   * @param {(name: number) => void} listener.point -1 once the pointer has left
   */
  constructor(element, figures, listener) {
    this.element = element;
    this.figures = figures;
    this.listener = listener;
    const { isDifferential } = figures.totals.profile;
    /** @type {[SortKey, string][]} */
    this.columns = isDifferential
      ? [
          ["self", "Self"],
          ["selfChange", "Change"],
          ["total", "Total"],
          ["totalChange", "Change"],
          ["name", "Functions"],
        ]
      : [
          ["self", "Self"],
          ["total", "Total"],
          ["name", "Functions"],
        ];
    /** @type {SortKey} */
    this.sortKey = isDifferential ? "selfChange" : "self";
    this.isBackwards = false;
    /** @type {number[] | null} all the functions, in order */
    this.sorted = null;
    /** @type {Uint8Array | null} by name, those to list */
    this.filter = null;
    /** @type {number[]} */
    this.rows = [];
    /** @type {number[]} those that are wholly in view */
    this.wholeRows = [];
    this.nameWidth = 0;
    /** The functions of the selected frame and of the one under the pointer, or -1. */
    this.current = -1;
    this.hovered = -1;
    this.rowHeight = matchMedia("(pointer: coarse)").matches ? 32 : 22;
    this.ruler = contextOf(html("canvas", {}));

    this.count = html("span", {});
    this.headings = this.columns.map(([key, label]) => {
      const heading = button(`sort-${key}`, label, `Sort by ${key.replace("Change", " change")}`);
      heading.addEventListener("click", () => this.sortBy(key));
      return html("div", { role: "columnheader" }, heading, key === "name" ? this.count : "");
    });
    this.view = html("div", { class: "view", role: "rowgroup" });
    this.sheet = html("div", {}, this.view);
    this.scroller = html(
      "div",
      { id: "rows", tabindex: "0", "aria-label": "Functions; the arrow keys choose one" },
      this.sheet,
    );
    this.pinned = html("div", { id: "pinned", role: "rowgroup" });
    element.setAttribute("role", "grid");
    element.append(
      html("div", { class: "row headings", role: "row" }, ...this.headings),
      this.scroller,
      this.pinned,
    );
    this.bind();
  }

  bind() {
    const { scroller, element, listener } = this;
    /** @param {Event} event */
    const nameAt = ({ target }) =>
      nameOfRow(target instanceof Element ? target.closest(".row") : null);
    element.addEventListener("click", (event) => {
      // The first click of two on the pinned row scrolls, and another row is under the pointer.
      if (nameAt(event) < 0) return;
      if (event.detail > 1) listener.open(this.current);
      else listener[event.target instanceof HTMLButtonElement ? "open" : "choose"](nameAt(event));
    });
    element.addEventListener(
      "pointermove",
      (event) => event.pointerType === "touch" || listener.point(nameAt(event)),
    );
    element.addEventListener("pointerleave", () => listener.point(-1));
    scroller.addEventListener("scroll", () => this.draw());
    scroller.addEventListener("keydown", (event) => this.handleKey(event));
    new ResizeObserver(() => this.refresh()).observe(scroller);
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    const page = Math.max(Math.floor(this.scroller.clientHeight / this.rowHeight) - 1, 1);
    const index = this.rows.indexOf(this.current);
    /** @type {Record<string, number>} */
    const steps = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: Infinity,
      Home: -Infinity,
    };
    if (event.key === "Enter") {
      if (index >= 0) this.listener.open(this.current);
    } else if (Object.hasOwn(steps, event.key)) {
      const name = this.rows[Math.max(Math.min(index + steps[event.key], this.rows.length - 1), 0)];
      if (name !== undefined) this.listener.choose(name);
    } else {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  }

  /** @param {SortKey} key */
  sortBy(key) {
    this.isBackwards = key === this.sortKey && !this.isBackwards;
    this.sortKey = key;
    this.sorted = null;
    this.scroller.scrollTop = 0;
    this.refresh();
  }

  /**
   * By name, the number to sort by, greatest first. A change goes by its size.
   * @param {SortKey} key
   */
  sortValues(key) {
    const { functionSelf, functionTotal } = this.figures.totals;
    const table = key.startsWith("self") ? functionSelf : functionTotal;
    if (!key.endsWith("Change")) return table[AFTER];
    return table[AFTER].map((after, name) =>
      after > table[BEFORE][name] ? after - table[BEFORE][name] : table[BEFORE][name] - after,
    );
  }

  /** As in fg-top, ties go by the other weight and then by name. */
  sort() {
    const { totals } = this.figures;
    const names = [];
    for (let name = 0; name < totals.profile.names.length; name++)
      if (totals.isFunction(name)) names.push(name);
    if (this.sortKey !== "name") {
      const first = this.sortValues(this.sortKey);
      const second = this.sortValues(this.sortKey === "self" ? "total" : "self");
      names.sort((a, b) => Number(first[b] - first[a] || second[b] - second[a]));
    }
    return this.isBackwards ? names.reverse() : names;
  }

  /**
   * @param {Figures} figures
   * @param {Uint8Array | null} filter
   */
  show(figures, filter) {
    if (figures === this.figures && filter === this.filter && this.sorted) return;
    if (figures !== this.figures) this.sorted = null;
    this.figures = figures;
    this.filter = filter;
    this.scroller.scrollTop = 0;
    this.refresh();
  }

  refresh() {
    if (this.scroller.clientHeight === 0) {
      this.sorted = null;
      return;
    }
    const { filter } = this;
    const sorted = (this.sorted ??= this.sort());
    this.rows = filter ? sorted.filter((name) => filter[name]) : sorted;
    this.count.textContent =
      (filter ? `${grouped(this.rows.length)} of ` : "") + grouped(sorted.length);
    this.columns.forEach(([key], i) => {
      const order = (key === "name") === this.isBackwards ? "descending" : "ascending";
      this.headings[i].setAttribute("aria-sort", key === this.sortKey ? order : "none");
    });
    this.element.setAttribute("aria-rowcount", String(this.rows.length + 1));
    this.sheet.style.height = `${Math.min(this.rows.length * this.rowHeight, TALLEST_SHEET)}px`;
    this.fitColumns();
    this.draw();
  }

  /** Makes the columns of amounts as wide as the longest can be, so that none is cut. */
  fitColumns() {
    const { figures, ruler } = this;
    const { fontSize, fontFamily } = getComputedStyle(this.view);
    ruler.font = `${fontSize} ${fontFamily}`;
    const sign = figures.totals.profile.isDifferential || figures.totals.range ? "+" : "";
    const width = ruler.measureText(sign + figures.longestCompact().replace(/\d/g, "0")).width;
    this.element.style.setProperty("--amount", `${Math.ceil(width) + 4}px`);
    this.nameWidth = this.headings[this.headings.length - 1].clientWidth - BESIDE_NAME;
  }

  /** How many pixels of rows one pixel of scrolling passes. */
  get gearing() {
    const { clientHeight } = this.scroller;
    return Math.max(
      (this.rows.length * this.rowHeight - clientHeight) / (TALLEST_SHEET - clientHeight),
      1,
    );
  }

  /** @param {number} name */
  cellsOf(name) {
    const { figures } = this;
    const { totals } = figures;
    const { profile } = totals;
    const measures = [
      { weights: profile.rowOf(totals.functionSelf, name), isExact: totals.isSelfExact(name) },
      { weights: profile.rowOf(totals.functionTotal, name), isExact: totals.isTotalExact(name) },
    ];
    return measures.flatMap(({ weights, isExact }) => {
      const [after, before] = weights;
      const bound = isExact ? "" : "\u2265";
      const amount = html("span", {}, bound + figures.compact(after));
      const cell = html("div", { role: "gridcell" }, amount);
      if (profile.isDifferential) {
        const [change] = figures.change(weights, (size) => figures.compact(size));
        const trend = after === before ? "same" : after > before ? "grew" : "shrank";
        return [cell, html("div", { role: "gridcell", class: trend }, html("span", {}, change))];
      }
      cell.append(html("b", {}, bound + figures.share(after, AFTER)));
      cell.style.setProperty("--share", `${(100 * Number(after)) / Number(totals.sums[AFTER])}%`);
      return [cell];
    });
  }

  /** @param {number} name */
  rowOf(name) {
    const title = shownName(this.figures.totals.profile, name);
    const label = fitLabel(title, this.nameWidth, (text) => this.ruler.measureText(text).width);
    const opener = html("button", { tabindex: "-1", title: "Callers and callees" }, "\u21c5");
    const cell = html(
      "div",
      { role: "gridcell", title },
      html("span", {}, label),
      name ? opener : "",
    );
    const row = html(
      "div",
      { class: "row", role: "row", "data-name": String(name) },
      ...this.cellsOf(name),
      cell,
    );
    row.style.height = `${this.rowHeight}px`;
    return row;
  }

  draw() {
    const { scroller, rowHeight, view } = this;
    const top = scroller.scrollTop * this.gearing;
    const first = Math.floor(top / rowHeight);
    const last = Math.ceil((top + scroller.clientHeight) / rowHeight);
    this.wholeRows = this.rows.slice(
      Math.ceil(top / rowHeight),
      Math.floor((top + scroller.clientHeight) / rowHeight),
    );
    view.style.height = `${Math.min(scroller.clientHeight, this.rows.length * rowHeight)}px`;
    view.replaceChildren(
      ...this.rows.slice(first, last).map((name, i) => {
        const row = this.rowOf(name);
        row.setAttribute("aria-rowindex", String(first + i + 2));
        row.style.top = `${(first + i) * rowHeight - top}px`;
        return row;
      }),
    );
    this.pinned.replaceChildren();
    this.mark(this.current, this.hovered);
  }

  /**
   * Marks the rows of two functions. One that is out of view is pinned over the last row, so that
   * the top of the table stays where it is.
   * @param {number} current
   * @param {number} hovered
   */
  mark(current, hovered) {
    const { pinned } = this;
    this.current = current;
    this.hovered = hovered;
    const name = hovered < 0 ? current : hovered;
    if (name < 0 || this.wholeRows.includes(name) || !this.figures.totals.isFunction(name))
      pinned.replaceChildren();
    else if (nameOfRow(pinned.firstElementChild) !== name) pinned.replaceChildren(this.rowOf(name));
    for (const row of [...this.view.children, ...pinned.children]) {
      row.setAttribute("aria-selected", String(nameOfRow(row) === current));
      row.classList.toggle("hovered", nameOfRow(row) === hovered);
    }
  }

  /** @param {number} name */
  scrollTo(name) {
    const { scroller, rowHeight, gearing } = this;
    const index = this.rows.indexOf(name);
    if (index < 0 || this.wholeRows.includes(name)) return;
    const top = scroller.scrollTop * gearing;
    scroller.scrollTop =
      Math.min(Math.max(top, (index + 2) * rowHeight - scroller.clientHeight), index * rowHeight) /
      gearing;
    this.draw();
  }
}

/** @param {Element | null} row */
function nameOfRow(row) {
  return Number(row?.getAttribute("data-name") ?? -1);
}
