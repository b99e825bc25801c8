// What the reader is looking at and pointing at, and all that changes it.
import { Address } from "./address.js";
import { drawChartAxis } from "./axis.js";
import {
  fillTooltip,
  outline,
  placeTooltip,
  showCaption,
  showReading,
  showRowsBeyond,
  showStatus,
} from "./captions.js";
import { Colours } from "./colours.js";
import { describeFrame, describeFunction } from "./describe.js";
import { Painter } from "./draw.js";
import { copyText, html } from "./elements.js";
import { Figures } from "./figures.js";
import { Finder } from "./finder.js";
import { Graph } from "./graph.js";
import { Layout } from "./layout.js";
import { neighbourOf } from "./moves.js";
import { Strip } from "./strip.js";
import { FunctionTable } from "./table.js";
import { Shape, Totals } from "./totals.js";
import { View } from "./views.js";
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
    this.place = this.address.home;
    this.ofAll = new Figures(settings, new Totals(new Shape(profile, settings.isOffCpu), null));
    this.figures = this.ofAll;
    this.view = new View(this.figures.totals, this.place, settings.isIcicle);
    /** The view before, which is quick to return to. */
    this.lastView = this.view;
    /** @type {Frame | null} */
    this.zoom = null;
    /** @type {Frame | null} */
    this.selected = null;
    /** @type {Frame | null} */
    this.hovered = null;
    /** The functions that are chosen and pointed at in the table, or -1. */
    this.chosenRow = -1;
    this.hoveredRow = -1;
    /** @type {{selected: number[], rootInView: number}[]} by step, how the reader left it */
    this.departures = [];
    /** How many steps back have been asked for and not yet taken. */
    this.pendingSteps = 0;

    this.finder = new Finder(this);
    this.painter = new Painter(new Colours(profile, settings), page.canvas);
    this.graph = new Graph(settings.rowHeight, page.scroller, page.sheet, this.layOut());
    this.table = new FunctionTable(page.table, this.figures, {
      choose: (name) => this.chooseRow(name),
      open: (name) => this.showCallers(name),
      point: (name) => this.pointAtRow(name),
    });
    page.strip.hidden = profile.windows.length < 2;
    this.strip = page.strip.hidden
      ? null
      : new Strip(page.strip, this.ofAll, (range, isNew) => this.go({ range }, isNew));
  }

  /** The frame that the status line describes, and that commands act on. */
  get currentFrame() {
    return this.hoveredRow < 0 ? (this.hovered ?? this.selected) : null;
  }

  /** Likewise, its function or that of a row; -1 if there is none. */
  get currentName() {
    return this.currentFrame?.box.name ?? (this.hoveredRow < 0 ? this.chosenRow : this.hoveredRow);
  }

  /**
   * Changes the place and the URL, and nothing on the screen.
   * @param {Partial<Place>} changes
   * @param {boolean} [isStep] whether going back should return to the place before
   */
  note(changes, isStep) {
    const previous = this.place;
    if (isStep)
      this.departures[this.address.stepCount] = {
        selected: this.view.trailTo(this.selected),
        rootInView: this.graph.rootInView,
      };
    this.place = { ...previous, ...changes };
    this.address.write(this.place, isStep ? previous : null);
  }

  /**
   * @param {Partial<Place>} changes
   * @param {boolean} [isStep]
   */
  go(changes, isStep = true) {
    const { zoom } = this.place;
    this.note(changes, isStep);
    const isSameView = this.applyView();
    this.applyZoom();
    this.finder.restart();
    this.redraw(!isSameView || String(zoom) !== String(this.place.zoom));
  }

  /** Makes the view that the place asks for. Returns whether it has the same frames as the last. */
  applyView() {
    const { place, view } = this;
    if (String(place.range) !== String(this.figures.totals.range)) {
      const { totals } = this.ofAll;
      this.figures = place.range
        ? new Figures(this.settings, new Totals(totals.shape, place.range, totals))
        : this.ofAll;
    }
    const { totals } = this.figures;
    if (view.suits(totals, place)) return true;
    this.view = this.lastView.suits(totals, place)
      ? this.lastView
      : new View(totals, place, this.settings.isIcicle);
    this.lastView = view;
    const isSame = view.suits(view.totals, place);
    this.selected = isSame ? this.view.follow(view.trailTo(this.selected)) : null;
    return isSame;
  }

  applyZoom() {
    this.zoom = this.view.follow(this.place.zoom);
    this.hovered = null;
    this.page.tooltip.hidden = true;
  }

  /**
   * Shows a place of the history, or one that was typed. The search is not a step, and stays.
   * @param {Place} place
   * @param {boolean} keepsSearch
   */
  arrive(place, keepsSearch) {
    const { pattern, matchesCase } = keepsSearch ? this.place : place;
    const departure = keepsSearch ? this.departures[this.address.stepCount] : undefined;
    this.go({ ...place, pattern, matchesCase }, false);
    this.selected ??= this.view.follow(departure?.selected ?? []) ?? this.zoom;
    if (departure) this.graph.scrollTo(departure.rootInView);
    else this.graph.scrollToStart();
    if (this.selected && !this.graph.layout.locate(this.selected)) this.selected = this.zoom;
    if (this.selected) this.graph.reveal(this.selected);
    this.paint();
    if (!keepsSearch)
      this.finder.search(pattern, matchesCase, place.zoom.length > 0 ? () => {} : undefined);
  }

  followHistory() {
    const pending = Math.max(this.pendingSteps - 1, 0);
    this.pendingSteps = 0;
    this.arrive(this.address.read(), this.address.isOwn);
    for (let i = 0; i < pending; i++) this.undo();
    this.showBusy();
  }

  /** What to undo where the history has no step: a link can open on a zoom. */
  outerPlace() {
    const { zoom, subject, range } = this.place;
    if (zoom.length > 0) return { zoom: [] };
    if (subject) return { subject: 0 };
    return range && { range: null };
  }

  /** Undoes the last step, or failing that the search. */
  undo() {
    const outer = this.outerPlace();
    if (!this.page.keys.hidden) {
      this.page.keys.hidden = true;
    } else if (this.pendingSteps > 0) {
      this.pendingSteps++;
    } else if (this.address.canGoBack) {
      const place = this.address.back();
      if (place) this.arrive(place, true);
      else this.pendingSteps++;
    } else if (outer) {
      this.arrive({ ...this.place, ...outer }, true);
    } else {
      this.finder.search("", this.place.matchesCase);
    }
    this.showBusy();
  }

  /**
   * The root of a part that has the whole width is no zoom.
   * @param {Frame | null} frame
   */
  trailOfZoom(frame) {
    const isWhole =
      frame &&
      !frame.box.parent &&
      this.view.parts.every((part) => part.column === frame.part.column);
    return this.view.trailTo(isWhole ? null : frame);
  }

  /** @param {Frame | null} frame */
  zoomTo(frame) {
    this.select(frame);
    const zoom = this.trailOfZoom(frame);
    if (String(zoom) !== String(this.place.zoom)) this.go({ zoom });
  }

  reset() {
    if (this.outerPlace()) this.go({ zoom: [], subject: 0, range: null });
  }

  invert() {
    this.go({ isInverted: this.view.subject > 0 || !this.place.isInverted, subject: 0, zoom: [] });
  }

  changeOrder() {
    const { orders } = this.address;
    const order = orders[(orders.indexOf(this.place.order) + 1) % orders.length];
    const keepsFrames = this.view.suits(this.view.totals, { ...this.place, order });
    this.go({ order, zoom: keepsFrames ? this.place.zoom : [] });
  }

  /** @param {number} name */
  hasCallers(name) {
    return name > 0 && name !== this.profile.omitted;
  }

  /** @param {number} name */
  showCallers(name) {
    if (!this.hasCallers(name) || (name === this.place.subject && !this.zoom)) return;
    // Otherwise all but the function itself would be faded.
    if (this.finder.matches?.names.join() === String(name)) this.finder.unmark();
    this.go({ subject: name, zoom: [] });
    this.select(this.graph.layout.rowAt(0)[0]);
    this.chosenRow = name;
    this.showCurrent();
  }

  /** @param {number} name */
  chooseRow(name) {
    this.selected = this.hovered = null;
    this.hoveredRow = -1;
    this.chosenRow = name;
    if (this.place.subject) this.showCallers(name);
    else this.finder.mark(name);
    this.table.scrollTo(name);
    this.showCurrent();
  }

  /** @param {number} name */
  pointAtRow(name) {
    if (name === this.hoveredRow) return;
    this.hoveredRow = name;
    this.showCurrent();
  }

  /** @param {Frame | null | undefined} frame none leaves the selection as it is */
  select(frame) {
    if (!frame) return;
    this.selected = frame;
    this.hovered = null;
    this.chosenRow = this.hoveredRow = -1;
    this.page.tooltip.hidden = true;
    this.showCurrent();
  }

  /** @param {import("./moves.js").Direction} direction */
  move(direction) {
    const frame = neighbourOf(this.graph.layout, this.selected, direction);
    if (!frame) return;
    this.select(frame);
    this.graph.reveal(frame);
    this.paint();
  }

  /** @param {MouseEvent} event */
  frameAt({ clientX, clientY }) {
    const { left, top } = this.page.canvas.getBoundingClientRect();
    return this.graph.frameAt(clientX - left, clientY - top);
  }

  /** @param {MouseEvent | null} event null once the pointer has left */
  point(event) {
    const { page } = this;
    const frame = event && this.frameAt(event);
    if (frame !== this.hovered) {
      this.hovered = frame;
      if (frame)
        fillTooltip(page, describeFrame(this.figures, frame, this.zoom, this.view.subject));
      this.showCurrent();
    }
    page.tooltip.hidden = !frame;
    page.canvas.style.cursor = frame ? "pointer" : "";
    if (event && frame) placeTooltip(page, event, frame.part.direction);
  }

  layOut() {
    const { figures, view } = this;
    return new Layout(view, {
      zoom: this.zoom,
      width: this.page.sheet.clientWidth,
      span: view.subject ? 0 : Number(figures.wholes[0]) / Number(this.settings.quantum),
      isByWeight: this.place.order === "weight",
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
    buttons.back.disabled = !this.address.canGoBack && !this.outerPlace();
    buttons.reset.disabled = !this.outerPlace();
    buttons.invert.setAttribute("aria-pressed", String(place.isInverted && !place.subject));
    buttons.order.textContent = `By ${place.order}`;
    // A function's callers and its callees can each be as deep as the profile.
    page.scroller.style.flexBasis = `${((view.subject ? 2 : 1) * this.profile.deepest + 1) * graph.rowHeight}px`;
    page.empty.hidden = view.parts.length > 0;
    graph.layout = this.layOut();
    showCaption(page, figures, view, graph.layout);
    showReading(page, figures, view, place.order);
    drawChartAxis(page.axis, graph.layout, this.settings);
    finder.showResult();
    this.strip?.show(figures, finder.matches);
    this.table.show(figures, finder.filter);
    this.showCurrent();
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

  /** Shows the rows that are in view. */
  paint() {
    this.painter.draw(this.graph);
    showRowsBeyond(this.page, this.graph);
    this.showCurrent();
  }

  showCurrent() {
    const { page, figures, currentFrame, currentName } = this;
    const { buttons } = page;
    outline(page.hovered, this.graph, this.hovered);
    outline(page.selected, this.graph, this.selected);
    const name = this.selected?.box.name ?? this.chosenRow;
    buttons.callers.hidden = !this.hasCallers(name) || name === this.view.subject;
    buttons.copyName.hidden = !this.hasCallers(name);
    buttons.copyStack.hidden = !this.selected || !this.hasCallers(name);
    buttons.open.hidden = !this.settings.extras.get(name)?.link;
    let description =
      currentFrame && describeFrame(figures, currentFrame, this.zoom, this.view.subject);
    if (!description && currentName >= 0) description = describeFunction(figures, currentName);
    showStatus(page, description, this.settings.nameType);
    this.table.mark(this.selected?.box.name === 0 ? -1 : name, this.hovered?.box.name || -1);
  }

  showBusy() {
    this.page.root.setAttribute(
      "aria-busy",
      String(this.pendingSteps > 0 || this.finder.searcher.isWaiting),
    );
  }

  /** @param {boolean} isStack otherwise the name */
  async copy(isStack) {
    const { currentFrame, currentName } = this;
    if (currentName < 0 || (isStack && !currentFrame)) return;
    this.page.root.setAttribute("aria-busy", "true");
    const isCopied = await copyText(
      isStack && currentFrame ? this.view.stackOf(currentFrame) : this.profile.names[currentName],
    );
    this.showCurrent();
    this.page.status.prepend(html("em", {}, isCopied ? "Copied " : "The browser refused to copy "));
    this.showBusy();
  }

  openLink() {
    const extra = this.settings.extras.get(this.currentName);
    if (extra?.link) window.open(extra.link, extra.target, "noopener");
  }

  /** @param {boolean} [isShown] otherwise the opposite of now */
  showTable(isShown) {
    const isHidden = this.page.table.toggleAttribute(
      "hidden",
      isShown === undefined ? undefined : !isShown,
    );
    this.page.root.classList.toggle("listing", !isHidden);
    this.page.buttons.list.setAttribute("aria-pressed", String(!isHidden));
  }

  /** @param {boolean} [isDark] otherwise the opposite of now */
  setTheme(isDark) {
    if (this.settings.hasOwnBackground) return;
    this.page.root.classList.toggle("dark", isDark);
    this.redraw();
  }
}
