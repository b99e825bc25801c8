// Weights as people read them, in the same words as the static picture.
import { ONE, holds } from "./model.js";
/** @typedef {import("./model.js").Frame} Frame */
/** @typedef {import("./model.js").Model} Model */

/** @type {Record<string, number>[]} */
const SCALES = [
  { ns: 1, us: 1e3, ms: 1e6, s: 1e9, min: 60e9, h: 3600e9 },
  { bytes: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40 },
];

export const DOT = " \u00b7 ";

/** @param {bigint | number} count */
export function grouped(count) {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * @param {bigint} weight
 * @param {string} unit
 */
function exact(weight, unit) {
  const fraction = `.${String(weight % ONE).padStart(9, "0")}`.replace(/\.?0*$/, "");
  const word = weight === ONE && unit === "samples" ? "sample" : unit;
  return `${grouped(weight / ONE)}${fraction} ${word}`.trimEnd();
}

/**
 * Time or bytes to three figures; empty if `unit` itself suits the weight.
 * @param {bigint} weight
 * @param {string} unit
 */
function rescaled(weight, unit) {
  const scales = SCALES.find((list) => Object.hasOwn(list, unit));
  if (!scales || weight === 0n) return "";
  const least = (Number(weight) / Number(ONE)) * (scales[unit] ?? 1);
  const fitting = Object.entries(scales).filter(([, size]) => size <= Math.max(least, 1));
  const [name, size] = fitting.at(-1) ?? [unit, 1];
  const value = least / size;
  const decimals = Number(value < 99.95) + Number(value < 9.995);
  return name === unit ? "" : `${value.toFixed(decimals)} ${name}`;
}

/**
 * @param {Model} model
 * @param {bigint} weight
 */
export function amount(model, weight) {
  const scaled = ((weight * model.factor) / ONE + model.divisor / 2n) / model.divisor;
  const rounded = rescaled(scaled, model.unit);
  return rounded ? `${rounded} (${exact(scaled, model.unit)})` : exact(scaled, model.unit);
}

/**
 * Only zero is shown as 0%, and only the whole as 100%.
 * @param {bigint} part
 * @param {bigint} whole
 */
export function share(part, whole) {
  if (part === 0n) return "0%";
  if (part === whole) return "100%";
  if (part * 10000n < whole) return "<0.01%";
  if (part < whole && part * 10000n > whole * 9999n) return ">99.99%";
  return `${((100 * Number(part)) / Number(whole)).toFixed(2)}%`;
}

/**
 * @param {Model} model
 * @param {bigint} before
 * @param {bigint} after
 */
function change(model, before, after) {
  if (before === after) return ["none"];
  const sign = after > before ? "+" : "\u2212";
  const size = after > before ? after - before : before - after;
  return [sign + amount(model, size), before === 0n ? "new" : sign + share(size, before)];
}

/**
 * A frame's figures: rows of a label, an amount, and its shares.
 * @param {Model} model
 * @param {Frame} frame
 * @param {Frame | null} zoom
 * @returns {string[][]}
 */
export function figuresOf(model, frame, zoom) {
  const scope = zoom && holds(zoom, frame) ? zoom : null;
  /** @type {(label: string, weight: bigint, whole: bigint, zoomed?: bigint) => string[]} */
  const row = (label, weight, whole, zoomed) => [
    label,
    amount(model, weight),
    `${share(weight, whole)} of all`,
    ...(zoomed ? [`${share(weight, zoomed)} of zoom`] : []),
  ];
  const sides = frame.sides;
  /** @type {(label: string, kind: "total" | "self") => string[][]} */
  const measure = (label, kind) =>
    sides
      ? [
          row(`${label} before`, sides.before[kind], model.wholeBefore, scope?.sides?.before.total),
          row(`${label} after`, sides.after[kind], model.whole, scope?.sides?.after.total),
          [`${label} change`, ...change(model, sides.before[kind], sides.after[kind])],
        ]
      : [row(label, kind === "total" ? frame.size : frame.own, model.whole, scope?.size)];
  const rows = measure("total", "total");
  // In a reversed graph the totals of the first row are self weights, and other rows have none.
  if (!model.isReversed) rows.push(...measure("self", "self"));
  else if (frame.parent && !frame.parent.parent) rows.push(...measure("self", "total"));
  if (frame.pane.isVanished) rows.push(row("vanished", frame.size, model.wholeBefore, scope?.size));
  const parts = {
    blocked: frame.blocked,
    runnable: frame.runnable,
    "in callees too thin to keep": frame.omitted,
  };
  for (const [label, weight] of Object.entries(parts)) {
    if (weight > 0n)
      rows.push([label, amount(model, weight), `${share(weight, frame.size)} of this frame`]);
  }
  return rows;
}
