// The static heat map as the strip of time: a drag over its cells chooses the stretch that is shown.
import { button, copyText } from "./elements.js";
import { DOT } from "./figures.js";
import { AFTER } from "./profile.js";
import { Strip } from "./strip.js";
/** @typedef {import("./totals.js").Range} Range */

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
function svgElement(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/**
 * The last line of a cell's tooltip, as its words: --from, a time, --to and a time.
 * @param {{element: Element}} cell
 */
function optionsOf({ element }) {
  return (element.textContent?.split("\n").pop() ?? "").split(" ");
}

export class HeatMap extends Strip {
  /**
   * @param {HTMLElement} element
   * @param {import("./figures.js").Figures} figures of the whole profile
   * @param {(range: Range, isNew: boolean) => void} choose
   * @param {SVGElement} picture the group "heatmap"
   */
  constructor(element, figures, choose, picture) {
    super(element, figures, choose);
    const count = Number(picture.dataset.windows);
    this.columnSeconds = Number(picture.dataset.column);
    /** How many of the input's windows payload.c has joined into each of the profile's. */
    this.joined = 1;
    while (Math.ceil(count / this.joined) > this.profile.windows.length) this.joined *= 2;
    const paths = Array.from(picture.querySelectorAll("#cells > [data-first]"));
    const starts = paths.map((path) => Number(path.getAttribute("data-first"))).concat(count);
    this.cells = paths.map((path, i) => ({
      element: path,
      range: this.rangeOf(starts[i], starts[i + 1]),
    }));
    this.indices = new Map(paths.map((path, i) => [path, i]));
    /** The range of the cell or the episode on which the drag began. */
    this.origin = this.cells[0].range;

    this.veil = svgElement("path", { id: "veil" });
    this.marks = svgElement("path", { id: "marks" });
    picture.querySelector("#cells")?.after(this.veil, this.marks);
    picture.classList.remove("dark");
    const top = Number(picture.dataset.top);
    const [width, height] = ["width", "height"].map((name) =>
      Number(document.documentElement.getAttribute(name)),
    );
    const frame = svgElement("svg", {
      viewBox: `12 ${top} ${width - 12} ${height - top}`,
      preserveAspectRatio: "xMinYMin",
    });
    frame.append(picture);
    element.classList.add("heat");
    this.track.replaceChildren(frame);
    this.ticks.remove();
    this.copier = button("copy-range", "Copy range", "Copy the options for fg-filter and fg-fold");
    this.copier.addEventListener("click", () => copyText(this.options));
    this.reset.before(this.copier);
  }

  /**
   * @param {number} first of the input's windows
   * @param {number} end
   * @returns {[number, number]}
   */
  rangeOf(first, end) {
    return [Math.floor(first / this.joined), Math.floor((end - 1) / this.joined)];
  }

  /**
   * @param {PointerEvent} event
   * @returns {[number, number] | undefined} of the cell, the episode or the finding at the pointer
   */
  rangeAt({ clientX, clientY }) {
    const target = document.elementFromPoint(clientX, clientY)?.closest("[data-first]");
    if (!target) return undefined;
    const { first, end } = /** @type {SVGElement} */ (target).dataset;
    if (end) return this.rangeOf(Number(first), Number(end));
    return this.cells[this.indices.get(target) ?? 0].range;
  }

  /**
   * @param {[number, number] | undefined} range
   * @param {boolean} isNew
   */
  reach(range, isNew) {
    if (!range) return false;
    const isLater = range[0] >= this.origin[0];
    this.anchor = this.origin[isLater ? 0 : 1];
    return this.extendTo(range[isLater ? 1 : 0], isNew);
  }

  /** @param {PointerEvent} event */
  press(event) {
    const range = this.rangeAt(event);
    if (!range) return null;
    if (!event.shiftKey || !this.range) this.origin = range;
    return this.reach(range, true);
  }

  /**
   * @param {PointerEvent} event
   * @param {boolean} isNew
   */
  dragTo(event, isNew) {
    return this.reach(this.rangeAt(event), isNew);
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    const { cells, profile } = this;
    const current = cells.findIndex(({ range }) => range[1] >= this.focus);
    const startOf = (/** @type {number} */ cell) => profile.windows[cells[cell].range[0]].start;
    /** @param {number} columns */
    const across = (columns) => {
      const time = startOf(current) + columns * this.columnSeconds + 0.002;
      const after = cells.findIndex((cell, i) => startOf(i) > time);
      return after < 0 ? Infinity : after - 1;
    };
    /** @type {Record<string, () => number>} */
    const moves = {
      ArrowUp: () => cells.filter(({ range }) => range[1] <= cells[current].range[1]).length,
      ArrowDown: () => current - 1,
      ArrowRight: () => across(1),
      ArrowLeft: () => across(-1),
      Home: () => 0,
      End: () => Infinity,
    };
    if (!Object.hasOwn(moves, event.key) || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    const wanted = this.range || event.key === "End" ? moves[event.key]() : 0;
    const { range } = cells[Math.max(Math.min(wanted, cells.length - 1), 0)];
    if (!event.shiftKey || !this.range) this.origin = range;
    this.reach(range, !this.range);
  }

  /** @param {{range: number[]}} cell */
  isChosen({ range: [first, last] }) {
    return !this.range || (last >= this.range[0] && first <= this.range[1]);
  }

  /** The --from and --to of the cells that are chosen. */
  get options() {
    const chosen = this.cells.filter((cell) => this.isChosen(cell));
    if (chosen.length === 0) return "";
    const [from, to] = [chosen[0], chosen[chosen.length - 1]].map(optionsOf);
    return [...from.slice(0, 2), ...to.slice(2)].join(" ");
  }

  get invitation() {
    return "Drag over the cells, or click a numbered burst or gap, to see its flame graph";
  }

  /**
   * @param {number[]} range
   * @param {number} weight
   */
  describe([first, last], weight) {
    const { whole, profile } = this;
    const chosen = this.cells.filter((cell) => this.isChosen(cell));
    const isExact =
      this.joined === 1 && chosen[0]?.range[0] === first && chosen.at(-1)?.range[1] === last;
    const { windows } = profile;
    const seconds = windows[last].start + windows[last].length - windows[first].start;
    return [
      `${isExact ? "" : "about "}${this.options}`,
      `${seconds.toLocaleString("en-US", { maximumFractionDigits: 3 })} s`,
      `${whole.amount(weight)}, ${whole.share(weight, AFTER)} of all`,
    ].join(DOT);
  }

  /** Fades the cells outside the range, and marks those in which the search has a match. */
  draw() {
    /** @param {(cell: HeatMap["cells"][0]) => boolean} isWanted */
    const shapeOf = (isWanted) =>
      this.cells
        .filter(isWanted)
        .map(({ element }) => element.getAttribute("d"))
        .join("");
    /** @param {{range: number[]}} cell */
    const hasMatch = ({ range }) => this.matchedRates.slice(range[0], range[1] + 1).some(Boolean);
    const outside = shapeOf((cell) => !this.isChosen(cell));
    this.veil.setAttribute("d", outside);
    this.marks.setAttribute("d", shapeOf(hasMatch));
    this.copier.classList.toggle("unseen", !this.range);
  }
}
