// What the reader is looking at, kept in the URL and the browser's history.

/**
 * @typedef {object} Place
 * @property {number} subject the function whose callers and callees are shown, or 0
 * @property {boolean} isInverted
 * @property {number[]} zoom as View.trailTo gives it
 * @property {import("./totals.js").Range} range
 * @property {string} order "name", "weight" or "time"
 * @property {string} pattern
 * @property {boolean} matchesCase
 */

/** Keeps the steps that Escape and the browser's Back undo, so that the two agree. */
export class Address {
  /**
   * @param {import("./profile.js").Profile} profile
   * @param {boolean} isReversed
   */
  constructor(profile, isReversed) {
    this.profile = profile;
    /** The first is the default. */
    this.orders = (profile.isChart ? ["time"] : []).concat("name", "weight");
    /** @type {Place} */
    this.home = {
      subject: 0,
      isInverted: isReversed,
      zoom: [],
      range: null,
      order: this.orders[0],
      pattern: "",
      matchesCase: false,
    };
    /** @type {Place[]} the earlier places that the browser would not keep */
    this.unrecorded = [];
    /** Browsers keep only so many steps. */
    this.oldestStep = 0;
  }

  /** Whether the present entry of the history was written here, and not typed. */
  get isOwn() {
    return history.state?.steps !== undefined;
  }

  get canGoBack() {
    return this.stepCount > this.oldestStep;
  }

  /** How many steps this viewer has added to the history, up to the present one. */
  get stepCount() {
    return (history.state?.steps ?? 0) + this.unrecorded.length;
  }

  /**
   * Anything that the profile does not have is ignored.
   * @returns {Place}
   */
  read() {
    const { names, windows } = this.profile;
    const fields = new URLSearchParams(location.hash.slice(1));
    /** @type {(key: string, radix: number) => number[]} */
    const numbers = (key, radix) =>
      fields
        .get(key)
        ?.split(".")
        .map((text) => parseInt(text, radix)) ?? [];
    const [subject] = numbers("function", 10);
    const [first, last] = numbers("windows", 10);
    // Links made for flamegraph.pl's pictures give the pattern as "?s=".
    const inherited = location.hash ? null : new URLSearchParams(location.search).get("s");
    return {
      subject: subject > 0 && subject < names.length - 1 ? subject : 0,
      isInverted: fields.has("inverted") ? fields.get("inverted") === "1" : this.home.isInverted,
      zoom: numbers("zoom", 36),
      range:
        windows.length > 1 && first >= 0 && first <= last && last < windows.length
          ? [first, last]
          : null,
      order: this.orders.find((order) => order === fields.get("order")) ?? this.home.order,
      pattern: fields.get("search") ?? inherited ?? "",
      matchesCase: fields.has("case"),
    };
  }

  /** @param {Place} place */
  urlOf(place) {
    const fields = new URLSearchParams();
    if (place.subject) fields.set("function", String(place.subject));
    if (place.isInverted !== this.home.isInverted)
      fields.set("inverted", String(Number(place.isInverted)));
    if (place.order !== this.home.order) fields.set("order", place.order);
    if (place.range) fields.set("windows", place.range.join("."));
    if (place.zoom.length > 0)
      fields.set("zoom", place.zoom.map((key) => key.toString(36)).join("."));
    if (place.pattern || location.search) fields.set("search", place.pattern);
    if (place.matchesCase) fields.set("case", "1");
    const url = new URL(location.href);
    url.hash = String(fields);
    return url;
  }

  /**
   * @param {Place} place
   * @param {Place | null} previous where going back should return to, if this is a new step
   */
  write(place, previous) {
    try {
      // An embedded picture shares its history with the page, and with any other picture there.
      if (window === window.top && this.unrecorded.length === 0) {
        const steps = this.stepCount + Number(previous !== null);
        history[previous ? "pushState" : "replaceState"]({ steps }, "", this.urlOf(place));
        if (previous) this.oldestStep = Math.max(steps + 1 - history.length, 0);
        if (history.state?.steps === steps) return;
      }
    } catch (error) {
      // A sandboxed frame has no history to write, and browsers limit how often any page may.
      if (!(error instanceof DOMException)) throw error;
    }
    if (previous) this.unrecorded.push(previous);
  }

  /** Undoes a step. Gives the place to show, or nothing if a popstate event will follow. */
  back() {
    const place = this.unrecorded.pop();
    if (!place) history.back();
    return place;
  }
}
