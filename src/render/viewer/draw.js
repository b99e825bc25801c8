// Paints the rows that are in view.
import { HATCHED, cssColour } from "./colours.js";
import { fitLabel } from "./labels.js";
import { ROLE, VANISHED, labelOf } from "./profile.js";
/** @typedef {import("./layout.js").Placed} Placed */
/** @typedef {import("./graph.js").Graph} Graph */

const LABEL_INSET = 4;
const PANE_PADDING = 4;
const SPACED_WIDTH = 3;
const ROUNDED_WIDTH = 8;
const THINNEST_MATCH = 2;
const DARK_INK = "#24160c";

/** Opacities: of the zoomed frame's callers, of what a search did not match, and of what was pruned. */
const CALLER_OPACITY = 0.5;
const UNMATCHED_OPACITY = 0.42;
const OMITTED_OPACITY = 0.6;

/** Stripes cannot be seen in a pixel. */
const THIN_HATCH = 0xd5cfc6;

/** @param {Placed} placed */
function isThin({ isSliver, width }) {
  return isSliver || width <= THINNEST_MATCH;
}

/** @param {number} colour */
function isDark(colour) {
  return 0.299 * (colour >> 16) + 0.587 * ((colour >> 8) & 255) + 0.114 * (colour & 255) < 118;
}

/** @param {HTMLCanvasElement} canvas */
export function contextOf(canvas) {
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
}

/**
 * Empties a canvas and gives it a size, in pixels of the page.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function resetCanvas(canvas, width, height) {
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  contextOf(canvas).scale(devicePixelRatio, devicePixelRatio);
}

/**
 * A colour of the style sheet's.
 * @param {Element} element
 * @param {string} name
 */
export function themeColour(element, name) {
  return getComputedStyle(element).getPropertyValue(`--${name}`).trim();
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
   * @param {import("./colours.js").Colours} colours
   * @param {HTMLCanvasElement} canvas
   */
  constructor(colours, canvas) {
    this.colours = colours;
    this.profile = colours.profile;
    this.settings = colours.settings;
    this.canvas = canvas;
    this.context = contextOf(canvas);
    this.hatch = makeHatch(canvas);
    this.lines = /** @type {HTMLCanvasElement} */ (canvas.cloneNode());
    const { rowHeight } = this.settings;
    this.boxHeight = rowHeight > SPACED_WIDTH ? rowHeight - 1 : rowHeight;
    /** The page's text colour, for labels on boxes through which the page shows. */
    this.pageInk = DARK_INK;
    this.matchColour = 0;
    this.isSlanted = false;
    /** A copy of devicePixelRatio, which is slow to read. */
    this.density = 1;
  }

  /** @param {Graph} graph */
  draw(graph) {
    const { canvas, context } = this;
    const { layout } = graph;
    this.density = devicePixelRatio;
    resetCanvas(canvas, layout.width, graph.height);
    context.textBaseline = "middle";
    this.setFont(false);
    this.pageInk = themeColour(canvas, "ink");
    this.matchColour = parseInt(themeColour(canvas, "match").slice(1), 16);
    const vanished = layout.panes.find((pane) => pane.part.column === VANISHED);
    context.fillStyle = "#8882";
    if (vanished)
      context.fillRect(vanished.left - PANE_PADDING, 0, layout.width + PANE_PADDING, graph.height);
    const isSearching = layout.matches !== null && layout.matches.names.length > 0;
    const rows = [];
    for (let row = graph.firstRow; row <= graph.lastRow; row++) {
      const top = Math.round(graph.topOf(row) * this.density) / this.density;
      const full = layout.zoom && Math.abs(row) < layout.zoom.box.depth ? CALLER_OPACITY : 1;
      const opacity = isSearching ? Math.min(full, UNMATCHED_OPACITY) : full;
      rows.push({ boxes: layout.rowAt(row), top, opacity, full });
    }
    this.drawThin(rows.filter(({ boxes }) => boxes.some(isThin)));
    for (const { boxes, top, opacity, full } of rows) {
      this.drawWide(boxes, top, opacity);
      if (isSearching) this.drawMatches(boxes, top, full);
    }
  }

  /** @param {boolean} isSlanted */
  setFont(isSlanted) {
    const { font, fontSize } = this.settings;
    const size = `${isSlanted ? "italic " : ""}${fontSize}px`;
    // The canvas ignores a font that it cannot parse, and then keeps the first one.
    this.context.font = `${size} sans-serif`;
    this.context.font = `${size} ${font}`;
    this.isSlanted = isSlanted;
  }

  /** @param {number} colour */
  setFill(colour) {
    this.context.fillStyle = colour === HATCHED ? this.hatch : cssColour(colour);
  }

  /**
   * Paints the boxes that are too thin for a shape of their own. There can be tens of thousands, so
   * they are set as pixels of an image with one line for each row, which is then stretched.
   * @param {{boxes: Placed[], top: number, opacity: number}[]} rows
   */
  drawThin(rows) {
    const { context, density, lines } = this;
    const { width } = this.canvas;
    if (width === 0 || rows.length === 0) return;
    const image = new ImageData(width, rows.length);
    rows.forEach(({ boxes }, line) =>
      this.setPixels(boxes, image.data.subarray(4 * width * line, 4 * width * (line + 1))),
    );
    lines.width = width;
    lines.height = rows.length;
    contextOf(lines).putImageData(image, 0, 0);
    context.imageSmoothingEnabled = false;
    rows.forEach(({ top, opacity }, line) => {
      context.globalAlpha = opacity;
      context.drawImage(lines, 0, line, width, 1, 0, top, width / density, this.boxHeight);
    });
  }

  /**
   * Boxes that share a pixel give it the colour of the widest, and an opacity that grows with how
   * much of it they cover.
   * @param {Placed[]} boxes
   * @param {Uint8ClampedArray} pixels
   */
  setPixels(boxes, pixels) {
    const { density } = this;
    const cover = new Float32Array(pixels.length / 4);
    const widest = new Float32Array(cover.length);
    for (const placed of boxes) {
      if (!isThin(placed)) continue;
      const [left, right] = [placed.left * density, (placed.left + placed.width) * density];
      let colour = null;
      for (let x = Math.floor(left); x < right && x < cover.length; x++) {
        const part = Math.min(right, x + 1) - Math.max(left, x);
        cover[x] += part;
        pixels[4 * x + 3] = 255 * Math.sqrt(cover[x]);
        if (part <= widest[x]) continue;
        widest[x] = part;
        colour ??= this.colours
          .bandsOf(placed)
          .reduce((a, b) => (b.share > a.share ? b : a)).colour;
        if (colour === HATCHED) colour = THIN_HATCH;
        pixels[4 * x] = colour >> 16;
        pixels[4 * x + 1] = (colour >> 8) & 255;
        pixels[4 * x + 2] = colour & 255;
      }
    }
  }

  /**
   * @param {Placed[]} boxes
   * @param {number} top
   * @param {number} opacity
   */
  drawWide(boxes, top, opacity) {
    for (const placed of boxes) {
      if (isThin(placed) || placed.isMatch) continue;
      const fading = placed.box.name === this.profile.omitted ? OMITTED_OPACITY : 1;
      this.drawBox(placed, top, this.colours.bandsOf(placed), opacity * fading);
    }
  }

  /**
   * A match is never too thin to see. A sliver that leads to one gets a short mark.
   * @param {Placed[]} boxes
   * @param {number} top
   * @param {number} opacity
   */
  drawMatches(boxes, top, opacity) {
    const { context, boxHeight } = this;
    let painted = -1;
    for (const placed of boxes) {
      if (placed.isMatch && placed.width > THINNEST_MATCH) {
        this.drawBox(placed, top, [{ colour: this.matchColour, share: 1 }], opacity);
      } else if ((placed.isMatch && Math.floor(placed.left) > painted) || placed.hidesMatch) {
        const height = placed.isMatch ? boxHeight : boxHeight / 4;
        const x = Math.min(
          Math.floor(placed.left),
          this.canvas.width / this.density - THINNEST_MATCH,
        );
        context.globalAlpha = opacity;
        this.setFill(this.matchColour);
        context.fillRect(
          x,
          placed.part.direction > 0 ? top + boxHeight - height : top,
          THINNEST_MATCH,
          height,
        );
        if (placed.isMatch) painted = x;
      }
    }
  }

  /**
   * @param {Placed} placed
   * @param {number} top
   * @param {import("./colours.js").Band[]} bands
   * @param {number} opacity
   */
  drawBox(placed, top, bands, opacity) {
    const { context } = this;
    /** @param {number} x */
    const snap = (x) => Math.round(x * this.density) / this.density;
    const left = snap(placed.left);
    const room = snap(placed.left + placed.width) - left;
    const width = room > SPACED_WIDTH ? room - 1 / this.density : room;
    context.globalAlpha = opacity;
    let x = left;
    for (const band of bands) {
      this.setFill(band.colour);
      if (width < ROUNDED_WIDTH) {
        context.fillRect(x, top, width * band.share, this.boxHeight);
      } else {
        const first = band === bands[0] ? 2 : 0;
        const last = band === bands.at(-1) ? 2 : 0;
        context.beginPath();
        context.roundRect(x, top, width * band.share, this.boxHeight, [first, last, last, first]);
        context.fill();
      }
      x += width * band.share;
    }
    const { colour } = bands[0];
    const ink = colour !== HATCHED && isDark(colour) ? "#fff" : DARK_INK;
    this.drawLabel(
      placed,
      left + LABEL_INSET,
      top,
      width - 1.5 * LABEL_INSET,
      opacity < 1 ? this.pageInk : ink,
    );
  }

  /**
   * @param {Placed} placed
   * @param {number} left
   * @param {number} top
   * @param {number} room
   * @param {string} ink
   */
  drawLabel({ box }, left, top, room, ink) {
    const { context, profile } = this;
    const { fontSize } = this.settings;
    if (room < fontSize || this.boxHeight < fontSize * 0.7) return;
    const name = box.parent || box.name ? labelOf(profile.names[box.name]) : "all";
    if (room < 1.5 * fontSize && name.length > 2) return;
    const isSlanted = profile.roleOf(box.name) !== ROLE.function;
    if (isSlanted !== this.isSlanted) this.setFont(isSlanted);
    const label = fitLabel(name, room, (text) => context.measureText(text).width);
    context.globalAlpha = 1;
    context.fillStyle = ink;
    context.fillText(label, left, top + this.boxHeight / 2 + 0.5);
  }
}
