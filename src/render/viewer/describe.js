// The figures of a frame, a function or a search, as rows of a label, an amount and its shares.
import { DOT, counted } from "./figures.js";
import { AFTER, BEFORE, BLOCKED, RUNNABLE, VANISHED, annotationOf } from "./profile.js";
import { holds, sideOf } from "./views.js";
/** @typedef {import("./figures.js").Figures} Figures */
/** @typedef {import("./views.js").Frame} Frame */
/** @typedef {{weights: number[], isExact: boolean}} Measure */
/** @typedef {{name: number, title: string, rows: string[][], notes: string[]}} Description */

/** @type {Record<string, string>} */
const KINDS = { i: "inlined", j: "JIT or interpreted code", k: "kernel", w: "waker" };
const LONGEST_SHOWN_NAME = 1000;
const PRUNED = "The profile was too large to keep whole.";

/**
 * @param {import("./profile.js").Profile} profile
 * @param {number} name
 */
export function shownName({ names }, name) {
  const text = names[name] || "[nameless]";
  return text.length > LONGEST_SHOWN_NAME ? `${text.slice(0, LONGEST_SHOWN_NAME)}\u2026` : text;
}

/**
 * @param {Figures} figures
 * @param {string} label
 * @param {Measure} measure
 * @param {Measure | null} zoom
 */
function measureRows(figures, label, { weights, isExact }, zoom) {
  /** @type {(text: string, side: number) => string[]} */
  const row = (text, side) => {
    const original = side === AFTER && figures.shareOfOriginal(weights[side]);
    return [
      text,
      (isExact ? "" : "at least ") + figures.amount(weights[side]),
      `${figures.share(weights[side], side)} ${figures.scope}`,
      ...(original ? [`${original} of the original`] : []),
      ...(zoom?.isExact && zoom.weights[side] > 0
        ? [`${figures.shareOf(weights[side], zoom.weights[side])} of zoom`]
        : []),
    ];
  };
  if (!figures.totals.profile.isDifferential) return [row(label, AFTER)];
  const change = isExact ? figures.change(weights, (size) => figures.amount(size)) : ["not known"];
  return [
    row(`${label} before`, BEFORE),
    row(`${label} after`, AFTER),
    [`${label} change`, ...change],
  ];
}

/**
 * @param {Figures} figures
 * @param {Measure} total
 * @param {string} owner
 */
function waitRows(figures, { weights, isExact }, owner) {
  return Object.entries({ blocked: weights[BLOCKED], runnable: weights[RUNNABLE] })
    .filter(([, weight]) => weight > 0)
    .map(([label, weight]) =>
      isExact
        ? [
            label,
            figures.amount(weight),
            `${figures.shareOf(weight, weights[AFTER])} of this ${owner}`,
          ]
        : [label, `at least ${figures.amount(weight)}`],
    );
}

/**
 * @param {Figures} figures
 * @param {number} name
 */
function notesOn({ settings, totals }, name) {
  const extra = settings.extras.get(name);
  const isOmitted = name === totals.profile.omitted;
  return [
    isOmitted
      ? `${PRUNED} These frames were too thin to keep.`
      : KINDS[annotationOf(totals.profile.names[name])],
    extra?.note ?? "",
    extra?.link ? `Ctrl-click opens ${extra.link}` : "",
  ].filter(Boolean);
}

/**
 * @param {Figures} figures
 * @param {number} name
 * @returns {Description}
 */
export function describeFunction(figures, name) {
  const { totals } = figures;
  const { profile } = totals;
  const total = {
    weights: profile.rowOf(totals.functionTotal, name),
    isExact: totals.isTotalExact(name),
  };
  const self = {
    weights: profile.rowOf(totals.functionSelf, name),
    isExact: totals.isSelfExact(name),
  };
  const rows = [
    ...measureRows(figures, "total", total, null),
    ...measureRows(figures, "self", self, null),
    ...waitRows(figures, total, "function"),
  ];
  return { name, title: shownName(profile, name), rows, notes: notesOn(figures, name) };
}

/**
 * @param {Figures} figures
 * @param {Frame} frame
 * @param {Frame | null} zoom
 * @param {number} subject the function whose callers and callees are shown, or 0
 * @returns {Description}
 */
export function describeFrame(figures, frame, zoom, subject) {
  const { part, box } = frame;
  const { profile } = figures.totals;
  if (subject && !box.parent && !profile.isState(subject))
    return describeFunction(figures, subject);
  const { root } = part.tree;
  const scope = zoom && holds(zoom, frame) ? zoom.box : null;
  // As in fg-top, a state or a waker has no self weight, and the frame before has it.
  const hasSelf = box.name !== profile.omitted && !profile.isPastEnd(box);
  const self = hasSelf ? part.tree.selfOf(box) : null;
  const rows = measureRows(figures, "total", box, scope);
  if (subject && root.isExact && !profile.isDifferential)
    rows[0].push(`${figures.shareOf(box.weights[AFTER], root.weights[AFTER])} of the function`);
  if (self) rows.push(...measureRows(figures, "self", self, scope));
  if (part.column === VANISHED) {
    const weight = box.weights[VANISHED];
    const amount = (box.isExact ? "" : "at least ") + figures.amount(weight);
    rows.push(["vanished", amount, `${figures.share(weight, BEFORE)} ${figures.scope}`]);
  }
  const notes = notesOn(figures, box.name);
  if (!profile.isWaker[box.node]) rows.push(...waitRows(figures, box, "frame"));
  else if (!notes.includes(KINDS.w)) notes.unshift(KINDS.w);
  if (!box.isExact)
    notes.push(`${PRUNED} More of this may lie in ${profile.names[profile.omitted]}.`);
  return {
    name: box.name,
    title: box.parent || box.name ? shownName(profile, box.name) : "all",
    rows,
    notes,
  };
}

/**
 * @param {Figures} figures
 * @param {import("./matches.js").Matches} matches
 * @param {import("./search.js").Found} found
 * @param {Frame | null} zoom
 */
export function describeMatches(figures, matches, found, zoom) {
  const { profile } = figures.totals;
  const manner = found.kind === "pattern" ? " by regular expression" : "";
  const isLacking = !matches.areAllInTree;
  if (matches.names.length === 0)
    return isLacking
      ? "No match in the frames that were kept of this stretch"
      : `No match${manner}`;
  const sides = profile.sides.map((side) => {
    const { weight, isExact } = matches.weightOf(side);
    const when = profile.isDifferential ? ["after ", "before "][side] : "";
    const original = side === AFTER && figures.shareOfOriginal(weight);
    const shares = `${figures.share(weight, side)} ${figures.scope}${original ? `, ${original} of the original` : ""}`;
    return `${when}${isExact ? "" : "at least "}${figures.amount(weight)}, ${shares}`;
  });
  const clauses = [
    `Matched ${counted(matches.names.length, "function")}${manner}`,
    ...sides.reverse(),
  ];
  if (zoom?.box.isExact) {
    const share = figures.shareOf(matches.weightIn(zoom), zoom.box.weights[zoom.part.column]);
    const isPartial = (isLacking || !zoom.part.tree.knowsAll(zoom.box)) && !matches.has(zoom);
    const when = sideOf(zoom.part) === BEFORE ? " before" : "";
    clauses.push(`${isPartial ? "at least " : ""}${share} of zoom${when}`);
  }
  return clauses.join(DOT);
}
