// The search: its result, and the visits to its matches.
import { describeMatches } from "./describe.js";
import { button, html } from "./elements.js";
import { DOT, counted, grouped } from "./figures.js";
import { Matches } from "./matches.js";
import { Searcher, patternFor } from "./search.js";
import { holds, sizeOf } from "./views.js";
/** @typedef {import("./search.js").Found} Found */
/** @typedef {import("./views.js").Frame} Frame */
/** @typedef {import("./views.js").Part} Part */

const MOST_VISITS = 1000;

/** A match that is zoomed to is at least this many times as wide as the labels' size. */
const LABEL_WIDTH = 6;

export class Finder {
  /** @param {import("./viewer.js").Viewer} viewer */
  constructor(viewer) {
    this.viewer = viewer;
    this.searcher = new Searcher(viewer.profile.names);
    /** @type {Found | null} */
    this.found = null;
    /** @type {Matches | null} */
    this.matches = null;
    /** @type {Uint8Array | null} the names that the table lists */
    this.filter = null;
    /**
     * The zoom at which the reader last was by their own choice. All the zooms to matches since are
     * one step of the history.
     * @type {{zoom: Frame | null, hasStepped: boolean}}
     */
    this.start = { zoom: null, hasStepped: false };
    /** @type {{frames: Frame[], areAll: boolean} | null} the matches, in the order of the visits */
    this.visits = null;
    this.visited = -1;
    /** @type {(1 | -1)[]} the visits that were asked for while the search was running */
    this.waitingVisits = [];
  }

  /**
   * @param {string} pattern
   * @param {boolean} matchesCase
   * @param {boolean} [showsMatch]
   */
  search(pattern, matchesCase, showsMatch = true) {
    const { viewer } = this;
    this.setPattern(pattern, matchesCase);
    /** @param {Found | null} found */
    const report = (found) => {
      this.filter = found?.isMatch ?? null;
      this.accept(found);
      if (showsMatch) this.showMatch();
      for (const step of this.waitingVisits.splice(0)) this.visit(step);
    };
    if (pattern) this.searcher.find(pattern, matchesCase, report);
    else report(null);
    viewer.showBusy();
  }

  clear() {
    this.search("", this.viewer.place.matchesCase);
  }

  /**
   * Marks one function, and leaves the table as it is.
   * @param {number} name
   */
  mark(name) {
    const { names } = this.viewer.profile;
    const isMatch = new Uint8Array(names.length);
    isMatch[name] = Number(name > 0);
    this.setPattern(names[name], this.viewer.place.matchesCase);
    this.accept(name > 0 ? { isMatch, kind: "name" } : null);
    this.showMatch();
  }

  /** Ends the search, without drawing. */
  unmark() {
    this.setPattern("", this.viewer.place.matchesCase);
    this.found = this.matches = this.filter = null;
  }

  /**
   * @param {string} pattern
   * @param {boolean} matchesCase
   */
  setPattern(pattern, matchesCase) {
    const { viewer } = this;
    const { input, buttons } = viewer.page;
    this.searcher.cancel();
    this.waitingVisits = [];
    viewer.setPlace({ pattern, matchesCase });
    if (input.value !== pattern) input.value = pattern;
    buttons.matchCase.setAttribute("aria-pressed", String(matchesCase));
    buttons.clear.classList.toggle("unseen", !pattern);
  }

  /** @param {Found | null} found */
  accept(found) {
    this.found = found;
    this.matches = null;
    this.viewer.page.input.setAttribute("aria-invalid", String(Boolean(found?.fault)));
    this.update();
    this.viewer.redraw();
  }

  /** Follows a change of the search, the view or the range. */
  update() {
    const { totals } = this.viewer.view;
    const isMatch = this.found?.isMatch;
    if (this.matches?.totals !== totals)
      this.matches = isMatch ? new Matches(totals, isMatch) : null;
    this.visits = null;
    this.visited = -1;
  }

  /** Follows a step that the reader took. */
  restart() {
    this.start = { zoom: this.viewer.zoom, hasStepped: false };
    this.update();
  }

  /**
   * The widest matches: those within the reader's zoom, and then the others.
   * @param {Matches} matches
   * @param {number} limit
   */
  list(matches, limit) {
    const { zoom } = this.start;
    const roots = this.viewer.view.parts.map((part) => ({ part, box: part.tree.root }));
    const inside = matches.widest(zoom ? [zoom] : roots, limit);
    if (!zoom || !inside.areAll) return inside;
    const outside = matches.widest(roots, limit - inside.frames.length, zoom);
    return { frames: inside.frames.concat(outside.frames), areAll: outside.areAll };
  }

  /** Brings the widest match into view, unless one is there. */
  showMatch() {
    const { matches, viewer } = this;
    if (!matches) return;
    if (this.start.hasStepped) this.zoomTo(this.start.zoom);
    const [widest] = viewer.graph.showsMatch() ? [] : this.list(matches, 1).frames;
    if (!widest) return;
    this.zoomToSee(widest, 1);
    viewer.reveal(widest);
  }

  /** @param {1 | -1} step */
  visit(step) {
    if (this.searcher.isWaiting) this.waitingVisits.push(step);
    if (this.searcher.isWaiting || !this.matches) return;
    const { frames } = (this.visits ??= this.list(this.matches, MOST_VISITS));
    if (frames.length === 0) return;
    this.visited =
      (Math.max(this.visited, -Math.max(step, 0)) + step + frames.length) % frames.length;
    const { viewer } = this;
    const frame = frames[this.visited];
    this.zoomToSee(frame, viewer.settings.fontSize);
    viewer.cursor.select(frame);
    this.showResult();
    viewer.reveal(frame);
  }

  /**
   * Zooms no further from the reader's own zoom than it takes to see a frame.
   * @param {Frame} frame
   * @param {number} leastWidth
   */
  zoomToSee(frame, leastWidth) {
    const { viewer } = this;
    const { part } = frame;
    const zoom = holds(this.start.zoom, frame) ? this.start.zoom : null;
    const { panes, width } = viewer.layOut(zoom);
    if (panes.some((pane) => pane.part === part && sizeOf(frame) * pane.scale >= leastWidth)) {
      this.zoomTo(zoom);
      return;
    }
    // The outermost frame in which the match is wide enough for a label.
    const widest = (sizeOf(frame) * width) / (LABEL_WIDTH * viewer.settings.fontSize);
    const callers = frame.box.lineage().map((box) => ({ part, box }));
    this.zoomTo(
      callers.find((outer) => viewer.canZoomTo(outer) && sizeOf(outer) <= widest) ?? frame,
    );
  }

  /** @param {Frame | null} frame */
  zoomTo(frame) {
    const { viewer, start } = this;
    const zoom = viewer.view.trailTo(frame);
    if (String(zoom) === String(viewer.view.trailTo(viewer.zoom))) return;
    viewer.setPlace({ zoom }, !start.hasStepped);
    start.hasStepped = true;
    viewer.applyZoom();
    viewer.redraw(true);
  }

  /** @param {Matches} matches */
  areOutsideView(matches) {
    const { view } = this.viewer;
    const holdsMatch = (/** @type {Part} */ part) =>
      matches.weightIn({ part, box: part.tree.root }) > 0;
    return view.subject > 0 && matches.names.length > 0 && !view.parts.some(holdsMatch);
  }

  leaveCallers() {
    this.viewer.go({ subject: 0, zoom: [] });
    this.showMatch();
  }

  /**
   * @param {Found} found
   * @param {Matches} matches
   */
  summary(found, matches) {
    const { viewer, visits, visited } = this;
    const text = describeMatches(viewer.figures, matches, found, viewer.zoom);
    if (!visits || visited < 0) return text;
    const count = grouped(visits.frames.length);
    const all = visits.areAll ? count : `the ${count} widest`;
    return `${text}${DOT}at box ${grouped(visited + 1)} of ${all}`;
  }

  showResult() {
    const { viewer, found, matches } = this;
    const { result } = viewer.page;
    /** @param {string} text */
    const warn = (text) => result.append(html("span", { class: "caution" }, text));
    /** @type {(element: HTMLButtonElement, action: () => void) => void} */
    const offer = (element, action) =>
      result.appendChild(element).addEventListener("click", action);
    result.replaceChildren();
    if (found?.fault) warn(found.fault);
    if (!found || !matches) return;
    result.append(html("span", {}, this.summary(found, matches)));
    if (!matches.areAllInTree) warn("Some of its frames were too thin to keep, and are not marked");
    if (this.areOutsideView(matches)) {
      warn("No match is drawn among these callers and callees");
      offer(button("leave", "Show in the graph", "Show the matches in the whole graph"), () =>
        this.leaveCallers(),
      );
    }
    if (found.others) {
      const label = `Add ${counted(found.others, "similar name")}`;
      offer(button("widen", label, "Match every name that contains this one"), () =>
        this.search(patternFor(viewer.place.pattern.trim()), viewer.place.matchesCase),
      );
    }
  }
}
