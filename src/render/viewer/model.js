// The picture's frames, read from the records that svg/viewer.c writes and from the static boxes.

/**
 * Weights are counts of billionths.
 * @typedef {{total: bigint, self: bigint}} Side
 * @typedef {{colour: string, share: number}} Band
 * @typedef {{bands: Band[], isDoubtful: boolean, mark?: string}} Paint
 *
 * @typedef {object} Frame
 * @property {number} index in the model's frames, where callers come first
 * @property {number} end the index after the last frame that it calls
 * @property {number} depth
 * @property {number} deepest the greatest depth among all that it calls
 * @property {Frame | null} parent
 * @property {Pane} pane
 * @property {string} name
 * @property {Paint} paint
 * @property {bigint} size the weight that its width stands for
 * @property {bigint} own the part of that which ends here
 * @property {bigint} omitted the part that goes on into frames left out of the file
 * @property {number} left from the pane's edge, in weight, for drawing only
 * @property {number} width likewise
 * @property {bigint} blocked
 * @property {bigint} runnable
 * @property {{before: Side, after: Side} | null} sides of a differential
 *
 * @typedef {object} Pane
 * @property {number} span the weight that its width stands for
 * @property {number} left as a share of the graph's width
 * @property {number} width likewise
 * @property {boolean} isVanished
 * @property {Frame[][]} rows by depth, from left to right
 *
 * @typedef {{link: string, target: string, note: string}} Extra what --nameattr gave a name
 *
 * @typedef {object} Model
 * @property {Frame[]} frames
 * @property {Pane[]} panes
 * @property {Map<string, Extra>} extras
 * @property {bigint} whole
 * @property {bigint} wholeBefore
 * @property {bigint} factor
 * @property {bigint} divisor
 * @property {string} unit
 * @property {string} nameType
 * @property {string} font
 * @property {number} fontSize
 * @property {number} rowHeight
 * @property {boolean} isIcicle
 * @property {boolean} isReversed
 * @property {boolean} isDifferential
 * @property {boolean} hasOwnBackground
 */

export const ONE = 1000000000n;

/** @param {string | undefined} text a decimal number; none is zero */
function parseWeight(text) {
  if (!text) return 0n;
  const point = text.indexOf(".");
  if (point < 0) return BigInt(text) * ONE;
  return BigInt(text.slice(0, point) + text.slice(point + 1).padEnd(9, "0"));
}

/**
 * @param {string} text
 * @returns {Paint}
 */
function parsePaint(text) {
  const [colours = "", mark] = text.split("_");
  const bands = colours
    .replace("?", "")
    .split("/")
    .map((band) => {
      const [colour = "", share = "1"] = band.split(":");
      return { colour: colour === "hatch" ? colour : `#${colour}`, share: Number(share) };
    });
  return { bands, isDoubtful: text.startsWith("?"), mark };
}

/** @param {string} id */
export function textOf(id) {
  return document.getElementById(id)?.textContent ?? "";
}

/** @param {Element | undefined} box */
function titleOf(box) {
  const first = box?.firstElementChild;
  return (first?.localName === "title" ? first : box?.querySelector("title"))?.textContent ?? "";
}

/**
 * @param {Element} box
 * @param {string} name
 * @returns {Extra}
 */
function readExtra(box, name) {
  const title = titleOf(box);
  return {
    link: box instanceof SVGAElement ? box.href.baseVal : "",
    target: box.getAttribute("target") ?? "_top",
    note: title.startsWith(`${name}\n`) ? "" : title,
  };
}

/**
 * @param {Model} model
 * @returns {(field: string) => string} gives the name of each record in turn
 */
function nameReader(model) {
  const boxes = Array.from(document.getElementById("frames")?.children ?? []);
  const titles = boxes.map((box) => titleOf(box).split("\n", 1)[0] ?? "");
  const names = titles.concat(textOf("fg-names").split("\n"));
  let next = 0;
  return (field) => {
    if (field === "") return names[next++] ?? "";
    const name = names[parseInt(field.replace("=", ""), 36)] ?? "";
    const box = field.startsWith("=") ? boxes[next++] : undefined;
    if (box && !model.extras.has(name)) model.extras.set(name, readExtra(box, name));
    return name;
  };
}

/**
 * @param {Pane} pane
 * @param {Frame} frame
 * @param {string[]} fields
 */
function parseSides(pane, frame, fields) {
  const drawn = { total: frame.size, self: frame.own };
  /** @param {number} at */
  const side = (at) => ({ total: parseWeight(fields[at]), self: parseWeight(fields[at + 1]) });
  return { before: side(8), after: pane.isVanished ? side(10) : drawn };
}

/**
 * @param {Model} model
 * @param {Pane} pane
 * @param {string} records
 * @param {Paint[]} paints
 * @param {(field: string) => string} readName
 */
function readFrames(model, pane, records, paints, readName) {
  const nextStart = [0n];
  let depth = -1;
  for (const record of records.trim().split(" ")) {
    const fields = record.split(",");
    depth += 1 - Number(fields[3] ?? 0);
    const size = parseWeight(fields[1]);
    const own = parseWeight(fields[2]);
    const start = (nextStart[depth] ?? 0n) + parseWeight(fields[5]);
    nextStart[depth] = start + size;
    nextStart[depth + 1] = start;
    /** @type {Frame} */
    const frame = {
      index: model.frames.length,
      end: model.frames.length + 1,
      depth,
      deepest: depth,
      parent: pane.rows[depth - 1]?.at(-1) ?? null,
      pane,
      name: readName(fields[4] ?? ""),
      paint: /** @type {Paint} */ (paints[parseInt(fields[0] ?? "", 36)]),
      size,
      own,
      omitted: size - own,
      left: Number(start),
      width: Number(size),
      blocked: parseWeight(fields[6]),
      runnable: parseWeight(fields[7]),
      sides: null,
    };
    if (model.isDifferential) frame.sides = parseSides(pane, frame, fields);
    (pane.rows[depth] ??= []).push(frame);
    model.frames.push(frame);
  }
}

/** @param {Frame[]} frames */
function sumCallees(frames) {
  for (const frame of frames.slice().reverse()) {
    const parent = frame.parent;
    if (!parent) continue;
    parent.end = Math.max(parent.end, frame.end);
    parent.deepest = Math.max(parent.deepest, frame.deepest);
    parent.omitted -= frame.size;
  }
}

/** @returns {Model} */
export function readModel() {
  const settings = document.getElementById("fg-settings")?.dataset ?? {};
  /** @type {Model} */
  const model = {
    frames: [],
    panes: [],
    extras: new Map(),
    whole: parseWeight(settings.whole),
    wholeBefore: parseWeight(settings.wholeBefore),
    factor: parseWeight(settings.factor),
    divisor: BigInt(settings.divisor ?? 1),
    unit: settings.unit ?? "",
    isReversed: "reversed" in settings,
    nameType: settings.nameType ?? "",
    font: "",
    fontSize: Number(settings.fontSize),
    rowHeight: Number(settings.rowHeight),
    isIcicle: "icicle" in settings,
    isDifferential: "wholeBefore" in settings,
    hasOwnBackground: "background" in settings,
  };
  const paints = textOf("fg-paints").split(" ").map(parsePaint);
  const readName = nameReader(model);
  for (const element of document.querySelectorAll("metadata.fg-pane")) {
    const data = /** @type {SVGElement} */ (element).dataset;
    const pane = {
      span: Number(parseWeight(data.span)),
      left: Number(data.left),
      width: Number(data.width),
      isVanished: "vanished" in data,
      rows: [],
    };
    model.panes.push(pane);
    readFrames(model, pane, element.textContent ?? "", paints, readName);
  }
  sumCallees(model.frames);
  return model;
}

/**
 * Whether `inner` is `outer` or is called from it.
 * @param {Frame} outer
 * @param {Frame} inner
 */
export function holds(outer, inner) {
  return outer.index <= inner.index && inner.index < outer.end;
}

/**
 * The stack that ends at `frame`, as folded text has it.
 * @param {Model} model
 * @param {Frame} frame
 */
export function stackOf(model, frame) {
  const names = [];
  for (let at = frame; at.parent; at = at.parent) names.push(at.name);
  return (model.isReversed ? names : names.reverse()).join(";");
}
