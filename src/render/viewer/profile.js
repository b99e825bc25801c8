// The embedded profile, decoded. svg/payload.c writes it, and describes its format.
import { textOf } from "./settings.js";

/**
 * A weight is a number if every sum of weights is exact as one, and otherwise a bigint. Both are
 * typed as numbers: only add, subtract and compare them, or convert them first.
 * @typedef {Float64Array | number[]} Weights
 */

/** The columns of weights. Every profile has the first. */
export const AFTER = 0;
export const BEFORE = 1;
export const VANISHED = 2;
export const BLOCKED = 3;
export const RUNNABLE = 4;

/** The roles of names, as in analyze/frame_name.h, and the flags that are stored with them. */
export const ROLE = {
  function: 0,
  separator: 2,
  truncated: 3,
  unsampled: 5,
  blocked: 6,
  runnable: 7,
};
export const ROLE_MASK = 7;
export const IS_KERNEL = 8;
export const IS_HIGHLIGHTED = 16;

/** The first three paths, from which the others start. */
export const PATHS = { leaves: 0, callers: 1, callees: 2 };

const FEATURE = { differential: 1, states: 2, chart: 4, pruned: 8, bigints: 16 };

class Decoder {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  number() {
    let number = 0;
    for (let place = 1; ; place *= 128) {
      const byte = this.bytes[this.at++];
      number += (byte & 127) * place;
      if (!(byte >= 128)) return number;
    }
  }

  bigint() {
    let number = 0n;
    for (let shift = 0n; ; shift += 7n) {
      const byte = this.bytes[this.at++];
      number |= BigInt(byte & 127) << shift;
      if (byte < 128) return /** @type {never} */ (number);
    }
  }

  /** @param {number} length */
  take(length) {
    this.at += length;
    return this.bytes.subarray(this.at - length, this.at);
  }

  /**
   * @template {Int32Array | Weights} List
   * @param {List} list
   */
  fill(list) {
    const isWide = Array.isArray(list);
    for (let i = 0; i < list.length; i++) list[i] = isWide ? this.bigint() : this.number();
    return list;
  }

  /** @param {number} count */
  indices(count) {
    return this.fill(new Int32Array(count));
  }
}

export class Profile {
  /** @param {Decoder} input */
  constructor(input) {
    const features = input.number();
    this.isDifferential = (features & FEATURE.differential) > 0;
    this.hasStates = (features & FEATURE.states) > 0;
    this.isChart = (features & FEATURE.chart) > 0;
    this.isPruned = (features & FEATURE.pruned) > 0;
    this.zero = features & FEATURE.bigints ? /** @type {never} */ (0n) : 0;
    this.sides = this.isDifferential ? [AFTER, BEFORE] : [AFTER];
    this.columns = this.sides.concat(
      this.isDifferential ? [VANISHED] : [],
      this.hasStates ? [BLOCKED, RUNNABLE] : [],
    );

    /** In bytewise order. The first is empty, and the last stands for what was pruned. */
    this.names = new TextDecoder().decode(input.take(input.number())).split("\n");
    this.omitted = this.names.length - 1;
    this.flags = input.take(this.names.length);
    this.colourCount = input.number();
    this.colours = input.take(3 * this.colourCount * this.names.length);

    // The call tree, in preorder. A node's callees lie between it and its end.
    this.nodeCount = input.number();
    this.name = input.indices(this.nodeCount);
    this.parent = new Int32Array(this.nodeCount);
    this.depth = new Int32Array(this.nodeCount);
    this.end = new Int32Array(this.nodeCount).fill(this.nodeCount);
    this.deepest = this.readShape(input);

    /** By node, whether it is "--" or follows that, and so is a frame of what ended a wait. */
    this.isWaker = new Uint8Array(this.nodeCount);
    /** By name, whether it has such a frame. */
    this.isInWaker = new Uint8Array(this.names.length);
    const divider = this.names.indexOf("--");
    this.hasWakers = divider >= 0;
    for (let node = 1; this.hasWakers && node < this.nodeCount; node++) {
      this.isWaker[node] = this.isWaker[this.parent[node]] | Number(this.name[node] === divider);
      this.isInWaker[this.name[node]] |= this.isWaker[node];
    }

    /** Each has the stacks from `from` to `to`. A profile that is not in windows has one. */
    this.windows = readWindows(input);
    const stackCount = this.windows[this.windows.length - 1].to;
    /** The node at which each stack ends. */
    this.stackEnd = readDifferences(input, stackCount);

    // The exact weights of a pruned profile's call paths. A path's longer ones are adjacent.
    const pathCount = input.number();
    this.pathName = input.indices(pathCount);
    this.pathEnd = input.indices(pathCount);
    for (let path = 0; path < pathCount; path++) this.pathEnd[path] += this.firstPathAfter(path);

    /** A flame chart's axis: each segment's position, length and time. */
    const segmentCount = input.number();
    this.segments = Array.from(input.fill(this.newWeights(3 * segmentCount)), Number);
    /** @type {(columns: number[], count: number) => Weights[]} */
    const read = (columns, count) =>
      this.byColumn(columns, () => input.fill(this.newWeights(count)));
    this.stackWeights = read(this.sides, stackCount);
    this.exactSelf = read(this.sides, this.isPruned ? this.omitted : 0);
    this.pathWeights = read(this.columns, pathCount);
  }

  /**
   * Returns the greatest depth.
   * @param {Decoder} input
   */
  readShape(input) {
    const { parent, depth, end } = this;
    let deepest = 0;
    for (let node = 1; node < this.nodeCount; node++) {
      let caller = node - 1;
      for (let returns = input.number(); returns > 0; returns--) {
        end[caller] = node;
        caller = parent[caller];
      }
      parent[node] = caller;
      depth[node] = depth[caller] + 1;
      deepest = Math.max(deepest, depth[node]);
    }
    return deepest;
  }

  /**
   * @param {number} count
   * @returns {Weights} zeros
   */
  newWeights(count) {
    return this.zero === 0 ? new Float64Array(count) : new Array(count).fill(this.zero);
  }

  /** A zero for each column. */
  newSums() {
    const { zero } = this;
    return [zero, zero, zero, zero, zero];
  }

  /**
   * @param {number[]} columns
   * @param {(column: number) => Weights} make
   */
  byColumn(columns, make) {
    /** @type {Weights[]} */
    const table = [];
    for (const column of columns) table[column] = make(column);
    return table;
  }

  /**
   * @param {Weights[]} table
   * @param {number} index
   */
  rowOf(table, index) {
    const sums = this.newSums();
    for (const column of this.columns) sums[column] = table[column]?.[index] ?? this.zero;
    return sums;
  }

  /**
   * The first of the paths that are one frame longer; they end at its pathEnd.
   * @param {number} path
   */
  firstPathAfter(path) {
    return path === 0 ? Object.keys(PATHS).length : this.pathEnd[path - 1];
  }

  /**
   * The path that goes on from `path` to `name`, or -1.
   * @param {number} path
   * @param {number} name
   */
  findPath(path, name) {
    const first = this.firstPathAfter(path);
    const index = this.pathName.subarray(first, this.pathEnd[path]).indexOf(name);
    return index < 0 ? -1 : first + index;
  }

  /** @param {number} name */
  roleOf(name) {
    return this.flags[name] & ROLE_MASK;
  }

  /**
   * Whether it is [blocked] or [runnable].
   * @param {number} name
   */
  isState(name) {
    return this.roleOf(name) >= ROLE.blocked;
  }

  /**
   * Whether it is a state or a waker's frame. Its weight is then self weight of the frame before.
   * @param {{name: number, node: number}} box
   */
  isPastEnd({ name, node }) {
    return this.isState(name) || this.isWaker[node] > 0;
  }
}

/** @param {Decoder} input */
function readWindows(input) {
  let to = 0;
  return Array.from({ length: input.number() }, () => ({
    start: input.number() / 1e9,
    length: input.number() / 1e9,
    from: to,
    to: (to += input.number()),
  }));
}

/**
 * @param {Decoder} input
 * @param {number} count
 */
function readDifferences(input, count) {
  const list = input.indices(count);
  for (let i = 0, value = 0; i < count; i++) list[i] = value += (list[i] >> 1) ^ -(list[i] & 1);
  return list;
}

/**
 * A name without its annotation, such as "_[k]".
 * @param {string} name
 */
export function labelOf(name) {
  return annotationOf(name) ? name.slice(0, -4) : name;
}

/** @param {string} name */
export function annotationOf(name) {
  return name.endsWith("]") ? (/^_\[([kjiw])\]$/.exec(name.slice(-4))?.[1] ?? "") : "";
}

export async function readProfile() {
  const text = atob(textOf("fg-profile"));
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body?.pipeThrough(new DecompressionStream("deflate"));
  return new Profile(new Decoder(new Uint8Array(await new Response(stream).arrayBuffer())));
}
