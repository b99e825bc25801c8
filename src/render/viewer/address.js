// What the reader is looking at, as a URL gives it.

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
      matchesCase: fields.get("case") === "1",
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
    return url.href;
  }
}
