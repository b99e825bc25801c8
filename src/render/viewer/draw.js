// Paints the rows that are in view.
import { fitLabel } from "./labels.js";
/** @typedef {import("./model.js").Frame} Frame */
/** @typedef {import("./graph.js").Graph} Graph */

const LABEL_INSET = 4;
const STRIP_PADDING = 4;
const SPACED_WIDTH = 3;
const ROUNDED_WIDTH = 8;
const DARK_INK = "#24160c";
const MATCH_PAINT = { bands: [{ colour: "#8f3fe0", share: 1 }], isDoubtful: false };

/** Opacities: of the zoomed frame's callers, and of what a search did not match. */
const CALLER_OPACITY = 0.5;
const UNMATCHED_OPACITY = 0.42;

/** @param {string} colour "#rrggbb" */
function isDark(colour) {
  const value = parseInt(colour.slice(1), 16);
  return 0.299 * (value >> 16) + 0.587 * ((value >> 8) & 255) + 0.114 * (value & 255) < 118;
}

/** @param {HTMLCanvasElement} canvas */
function contextOf(canvas) {
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
}

/** @param {HTMLCanvasElement} canvas */
function makeHatch(canvas) {
  const tile = /** @type {HTMLCanvasElement} */ (canvas.cloneNode());
  tile.width = tile.height = 6;
  const context = contextOf(tile);
  context.fillStyle = "#e9e5df";
  context.fillRect(0, 0, 6, 6);
  context.fillStyle = "#c0b8ae";
  for (let x = 0; x < 6; x++) context.fillRect(x, 5 - x, 1, 1);
  return context.createPattern(tile, "repeat") ?? "#e9e5df";
}

export class Painter {
  /**
   * @param {Graph} graph
   * @param {HTMLCanvasElement} canvas
   */
  constructor(graph, canvas) {
    this.graph = graph;
    this.canvas = canvas;
    this.context = contextOf(canvas);
    this.hatch = makeHatch(canvas);
    const { rowHeight } = graph.model;
    this.boxHeight = rowHeight > SPACED_WIDTH ? rowHeight - 1 : rowHeight;
    /** The page's text colour, for labels on boxes through which the page shows. */
    this.pageInk = DARK_INK;
    this.isSlanted = false;
    /** A copy of devicePixelRatio, which is slow to read. */
    this.density = 1;
  }

  /** @param {Set<Frame> | null} matches */
  draw(matches) {
    const { graph, canvas, context } = this;
    this.density = devicePixelRatio;
    canvas.style.width = `${graph.width}px`;
    canvas.style.height = `${graph.height}px`;
    canvas.width = Math.round(graph.width * this.density);
    canvas.height = Math.round(graph.height * this.density);
    context.scale(this.density, this.density);
    context.textBaseline = "middle";
    this.setFont(false);
    this.pageInk = getComputedStyle(canvas).color;
    this.shadeVanished();
    const edges = [graph.depthAt(0), graph.depthAt(graph.height)];
    for (let depth = Math.min(...edges); depth <= Math.max(...edges); depth++) {
      const row = graph.rowAt(depth);
      const opacity = graph.zoom && depth < graph.zoom.depth ? CALLER_OPACITY : 1;
      if (matches?.size) {
        const unmatched = row.filter((frame) => !matches.has(frame));
        const matched = row.filter((frame) => matches.has(frame));
        this.drawRow(unmatched, Math.min(opacity, UNMATCHED_OPACITY), false);
        this.drawRow(matched, opacity, true);
      } else {
        this.drawRow(row, opacity, false);
      }
    }
  }

  /** Shades the background of the pane of vanished code. */
  shadeVanished() {
    const { graph, context } = this;
    const pane = graph.zoom?.pane ?? graph.model.panes.at(-1);
    if (!pane?.isVanished) return;
    const left = graph.zoom ? 0 : pane.left * graph.width - STRIP_PADDING;
    context.fillStyle = "#8882";
    context.fillRect(left, 0, graph.width - left, graph.height);
  }

  /** @param {boolean} isSlanted */
  setFont(isSlanted) {
    const { font, fontSize } = this.graph.model;
    const size = `${isSlanted ? "italic " : ""}${fontSize}px`;
    // The canvas ignores a font that it cannot parse, and then keeps the first one.
    this.context.font = `${size} sans-serif`;
    this.context.font = `${size} ${font}`;
    this.isSlanted = isSlanted;
  }

  /**
   * Frames thinner than a pixel share one, whose opacity is their combined width. A match
   * is always opaque, so that none is overlooked.
   * @param {Frame[]} frames
   * @param {number} opacity
   * @param {boolean} areMatches
   */
  drawRow(frames, opacity, areMatches) {
    const { graph, context } = this;
    /** @type {Map<number, {frame: Frame, cover: number}>} */
    const columns = new Map();
    for (const frame of frames) {
      const width = graph.widthOf(frame) * this.density;
      if (width >= 1) continue;
      const column = Math.floor(graph.leftOf(frame) * this.density);
      columns.set(column, { frame, cover: (columns.get(column)?.cover ?? 0) + width });
    }
    for (const [column, { frame, cover }] of columns) {
      context.globalAlpha = opacity * (areMatches ? 1 : Math.min(Math.sqrt(cover), 1));
      this.setFill((areMatches ? MATCH_PAINT : frame.paint).bands[0]?.colour ?? "");
      const top = graph.topOf(frame.depth);
      context.fillRect(column / this.density, top, 1 / this.density, this.boxHeight);
    }
    for (const frame of frames) {
      if (graph.widthOf(frame) * this.density >= 1)
        this.drawBox(frame, areMatches ? MATCH_PAINT : frame.paint, opacity);
    }
  }

  /** @param {string} colour */
  setFill(colour) {
    this.context.fillStyle = colour === "hatch" ? this.hatch : colour;
  }

  /**
   * @param {Frame} frame
   * @param {import("./model.js").Paint} paint
   * @param {number} opacity
   */
  drawBox(frame, paint, opacity) {
    const { graph, context } = this;
    /** @param {number} x */
    const snap = (x) => Math.round(x * this.density) / this.density;
    const top = snap(graph.topOf(frame.depth));
    const left = snap(graph.leftOf(frame));
    const room = snap(graph.leftOf(frame) + graph.widthOf(frame)) - left;
    const width = room > SPACED_WIDTH ? room - 1 / this.density : room;
    context.globalAlpha = opacity;
    let x = left;
    for (const band of paint.bands) {
      this.setFill(band.colour);
      if (width < ROUNDED_WIDTH) {
        context.fillRect(x, top, width * band.share, this.boxHeight);
      } else {
        const first = band === paint.bands[0] ? 2 : 0;
        const last = band === paint.bands.at(-1) ? 2 : 0;
        context.beginPath();
        context.roundRect(x, top, width * band.share, this.boxHeight, [first, last, last, first]);
        context.fill();
      }
      x += width * band.share;
    }
    const labelRoom = width - 1.5 * LABEL_INSET;
    if (labelRoom < 1.5 * graph.model.fontSize && frame.name.length > 2) return;
    const colour = paint.bands[0]?.colour ?? "";
    const ink = colour !== "hatch" && isDark(colour) ? "#fff" : DARK_INK;
    context.fillStyle = opacity < 1 ? this.pageInk : ink;
    this.drawLabel(frame, left + LABEL_INSET, top, labelRoom);
  }

  /**
   * @param {Frame} frame
   * @param {number} left
   * @param {number} top
   * @param {number} room
   */
  drawLabel(frame, left, top, room) {
    const { context } = this;
    const { fontSize } = this.graph.model;
    if (room < fontSize || this.boxHeight < fontSize * 0.7) return;
    if (frame.paint.isDoubtful !== this.isSlanted) this.setFont(frame.paint.isDoubtful);
    const label = fitLabel(frame.name, room, (text) => context.measureText(text).width);
    context.globalAlpha = 1;
    context.fillText(label, left, top + this.boxHeight / 2 + 0.5);
  }
}
