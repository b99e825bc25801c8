// The strip of time: a bar for each window, over which a stretch is chosen.
import { drawTicks } from "./axis.js";
import { contextOf, resetCanvas, themeColour } from "./draw.js";
import { button, html } from "./elements.js";
import { DOT } from "./figures.js";
import { AFTER } from "./profile.js";
/** @typedef {import("./totals.js").Range} Range */

const STRIP_HEIGHT = 40;

/** @param {number} seconds */
function inSeconds(seconds) {
  return `${seconds.toLocaleString("en-US", { maximumFractionDigits: 3 })} s`;
}

export class Strip {
  /**
   * @param {HTMLElement} element
   * @param {import("./figures.js").Figures} figures of the whole profile
   * @param {(range: Range, isNew: boolean) => void} choose `isNew` is false while a drag goes on
   */
  constructor(element, figures, choose) {
    this.whole = figures;
    this.profile = figures.totals.profile;
    this.choose = choose;
    const { windows } = this.profile;
    const last = windows[windows.length - 1];
    this.duration = last.start + last.length;
    /** @type {Range} */
    this.range = null;
    /** The window from which the range was extended, and the one to which it was. */
    this.anchor = 0;
    this.focus = 0;
    this.rates = this.ratesOf(() => true);
    /** @type {number[]} */
    this.matchedRates = [];
    /** @type {import("./matches.js").Matches | null} */
    this.matches = null;

    const label = "Time; drag, or use the arrow keys and Shift, to choose a stretch";
    this.canvas = html("canvas", {});
    this.track = html(
      "div",
      { id: "track", tabindex: "0", role: "application", "aria-label": label },
      this.canvas,
    );
    this.ticks = html("div", { class: "ticks" });
    this.caption = html("span", { id: "stretch", role: "status" });
    this.reset = button("all-time", "All time", "Show the whole recording");
    element.append(
      html("div", { class: "group" }, this.caption, this.reset),
      this.track,
      this.ticks,
    );
    this.bind();
  }

  /**
   * By window, the weight in a second of some stacks. Windows can differ in length.
   * @param {(node: number) => boolean} counts
   */
  ratesOf(counts) {
    const { windows, stackEnd, stackWeights } = this.profile;
    return windows.map(({ from, to, length }) => {
      let sum = 0;
      for (let stack = from; stack < to; stack++)
        if (counts(stackEnd[stack])) sum += Number(stackWeights[AFTER][stack]);
      return length > 0 ? sum / length : 0;
    });
  }

  bind() {
    const { track } = this;
    let isNew = true;
    track.addEventListener("pointerdown", (event) => {
      const hasChanged = event.button === 0 ? this.press(event) : null;
      if (hasChanged === null) return;
      track.setPointerCapture(event.pointerId);
      isNew = !hasChanged;
    });
    track.addEventListener("pointermove", (event) => {
      if (track.hasPointerCapture(event.pointerId) && this.dragTo(event, isNew)) isNew = false;
    });
    track.addEventListener("keydown", (event) => this.handleKey(event));
    this.reset.addEventListener("click", () => this.choose(null, true));
    new ResizeObserver(() => this.draw()).observe(track);
  }

  /**
   * @param {PointerEvent} event
   * @returns {boolean | null} whether the range has changed; null if no drag begins here
   */
  press(event) {
    if (!event.shiftKey || !this.range) this.anchor = this.windowAt(event);
    return this.dragTo(event, true);
  }

  /**
   * @param {PointerEvent} event
   * @param {boolean} isNew
   */
  dragTo(event, isNew) {
    return this.extendTo(this.windowAt(event), isNew);
  }

  get invitation() {
    return "Drag over the bars to see a stretch of time";
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    /** @type {Record<string, number>} */
    const steps = { ArrowRight: 1, ArrowLeft: -1, End: Infinity, Home: -Infinity };
    if (!Object.hasOwn(steps, event.key) || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    const last = this.profile.windows.length - 1;
    const from = this.range ? this.focus : steps[event.key] > 0 ? -1 : last + 1;
    const to = Math.max(Math.min(from + steps[event.key], last), 0);
    if (!event.shiftKey || !this.range) this.anchor = to;
    this.extendTo(to, !this.range);
  }

  /**
   * Returns whether the range has changed.
   * @param {number} focus
   * @param {boolean} isNew
   */
  extendTo(focus, isNew) {
    this.focus = focus;
    /** @type {Range} */
    const range = [Math.min(this.anchor, focus), Math.max(this.anchor, focus)];
    if (String(range) === String(this.range)) return false;
    this.choose(range, isNew);
    return true;
  }

  /**
   * The window under the pointer, or in a gap the nearest.
   * @param {PointerEvent} event
   */
  windowAt({ clientX }) {
    const { left, width } = this.track.getBoundingClientRect();
    const time = ((clientX - left) / width) * this.duration;
    const { windows } = this.profile;
    const index = windows.findIndex(
      ({ start, length }, i) => time < (start + length + (windows[i + 1]?.start ?? Infinity)) / 2,
    );
    return Math.max(index, 0);
  }

  /**
   * @param {import("./figures.js").Figures} figures
   * @param {import("./matches.js").Matches | null} matches
   */
  show(figures, matches) {
    const { range, sums } = figures.totals;
    this.range = range;
    if (range && !(range.includes(this.anchor) && range.includes(this.focus)))
      [this.anchor, this.focus] = range;
    if (matches?.isMatch !== this.matches?.isMatch) {
      const outermost = matches?.depths().outermost;
      this.matchedRates = outermost ? this.ratesOf((node) => outermost[node] > 0) : [];
    }
    this.matches = matches;
    this.reset.classList.toggle("unseen", !range);
    this.caption.textContent = range ? this.describe(range, sums[AFTER]) : this.invitation;
    this.draw();
  }

  /**
   * @param {number[]} range
   * @param {number} weight
   */
  describe([first, last], weight) {
    const { whole, profile } = this;
    const { epoch } = whole.settings;
    const times = [
      profile.windows[first].start,
      profile.windows[last].start + profile.windows[last].length,
    ];
    const clauses = [times.map(inSeconds).join(" to ")];
    if (epoch !== null) {
      const [from, to] = times.map((time) =>
        new Date(epoch + Math.round(time * 1000)).toISOString().slice(0, 19).replace("T", " "),
      );
      clauses.push(`${from} to ${to.slice(from.slice(0, 10) === to.slice(0, 10) ? 11 : 0)} UTC`);
    }
    clauses.push(`${whole.amount(weight)}, ${whole.share(weight, AFTER)} of all`);
    return clauses.join(DOT);
  }

  draw() {
    const { canvas, range, rates, duration } = this;
    const width = this.track.clientWidth;
    resetCanvas(canvas, width, STRIP_HEIGHT);
    const context = contextOf(canvas);
    const { windows } = this.profile;
    const xOf = (/** @type {number} */ time) => Math.round((time / duration) * width);
    const highest = rates.reduce((a, b) => Math.max(a, b));
    if (range) {
      const [left, right] = [
        windows[range[0]].start,
        windows[range[1]].start + windows[range[1]].length,
      ].map(xOf);
      context.fillStyle = themeColour(canvas, "chosen");
      context.fillRect(left, 0, Math.max(right - left, 1), STRIP_HEIGHT);
    }
    for (const [list, colour] of /** @type {const} */ ([
      [rates, "bar"],
      [this.matchedRates, "match"],
    ])) {
      context.fillStyle = themeColour(canvas, colour);
      list.forEach((rate, i) => {
        const left = xOf(windows[i].start);
        const room = xOf(windows[i].start + windows[i].length) - left;
        const height = rate > 0 ? Math.max((rate / highest) * STRIP_HEIGHT, 1) : 0;
        context.globalAlpha = !range || (range[0] <= i && i <= range[1]) ? 1 : 0.35;
        context.fillRect(
          Math.min(left, width - 1),
          STRIP_HEIGHT - height,
          room > 3 ? room - 1 : Math.max(room, 1),
          height,
        );
      });
    }
    drawTicks(this.ticks, [{ left: 0, width, time: 0 }], width, duration / width, "s");
  }
}
