// The place that the reader is looking at, the steps to and from it, and its drawing.
import { Address } from "./address.js";
import { drawChartAxis } from "./axis.js";
import { showCaption, showReading, showRowsBeyond } from "./captions.js";
import { Colours } from "./colours.js";
import { Cursor } from "./cursor.js";
import { Painter } from "./draw.js";
import { Figures } from "./figures.js";
import { Finder } from "./finder.js";
import { Graph } from "./graph.js";
import { HeatMap } from "./heatmap.js";
import { Layout } from "./layout.js";
import { Steps } from "./steps.js";
import { Strip } from "./strip.js";
import { FunctionTable } from "./table.js";
import { Shape, Totals } from "./totals.js";
import { View, sizeOf } from "./views.js";
/** @typedef {import("./address.js").Place} Place */
/** @typedef {import("./views.js").Frame} Frame */

export class Viewer {
  /**
   * @param {import("./profile.js").Profile} profile
   * @param {import("./settings.js").Settings} settings
   * @param {import("./page.js").Page} page
   */
  constructor(profile, settings, page) {
    this.profile = profile;
    this.settings = settings;
    this.page = page;
    this.address = new Address(profile, settings.isReversed);
    this.steps = new Steps();
    /** How many more steps to undo once the browser has gone back. */
    this.waitingUndos = 0;
    this.place = this.address.home;
    this.ofAll = new Figures(settings, new Totals(new Shape(profile, settings.isOffCpu), null));
    this.figures = this.ofAll;
    this.view = new View(this.figures.totals, this.place, settings.isIcicle);
    /** @type {Frame | null} */
    this.zoom = null;

    this.cursor = new Cursor(this);
    this.finder = new Finder(this);
    this.painter = new Painter(new Colours(profile, settings), page.canvas);
    this.graph = new Graph(settings.rowHeight, page.scroller, page.sheet, this.layOut(null));
    this.table = new FunctionTable(page.table, this.figures, {
      choose: (name) => this.chooseRow(name),
      open: (name) => this.showCallers(name),
      point: (name) => this.cursor.pointAtRow(name),
    });
    page.strip.hidden = profile.windows.length < 2;
    /** @type {(range: import("./totals.js").Range, isNew: boolean) => void} */
    const choose = (range, isNew) => this.go({ range }, isNew);
    /** @type {Strip | null} */
    this.strip = null;
    if (page.heatMap) this.strip = new HeatMap(page.strip, this.ofAll, choose, page.heatMap);
    else if (!page.strip.hidden) this.strip = new Strip(page.strip, this.ofAll, choose);
  }

  // Going to a place

  get departure() {
    const selected = this.view.trailTo(this.cursor.selected);
    return { place: this.place, selected, rootInView: this.graph.rootInView };
  }

  /**
   * Changes the place and the URL, and nothing on the screen.
   * @param {Partial<Place>} changes
   * @param {boolean} [isStep] whether going back should return to the place before
   */
  setPlace(changes, isStep) {
    const place = { ...this.place, ...changes };
    if (isStep) this.steps.add(this.departure, this.address.urlOf(place));
    else this.steps.replace(this.address.urlOf(place));
    this.place = place;
  }

  /**
   * @param {Partial<Place>} changes
   * @param {boolean} [isStep]
   */
  go(changes, isStep = true) {
    const before = String(this.view.trailTo(this.zoom));
    this.setPlace(changes, isStep);
    const isSameView = this.applyView();
    this.applyZoom();
    this.finder.restart();
    this.redraw(!isSameView || before !== String(this.view.trailTo(this.zoom)));
  }

  /** Makes the view that the place asks for. Returns whether it has the same frames as the last. */
  applyView() {
    const { place, view, cursor } = this;
    if (String(place.range) !== String(this.figures.totals.range)) {
      const { totals } = this.ofAll;
      this.figures = place.range
        ? new Figures(this.settings, new Totals(totals.shape, place.range, totals))
        : this.ofAll;
    }
    const { totals } = this.figures;
    if (view.suits(totals, place)) return true;
    this.view = new View(totals, place, this.settings.isIcicle);
    const isSame = view.suits(view.totals, place);
    cursor.selected = isSame ? this.view.follow(view.trailTo(cursor.selected)) : null;
    return isSame;
  }

  /** The place keeps a zoom that this stretch of time lacks, since the next may have it. */
  applyZoom() {
    const frame = this.view.follow(this.place.zoom);
    this.zoom = frame && this.canZoomTo(frame) ? frame : null;
    this.cursor.lift();
  }

  /** Shows the place and the search that the URL gives. */
  openAddress() {
    const place = this.address.read();
    this.go(place, false);
    this.setPlace({ zoom: this.view.trailTo(this.zoom) });
    this.cursor.select(this.zoom);
    this.redraw(true);
    this.finder.search(place.pattern, place.matchesCase, this.zoom === null);
  }

  // Going back

  /**
   * Shows a place as the reader left it. The search is not a step, and stays.
   * @param {Place} place
   */
  returnTo(place) {
    const { cursor, graph } = this;
    const departure = this.steps.departures[this.steps.count];
    const { pattern, matchesCase } = this.place;
    this.go({ ...place, pattern, matchesCase }, false);
    if (departure) graph.scrollTo(departure.rootInView);
    const frames = [cursor.selected, this.view.follow(departure?.selected ?? [])];
    cursor.selected = frames.find((frame) => frame && graph.layout.locate(frame)) ?? this.zoom;
    cursor.show();
    if (cursor.selected) graph.reveal(cursor.selected);
    this.paint();
  }

  /**
   * A step can end where it began, as when the matches lead back to the reader's zoom. Undoing it
   * shows nothing, so the one before is undone as well.
   * @param {Place} place
   */
  undoTo(place) {
    const before = this.address.urlOf(this.place);
    this.returnTo(place);
    if (this.address.urlOf(this.place) === before) this.undo();
  }

  followHistory() {
    const { isGoingBack } = this.steps;
    if (this.steps.follow(this.departure)) this.openAddress();
    else if (isGoingBack) this.undoTo(this.address.read());
    else this.returnTo(this.address.read());
    for (; this.waitingUndos > 0 && !this.steps.isGoingBack; this.waitingUndos--) this.undo();
    this.showBusy();
  }

  /** What to undo where there is no step: a link can open on a zoom. */
  get outerPlace() {
    const { zoom, subject, range } = this.place;
    if (zoom.length > 0) return { zoom: [] };
    if (subject) return { subject: 0 };
    return range && { range: null };
  }

  /** Undoes the last step, or failing that the search. */
  undo() {
    if (this.steps.isGoingBack) {
      this.waitingUndos++;
    } else if (this.steps.canGoBack) {
      const place = this.steps.back();
      if (place) this.undoTo(place);
    } else if (this.outerPlace) {
      this.returnTo({ ...this.place, ...this.outerPlace });
    } else {
      this.finder.clear();
    }
    this.showBusy();
  }

  // Commands

  /**
   * A root usually has the whole width already, but not beside what vanished or with --total.
   * @param {Frame} frame
   */
  canZoomTo(frame) {
    if (frame.box.parent) return true;
    return !this.view.subject && (this.view.parts.length > 1 || sizeOf(frame) < this.span);
  }

  /**
   * Selects a frame and zooms to it. From within a zoom, the root leads out of it.
   * @param {Frame | null} frame
   */
  zoomTo(frame) {
    if (!frame) return;
    this.cursor.select(frame);
    const isOut = !this.canZoomTo(frame) || (this.zoom && !frame.box.parent);
    const zoom = this.view.trailTo(isOut ? null : frame);
    if (String(zoom) !== String(this.place.zoom)) this.go({ zoom });
  }

  reset() {
    if (this.outerPlace) this.go({ zoom: [], subject: 0, range: null });
  }

  invert() {
    this.go({ isInverted: this.view.subject > 0 || !this.place.isInverted, subject: 0, zoom: [] });
  }

  /** A function's callers and callees are merged, and so have no order in time. */
  get order() {
    return this.place.subject && this.place.order === "time" ? "name" : this.place.order;
  }

  changeOrder() {
    const { orders } = this.address;
    const order = orders[(orders.indexOf(this.order) + 1) % orders.length];
    const keepsFrames = this.view.suits(this.view.totals, { ...this.place, order });
    this.go({ order, zoom: keepsFrames ? this.place.zoom : [] });
  }

  /**
   * Whether it is a frame's name, and not the root's or that of what was pruned.
   * @param {number} name
   */
  isNamed(name) {
    return name > 0 && name !== this.profile.omitted;
  }

  /** @param {number} name */
  showCallers(name) {
    const { finder, cursor } = this;
    if (!this.isNamed(name) || (name === this.place.subject && !this.zoom)) return;
    if (this.profile.isInWaker[name] && !this.ofAll.totals.isFunction(name)) return;
    // A search for the function would fade all the rest, and the zoom to its match is of no more use.
    const isMarked = finder.matches?.names.join() === String(name);
    if (isMarked) finder.unmark();
    this.go({ subject: name, zoom: [] }, !(isMarked && finder.start.hasStepped));
    cursor.select(this.graph.layout.rowAt(0)[0] ?? null);
    cursor.chosenRow = name;
  }

  /** @param {number} name */
  chooseRow(name) {
    this.cursor.chooseRow(name);
    if (this.place.subject) this.showCallers(name);
    else this.finder.mark(name);
    this.table.scrollTo(name);
  }

  // Drawing

  /** The least weight that the graph's width stands for. */
  get span() {
    return this.view.subject ? 0 : Number(this.figures.wholes[0]) / Number(this.settings.quantum);
  }

  /** @param {Frame | null} zoom */
  layOut(zoom) {
    return new Layout(this.view, {
      zoom,
      width: this.page.sheet.clientWidth,
      span: this.span,
      isByWeight: this.order === "weight",
      matches: this.finder.matches,
    });
  }

  /**
   * Shows everything again.
   * @param {boolean} [scrollsToStart]
   */
  redraw(scrollsToStart) {
    const { page, place, graph, figures, view, finder } = this;
    const { buttons } = page;
    buttons.back.disabled = !this.steps.canGoBack && !this.outerPlace;
    buttons.reset.disabled = !this.outerPlace;
    buttons.invert.setAttribute("aria-pressed", String(place.isInverted && !place.subject));
    buttons.order.textContent = `By ${this.order}`;
    // A function's callers and its callees together are no deeper than twice the profile.
    const rowCount = (view.subject ? 2 : 1) * this.profile.deepest + 1;
    page.scroller.style.flexBasis = `${rowCount * graph.rowHeight}px`;
    page.empty.hidden = view.parts.length > 0;
    graph.layout = this.layOut(this.zoom);
    showCaption(page, figures, view, graph.layout);
    showReading(page, figures, view, this.order);
    drawChartAxis(page.axis, graph.layout, this.settings);
    finder.showResult();
    this.strip?.show(figures, finder.matches);
    this.table.show(figures, finder.filter);
    // The words around the graph decide how much room it has.
    this.cursor.show();
    graph.resize();
    if (scrollsToStart) graph.scrollToStart();
    else graph.scrollTo(graph.rootInView);
    this.paint();
    this.showBusy();
  }

  /** Follows a change of the graph's size. */
  fit() {
    const { graph, page } = this;
    if (page.sheet.clientWidth !== graph.layout.width) {
      this.redraw();
    } else if (page.scroller.clientHeight !== graph.height) {
      graph.resize();
      graph.scrollTo(graph.rootInView);
      this.paint();
    }
  }

  /** @param {Frame} frame */
  reveal(frame) {
    this.fit();
    this.graph.reveal(frame);
    this.paint();
  }

  /** Shows the rows that are in view. */
  paint() {
    this.painter.draw(this.graph);
    showRowsBeyond(this.page, this.graph);
    this.cursor.show();
  }

  showBusy() {
    const isBusy =
      this.steps.isGoingBack || this.finder.searcher.isWaiting || this.cursor.isCopying;
    this.page.root.setAttribute("aria-busy", String(isBusy));
  }
}
