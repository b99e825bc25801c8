// Which frames match a pattern, and how much weight that is.
import { DOT, amount, grouped, share } from "./figures.js";
/** @typedef {import("./model.js").Frame} Frame */
/** @typedef {import("./model.js").Model} Model */

/**
 * The frames whose names match. Throws a SyntaxError for a bad pattern.
 * @param {Model} model
 * @param {string} pattern
 * @param {boolean} matchesCase
 * @returns {Set<Frame>}
 */
export function findMatches(model, pattern, matchesCase) {
  const expression = new RegExp(pattern, matchesCase ? "" : "i");
  /** @type {Map<string, boolean>} */
  const verdicts = new Map();
  return new Set(
    model.frames.filter(({ name, parent }) => {
      if (!verdicts.has(name)) verdicts.set(name, expression.test(name));
      return parent && verdicts.get(name);
    }),
  );
}

/**
 * The weight of the stacks that match at `top` or beyond, each counted once; and of the rest, the
 * weight that goes on into frames that the file lacks, and so might match too.
 * @param {Model} model
 * @param {Set<Frame>} matches
 * @param {Frame} top
 */
function tally(model, matches, top) {
  let matched = 0n;
  let unsearched = 0n;
  for (let index = top.index; index < top.end; ) {
    const frame = /** @type {Frame} */ (model.frames[index]);
    const isMatch = matches.has(frame);
    if (isMatch) matched += frame.size;
    else unsearched += frame.omitted;
    index = isMatch ? frame.end : index + 1;
  }
  return { matched, unsearched };
}

/**
 * @param {Model} model
 * @param {Set<Frame>} matches
 * @param {Frame | null} zoom
 * @returns {{summary: string, caution: string}}
 */
export function describeMatches(model, matches, zoom) {
  const clauses = [`${grouped(matches.size)} ${matches.size === 1 ? "frame" : "frames"}`];
  const gaps = [];
  for (const pane of model.panes) {
    const { matched, unsearched } = tally(model, matches, /** @type {Frame} */ (pane.rows[0]?.[0]));
    const whole = pane.isVanished ? model.wholeBefore : model.whole;
    const scope = pane.isVanished ? "of all before, in vanished stacks" : "of all";
    if (matched > 0n) {
      const bound = unsearched > 0n ? "at least " : "";
      clauses.push(`${bound}${amount(model, matched)}, ${share(matched, whole)} ${scope}`);
    }
    if (unsearched > 0n) gaps.push(`${share(unsearched, whole)} ${scope}`);
  }
  if (zoom && matches.size > 0) {
    const { matched, unsearched } = tally(model, matches, zoom);
    clauses.push(`${unsearched > 0n ? "at least " : ""}${share(matched, zoom.size)} of zoom`);
  }
  return {
    summary: matches.size > 0 ? `Matched ${clauses.join(DOT)}` : "No match",
    caution:
      gaps.length > 0
        ? `${gaps.join(" and ")} goes on into frames too thin to keep, which were not searched`
        : "",
  };
}
