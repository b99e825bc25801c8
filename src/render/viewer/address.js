// The zoom and the search, kept in the URL and the browser's history.

/**
 * @typedef {object} Place
 * @property {number[]} trail the indices of the frames zoomed to, the present one last
 * @property {string} pattern
 * @property {boolean} matchesCase
 */

/** @returns {Place} */
export function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const zoom = fields.get("zoom");
  // Links made for flamegraph.pl's pictures give the pattern as "?s=".
  const inherited = location.hash ? null : new URLSearchParams(location.search).get("s");
  return {
    trail: history.state?.trail ?? (zoom ? [Number(zoom)] : []),
    pattern: fields.get("search") ?? inherited ?? "",
    matchesCase: fields.has("case"),
  };
}

/**
 * @param {Place} place
 * @param {boolean} isStep whether Back should return to the place before
 */
export function writeAddress({ trail, pattern, matchesCase }, isStep) {
  const fields = new URLSearchParams();
  if (trail.at(-1)) fields.set("zoom", String(trail.at(-1)));
  if (pattern || location.search) fields.set("search", pattern);
  if (matchesCase) fields.set("case", "1");
  const url = new URL(location.href);
  url.hash = String(fields);
  try {
    history[isStep ? "pushState" : "replaceState"]({ trail }, "", url);
  } catch (error) {
    // A sandboxed frame has no history to write, and browsers limit how often any page may.
    if (!(error instanceof DOMException)) throw error;
  }
}
