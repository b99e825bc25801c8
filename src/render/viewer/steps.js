// The steps that Escape undoes. They are entries of the browser's history where they can be, so that
// Escape and Back agree.

/**
 * How the reader left a place.
 * @typedef {object} Departure
 * @property {import("./address.js").Place} place
 * @property {number[]} selected as View.trailTo gives it
 * @property {number} rootInView
 */

/**
 * Browsers ignore a page that uses the history more than 100 or 200 times in ten seconds, as a drag
 * or a held key would. After a burst of changes to the URL, the others are this many milliseconds
 * apart.
 */
const WRITE_BURST = 50;
const WRITE_INTERVAL = 200;

/** Chromium and Firefox drop the entries before these. */
const MOST_ENTRIES = 50;

export class Steps {
  constructor() {
    /** An embedded picture shares its history with the page, and with any other picture there. */
    this.ownsHistory = window === window.top;
    /** How many steps led to the present place. */
    this.count = history.state?.count ?? 0;
    /** The count of the oldest entry that the browser still has. */
    this.oldest = history.state?.oldest ?? 0;
    /** How many of the latest steps have no entry. */
    this.unrecorded = 0;
    /** @type {Departure[]} by count */
    this.departures = [];
    /** Whether the browser has been asked to go back, and has not yet done so. */
    this.isGoingBack = false;
    /** What the present entry's URL is, or soon will be. */
    this.url = location.href;
    /** For a write that waits for its turn. */
    this.timer = 0;
    this.nextWrite = -Infinity;
  }

  get hasEarlierEntry() {
    return this.unrecorded === 0 && this.count > this.oldest;
  }

  get canGoBack() {
    return this.hasEarlierEntry || this.count - 1 in this.departures;
  }

  /**
   * Writes the count and the URL. Returns whether the browser took them.
   * @param {"pushState" | "replaceState"} method
   */
  write(method) {
    clearTimeout(this.timer);
    if (!this.ownsHistory || this.unrecorded > 0) return false;
    const { count, oldest, url } = this;
    if (history.state?.count === count && history.state.oldest === oldest && location.href === url)
      return true;
    const now = performance.now();
    const earliest = Math.max(this.nextWrite, now - WRITE_BURST * WRITE_INTERVAL);
    this.nextWrite = Math.min(earliest, now) + WRITE_INTERVAL;
    try {
      history[method]({ count, oldest }, "", url);
    } catch (error) {
      if (!(error instanceof DOMException)) throw error;
    }
    return history.state?.count === count;
  }

  /**
   * Changes the URL within the present step.
   * @param {string} url
   */
  replace(url) {
    this.url = url;
    clearTimeout(this.timer);
    const wait = this.nextWrite - performance.now();
    if (wait > 0) this.timer = setTimeout(() => this.write("replaceState"), wait);
    else this.write("replaceState");
  }

  /** @param {Departure} departure */
  leave(departure) {
    this.departures.length = this.count++;
    this.departures.push(departure);
    this.oldest = Math.max(this.oldest, this.count + 1 - MOST_ENTRIES);
  }

  /**
   * @param {Departure} departure
   * @param {string} url of the new place
   */
  add(departure, url) {
    this.write("replaceState");
    this.leave(departure);
    this.url = url;
    this.isGoingBack = false;
    if (!this.write("pushState")) this.unrecorded++;
  }

  /** Undoes a step. Gives the place to show, or null if a popstate event will follow. */
  back() {
    if (this.hasEarlierEntry) {
      this.write("replaceState");
      this.isGoingBack = true;
      history.back();
      return null;
    }
    this.unrecorded = Math.max(this.unrecorded - 1, 0);
    this.oldest = Math.min(this.oldest, --this.count);
    return this.departures[this.count].place;
  }

  /**
   * Follows a popstate event. Returns whether the URL was typed, which is a step as well.
   * @param {Departure} departure
   */
  follow(departure) {
    clearTimeout(this.timer);
    this.isGoingBack = false;
    const isTyped = history.state?.count === undefined;
    if (!isTyped) {
      this.count = history.state.count;
      this.unrecorded = 0;
    } else if (location.href !== this.url) {
      this.leave(departure);
      if (!this.ownsHistory || this.unrecorded > 0) this.unrecorded++;
    }
    return isTyped;
  }
}
