// Weights as people read them, in the same words and digits as the static picture and fg-top.
import { AFTER, BEFORE } from "./profile.js";
import { ONE } from "./settings.js";

/** @type {Record<string, number>[]} */
const SCALES = [
  { ns: 1, us: 1e3, ms: 1e6, s: 1e9, min: 60e9, h: 3600e9 },
  { bytes: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40 },
];

export const DOT = " \u00b7 ";
export const MINUS = "\u2212";

/** @param {bigint | number} count */
export function grouped(count) {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * As printf, which rounds a tie to an even digit where toFixed rounds it up.
 * @param {number} value
 * @param {number} decimals
 */
function fixed(value, decimals) {
  const isEvenTie = /[02468]\.?50{60}$/.test(value.toFixed(decimals + 61));
  return (isEvenTie ? value - 0.1 ** (decimals + 1) : value).toFixed(decimals);
}

/** @param {bigint} amount */
function digitsOf(amount) {
  return grouped(amount / ONE) + `.${String(amount % ONE).padStart(9, "0")}`.replace(/\.?0*$/, "");
}

/**
 * @param {bigint} amount
 * @param {string} unit
 */
function exact(amount, unit) {
  return `${digitsOf(amount)} ${amount === ONE && unit === "samples" ? "sample" : unit}`.trimEnd();
}

/** @param {string} unit */
function isScalable(unit) {
  return SCALES.some((list) => Object.hasOwn(list, unit));
}

/**
 * The largest unit of time or bytes that a value reaches, and its size in the value's own unit.
 * @param {number} value
 * @param {string} unit
 * @returns {[string, number, number]} the unit, and the two sizes
 */
export function fittingUnit(value, unit) {
  const scales = SCALES.find((list) => Object.hasOwn(list, unit));
  if (!scales || value === 0) return [unit, 1, 1];
  const fitting = Object.entries(scales).filter(
    ([, size]) => size <= Math.max(value * scales[unit], 1),
  );
  return [...fitting[fitting.length - 1], scales[unit]];
}

/**
 * Time or bytes to three figures; empty if `unit` itself suits the amount.
 * @param {bigint} amount
 * @param {string} unit
 */
function rescaled(amount, unit) {
  const given = Number(amount) / Number(ONE);
  const [name, size, givenSize] = fittingUnit(given, unit);
  const value = (given * givenSize) / size;
  return name === unit
    ? ""
    : `${fixed(value, Number(value < 99.95) + Number(value < 9.995))} ${name}`;
}

/**
 * Only zero is shown as 0%, and only the whole as 100%.
 * @param {bigint} part
 * @param {bigint} whole
 */
function percentage(part, whole) {
  if (part === 0n) return "0%";
  if (part === whole) return "100%";
  if (part * 10000n < whole) return "<0.01%";
  if (part < whole && part * 10000n > whole * 9999n) return ">99.99%";
  return `${fixed((100 * Number(part)) / Number(whole), 2)}%`;
}

export class Figures {
  /**
   * @param {import("./settings.js").Settings} settings
   * @param {import("./totals.js").Totals} totals
   */
  constructor(settings, totals) {
    this.settings = settings;
    this.totals = totals;
    /** By side, what shares are of. */
    this.wholes = [AFTER, BEFORE].map((side) => this.amountOf(totals.sums[side]));
    if (!totals.range && settings.whole > this.wholes[AFTER]) this.wholes[AFTER] = settings.whole;
    this.scope = totals.range ? "of the stretch" : "of all";
  }

  /** @param {number} weight */
  amountOf(weight) {
    return BigInt(weight) * this.settings.quantum;
  }

  /** @param {number} weight */
  scaled(weight) {
    const { factor, divisor } = this.settings;
    return ((this.amountOf(weight) * factor) / ONE + divisor / 2n) / divisor;
  }

  /**
   * "1.23 s (1,234,567 us)".
   * @param {number} weight
   */
  amount(weight) {
    const { unit } = this.settings;
    const rounded = rescaled(this.scaled(weight), unit);
    return rounded
      ? `${rounded} (${exact(this.scaled(weight), unit)})`
      : exact(this.scaled(weight), unit);
  }

  /**
   * For a table: "1.23 s" for time and bytes, and otherwise the bare number.
   * @param {number} weight
   */
  compact(weight) {
    const { unit } = this.settings;
    const amount = this.scaled(weight);
    if (amount === 0n) return "0";
    // A mean or a normalized weight has nine decimals, which the status line gives.
    const hundredth = ONE / 100n;
    const short = amount < hundredth ? amount : ((amount + hundredth / 2n) / hundredth) * hundredth;
    return isScalable(unit) ? rescaled(amount, unit) || exact(short, unit) : digitsOf(short);
  }

  /** Text that is about as long as `compact` can give. */
  longestCompact() {
    const { unit } = this.settings;
    if (isScalable(unit)) return unit === "bytes" ? "1,000 bytes" : "0.00 min";
    const [after, before] = this.totals.sums;
    const whole = this.scaled(after > before ? after : before) / ONE;
    return digitsOf(whole * ONE) + (this.scaled(1) % ONE > 0n ? ".00" : "");
  }

  /**
   * @param {number} weight
   * @param {number} side
   */
  share(weight, side) {
    return percentage(this.amountOf(weight), this.wholes[side]);
  }

  /**
   * @param {number} weight
   * @param {number} whole
   */
  shareOf(weight, whole) {
    return percentage(this.amountOf(weight), this.amountOf(whole));
  }

  /**
   * Its share of the profile before a filter, if there was one.
   * @param {number} weight
   */
  shareOfOriginal(weight) {
    const { original } = this.settings;
    const applies = !this.totals.range && original > this.amountOf(this.totals.sums[AFTER]);
    return applies ? percentage(this.amountOf(weight), original) : "";
  }

  /**
   * The change from before to after, as an amount and as a share.
   * @param {number[]} weights by column
   * @param {(size: number) => string} format
   */
  change([after, before], format) {
    if (before === after) return ["none"];
    const [sign, size] = after > before ? ["+", after - before] : [MINUS, before - after];
    return [sign + format(size), before > 0 ? sign + this.shareOf(size, before) : "new"];
  }
}
