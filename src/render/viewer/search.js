// Which names some typed text matches.
import { labelOf } from "./profile.js";

/**
 * @typedef {object} Found
 * @property {Uint8Array | null} isMatch by name; null if the search failed
 * @property {"name" | "text" | "pattern"} kind how the text was taken
 * @property {number} [others] how many more names contain a name that was matched exactly
 * @property {string} [fault]
 */

/** In milliseconds. */
const TIME_LIMIT = 3000;

/** As a regular expression, each would be a set of letters and match almost any name. */
const BRACKETED_NAME = /^\[[^\]\\^]*[@.][^\]]*\]$|^\[[^\]\\^-]{3,}\]$|_\[[kjiw]\]$/;
const SPECIAL_CHARACTERS = /[\\^$.*+?()[\]{}|]/g;

/** Runs in a worker, which can be ended if a pattern backtracks for ever. */
function serveSearches() {
  /** @type {string[][]} */
  let lists = [];
  onmessage = ({ data }) => {
    if (!(data instanceof RegExp)) {
      lists = data.map((/** @type {string} */ text) => text.split("\n"));
      return;
    }
    postMessage(null);
    const [names, labels] = lists;
    const isMatch = new Uint8Array(names.length);
    for (let i = 0; i < names.length; i++)
      isMatch[i] = Number(data.test(names[i]) || (labels[i] !== "" && data.test(labels[i])));
    postMessage(isMatch);
  };
}

/**
 * A regular expression for the names that contain some text.
 * @param {string} text
 */
export function patternFor(text) {
  return `(?:${text.replace(SPECIAL_CHARACTERS, "\\$&")})`;
}

export class Searcher {
  /** @param {string[]} names the first and the last of which are not frames' names */
  constructor(names) {
    this.names = names;
    /** @type {string[] | null} */
    this.lowerCase = null;
    /** @type {Worker | null} */
    this.worker = null;
    this.isWaiting = false;
    this.timer = 0;
  }

  /**
   * Text is a whole name if it can be, then part of a name, and then a regular expression. A search
   * that has not finished when the next starts never reports.
   * @param {string} text
   * @param {boolean} matchesCase
   * @param {(found: Found) => void} report
   */
  find(text, matchesCase, report) {
    this.cancel();
    const found = this.findText(text.trim() || text, matchesCase);
    if (
      found.isMatch.includes(1) ||
      text.search(SPECIAL_CHARACTERS) < 0 ||
      BRACKETED_NAME.test(text.trim())
    ) {
      report(found);
      return;
    }
    try {
      this.findPattern(new RegExp(text, matchesCase ? "" : "i"), report);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      const cause = error.message.split(": ").at(-1);
      report({
        isMatch: null,
        kind: "pattern",
        fault: `No name has this text, and it is not a regular expression: ${cause}`,
      });
    }
  }

  /**
   * @param {string} text
   * @param {boolean} matchesCase
   * @returns {Found & {isMatch: Uint8Array}}
   */
  findText(text, matchesCase) {
    const { names } = this;
    const list = matchesCase ? names : (this.lowerCase ??= names.map((name) => name.toLowerCase()));
    const wanted = matchesCase ? text : text.toLowerCase();
    const holders = [];
    for (let name = 1; name < list.length - 1; name++)
      if (list[name].includes(wanted)) holders.push(name);
    let equals = holders.filter((name) => names[name].trim() === text);
    if (equals.length === 0) equals = holders.filter((name) => labelOf(names[name]) === text);
    const isMatch = new Uint8Array(names.length);
    for (const name of equals.length > 0 ? equals : holders) isMatch[name] = 1;
    if (equals.length === 0) return { isMatch, kind: "text" };
    return { isMatch, kind: "name", others: holders.length - equals.length };
  }

  /** Starts the worker, so that it is ready for the first pattern. */
  prepare() {
    if (this.worker) return this.worker;
    const source = new Blob([`(${serveSearches})()`], { type: "text/javascript" });
    const worker = (this.worker = new Worker(URL.createObjectURL(source)));
    worker.onerror = () => this.discard();
    const labels = this.names.map((name) => (labelOf(name) === name ? "" : labelOf(name)));
    worker.postMessage([this.names.join("\n"), labels.join("\n")]);
    return worker;
  }

  /**
   * @param {RegExp} expression
   * @param {(found: Found) => void} report
   */
  findPattern(expression, report) {
    /** @param {string} fault */
    const fail = (fault) => {
      this.discard();
      report({ isMatch: null, kind: "pattern", fault });
    };
    const worker = this.prepare();
    this.isWaiting = true;
    worker.onerror = () =>
      fail("This page cannot run a regular expression; plain text can be searched for");
    worker.onmessage = ({ data: isMatch }) => {
      if (!isMatch) {
        this.timer = setTimeout(
          fail,
          TIME_LIMIT,
          "This regular expression took too long, and was stopped",
        );
        return;
      }
      this.isWaiting = false;
      clearTimeout(this.timer);
      isMatch[0] = isMatch[isMatch.length - 1] = 0;
      report({ isMatch, kind: "pattern" });
    };
    worker.postMessage(expression);
  }

  cancel() {
    if (this.isWaiting) this.discard();
  }

  discard() {
    clearTimeout(this.timer);
    if (this.worker) this.worker.onmessage = this.worker.onerror = null;
    this.worker?.terminate();
    this.worker = null;
    this.isWaiting = false;
  }
}
