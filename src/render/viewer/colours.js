// The colour of each box, by the rules of svg/paint.c and from the colours that it gave each name.
import { AFTER, BEFORE, BLOCKED, IS_HIGHLIGHTED, ROLE, RUNNABLE, VANISHED } from "./profile.js";
/** @typedef {import("./views.js").Frame} Frame */
/** @typedef {{colour: number, share: number}} Band */

/** In place of 0xRRGGBB. */
export const HATCHED = -1;

/** A name's colour in a waker's stack follows those of the three states. */
const WAKER_VARIANT = 3;
const WHITE = 0xffffff;
const FAINTEST_CHANGE = 0.12;
const FADING = 0.55;

/**
 * @param {number} from
 * @param {number} to
 * @param {number} amount from 0 to 1
 */
function blend(from, to, amount) {
  const steps = Math.floor(amount * 256);
  let colour = 0;
  for (let shift = 0; shift < 24; shift += 8)
    colour |=
      ((((from >> shift) & 255) * (256 - steps) + ((to >> shift) & 255) * steps) >> 8) << shift;
  return colour;
}

/** @param {number} colour */
export function cssColour(colour) {
  return `#${colour.toString(16).padStart(6, "0")}`;
}

export class Colours {
  /**
   * @param {import("./profile.js").Profile} profile
   * @param {import("./settings.js").Settings} settings
   */
  constructor(profile, settings) {
    this.profile = profile;
    this.settings = settings;
    /** By node, whether it is a frame of the thread that woke another. */
    this.isWaker = new Uint8Array(settings.colouring === "waker" ? profile.nodeCount : 0);
    for (let node = 1; node < this.isWaker.length; node++) {
      const name = profile.names[profile.name[node]];
      this.isWaker[node] =
        this.isWaker[profile.parent[node]] | Number(name === "--" || name.endsWith("_[w]"));
    }
  }

  /**
   * @param {number} name
   * @param {number} variant
   */
  ofName(name, variant) {
    const { colours, names } = this.profile;
    const at = 3 * variant * names.length + name;
    return (colours[at] << 16) | (colours[at + names.length] << 8) | colours[at + 2 * names.length];
  }

  /**
   * The saturation is the share of the frame that was added or removed.
   * @param {Frame} frame
   */
  ofChange({ part, box }) {
    const [growth, unchanged, shrinkage] = this.settings.changeColours;
    const [before, after] = [box.weights[BEFORE], box.weights[AFTER]].map(Number);
    if (part.column === VANISHED && after > 0) return WHITE;
    // Lower bounds say nothing of a change.
    if (before === after || !box.isExact) return unchanged;
    const share = 1 - Math.min(before, after) / Math.max(before, after);
    return blend(
      unchanged,
      after > before ? growth : shrinkage,
      FAINTEST_CHANGE + (1 - FAINTEST_CHANGE) * share,
    );
  }

  /**
   * @param {Frame} frame
   * @returns {Band[]}
   */
  ofStates({ box }) {
    const [total, runnable, blocked] = [AFTER, RUNNABLE, BLOCKED].map(
      (column) => box.weights[column],
    );
    // In an off-CPU profile, a stack with no state was not running either.
    const parts = this.settings.isOffCpu
      ? [0, runnable, total - runnable]
      : [total - runnable - blocked, runnable, blocked];
    return parts
      .map((part, state) => ({
        colour: this.ofName(box.name, state),
        share: Number(part) / Number(total),
      }))
      .filter(({ share }) => share > 0);
  }

  /**
   * @param {Frame} frame
   * @returns {Band[]}
   */
  unhighlighted(frame) {
    const { profile } = this;
    const { name, node, from, depth } = frame.box;
    const { colouring } = this.settings;
    const role = profile.roleOf(name);
    let colour = this.ofName(name, 0);
    if (role === ROLE.truncated || role === ROLE.unsampled || name === profile.omitted)
      colour = HATCHED;
    else if (role === ROLE.separator) return [{ colour, share: 1 }];
    else if (colouring === "state" && profile.isWaker[node])
      colour = this.ofName(name, WAKER_VARIANT);
    else if (colouring === "state") return this.ofStates(frame);
    else if (colouring === "change") colour = this.ofChange(frame);
    else if (colouring === "waker") colour = this.ofName(name, this.isWaker[node]);
    else if (colouring === "random")
      colour = this.ofName(name, (node + from + depth) % profile.colourCount);
    return [{ colour, share: 1 }];
  }

  /**
   * From left to right.
   * @param {Frame} frame
   * @returns {Band[]}
   */
  bandsOf(frame) {
    const { highlightColour } = this.settings;
    const bands = this.unhighlighted(frame);
    if (highlightColour === null) return bands;
    if (this.profile.flags[frame.box.name] & IS_HIGHLIGHTED)
      return [{ colour: highlightColour, share: 1 }];
    return bands.map(({ colour, share }) => ({
      colour: colour === HATCHED ? colour : blend(colour, WHITE, FADING),
      share,
    }));
  }
}
