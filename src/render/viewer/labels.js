// Shortens a name to fit its box, cutting the function's own name last.

const ELLIPSIS = "\u2026";
const OPERATOR = /operator\s*(?:<=>|<<=?|>>=?|->\*?|[<>]=?|\(\))/y;
// A script's function, before its path: "py::parse:/srv/app.py", "JS:parse /srv/app.js:10:3".
const SCRIPT_FUNCTION =
  /^(?:(?:py|rb|php)::(?:[<{](?:class|module|Class|Module|refinement|closure):|::|[^:]){0,999}|JS:.{0,999}?(?= \S*[/:]))/;

/**
 * Replaces what each outermost pair of brackets holds. A pair that starts a word, as in
 * "<T as Trait>::run" or "(*Server).Serve", is part of the name and stays.
 * @param {string} name
 * @param {string} open
 * @param {string} close
 * @param {string} replacement
 */
function withoutBrackets(name, open, close, replacement) {
  let result = "";
  let depth = 0;
  for (let at = 0; at < name.length; at++) {
    const character = name[at];
    OPERATOR.lastIndex = at;
    const operator = character === "o" && OPERATOR.exec(name)?.[0];
    if (operator) {
      if (depth === 0) result += operator;
      at += operator.length - 1;
    } else if (character === open && (depth > 0 || !/^[ .:/]?$/.test(name.charAt(at - 1)))) {
      depth++;
    } else if (depth === 0) {
      result += character;
    } else if (character === close && --depth === 0) {
      result += replacement;
    }
  }
  return depth === 0 ? result : name;
}

/**
 * Where each qualifier that stands outside any brackets ends.
 * @param {string} name
 */
function qualifierEnds(name) {
  const ends = [];
  // After the colon of "Source: vector.h", a dot is a file's.
  const detail = name.includes(": ") ? name.indexOf(": ") : Infinity;
  let depth = 0;
  const tokens = /operator\b.*|->|[<([{]|[>)\]}]|::|[./`#\\](?=[\p{L}_$<(])| (?=[([])/gu;
  for (const match of name.matchAll(tokens)) {
    const token = match[0];
    if ("<([{".includes(token)) depth++;
    else if (">)]}".includes(token)) depth = Math.max(depth - 1, 0);
    else if (depth > 0 || token === "->" || (token === "." && match.index > detail)) continue;
    else if (token === " " || token.startsWith("operator")) break;
    else ends.push(match.index + token.length);
  }
  // What the compiler or a file name adds after a dot is not the function.
  const suffix = /^(?:cold|isra|part|constprop|llvm|lto_priv|func\d+|so|py|rb|js)\b/;
  return ends.filter((end) => !suffix.test(name.slice(end)));
}

/**
 * A script's function loses its path first, and then its prefix and its qualifiers.
 * @param {string} name without the path
 * @param {string} tail what stands for the path
 */
function* shorterScriptForms(name, tail) {
  yield name + tail;
  const own = name.replace(/^\w+::?/, "");
  yield own + tail;
  const ends = qualifierEnds(own);
  for (const end of ends) yield ELLIPSIS + own.slice(end) + tail;
  yield own.slice(ends.at(-1) ?? 0);
}

/**
 * Processes of one program differ at the end of their arguments or titles.
 * @param {string} words
 */
function* shorterArgumentForms(words) {
  yield words;
  const last = words.slice(Math.max(words.lastIndexOf(" "), words.lastIndexOf("/")) + 1);
  const start = Array.from(words.slice(0, words.length - last.length)).slice(-200);
  for (let at = 1; at <= start.length; at++)
    yield ELLIPSIS + start.slice(at).join("").trimStart() + last;
  yield last;
}

/**
 * Successively shorter ways to write a name.
 * @param {string} name
 */
function* shorterForms(name) {
  yield name;
  if (name.startsWith("[args: ")) {
    yield* shorterArgumentForms(name.slice("[args: ".length, -1));
    return;
  }
  const script = SCRIPT_FUNCTION.exec(name)?.[0];
  if (script) {
    yield* shorterScriptForms(script, script.length < name.length ? ELLIPSIS : "");
    return;
  }
  const plain = withoutBrackets(name, "<", ">", "");
  yield withoutBrackets(name, "<", ">", `<${ELLIPSIS}>`);
  const bare = withoutBrackets(plain, "(", ")", "");
  yield bare;
  const ends = qualifierEnds(bare);
  for (const end of ends) yield ELLIPSIS + bare.slice(end);
  yield bare.slice(ends.at(-1) ?? 0);
}

/**
 * The best label no wider than `room`, or an empty one.
 * @param {string} name
 * @param {number} room
 * @param {(text: string) => number} measure
 */
export function fitLabel(name, room, measure) {
  // No character is narrower than a pixel, which avoids measuring a name of a megabyte.
  /** @param {string} text */
  const fits = (text) => text.length <= room && measure(text) <= room;
  let shortest = name;
  for (shortest of shorterForms(name)) {
    if (fits(shortest)) return shortest;
  }
  // The unnamed functions of a module differ only in their address.
  const address = /@0x[0-9a-f]{1,16}\]$/.exec(shortest)?.[0] ?? "";
  const tail = fits(`[xx${ELLIPSIS}${address}`) ? address : "";
  const characters = Array.from(shortest.slice(0, room));
  /** @param {number} count */
  const cut = (count) => characters.slice(0, count).join("") + ELLIPSIS + tail;
  let low = 0;
  for (let high = characters.length; low < high;) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(cut(middle))) low = middle;
    else high = middle - 1;
  }
  return low < 2 ? "" : cut(low);
}
