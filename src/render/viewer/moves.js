// Where the arrow keys lead.
import { rowOf } from "./layout.js";
import { sizeOf } from "./views.js";
/** @typedef {import("./layout.js").Layout} Layout */
/** @typedef {import("./views.js").Frame} Frame */
/** @typedef {"up" | "down" | "left" | "right"} Direction */

/**
 * The frames next beyond one that are within the zoom, from left to right.
 * @param {Layout} layout
 * @param {Frame} frame
 */
function framesBeyond(layout, { part, box }) {
  const zoomed = layout.zoom?.box;
  const boxes =
    zoomed && box.depth < zoomed.depth
      ? [zoomed.lineage()[box.depth + 1]]
      : layout.childrenOf(part, box);
  return boxes.map((child) => ({ part, box: child }));
}

/**
 * Away from the root, that is the widest frame.
 * @param {Layout} layout
 * @param {Frame} from
 * @param {1 | -1} step
 */
function nextRow(layout, from, step) {
  const { part, box } = from;
  if (box.parent && step !== part.direction) return { part, box: box.parent };
  const pane = layout.panes.find(
    (other) => other.part.column === part.column && other.part.direction === step,
  );
  if (!pane) return null;
  const frames = framesBeyond(
    layout,
    pane.part === part ? from : { part: pane.part, box: pane.part.tree.root },
  );
  return frames.length > 0 ? frames.reduce((a, b) => (sizeOf(b) > sizeOf(a) ? b : a)) : null;
}

/**
 * The next sibling, however thin, and after the last one the next frame that is drawn.
 * @param {Layout} layout
 * @param {Frame} from
 * @param {1 | -1} step
 */
function nextInRow(layout, from, step) {
  const { part, box } = from;
  const siblings = box.parent ? framesBeyond(layout, { part, box: box.parent }) : [];
  const sibling = siblings[siblings.findIndex((frame) => frame.box === box) + step];
  if (sibling) return sibling;
  const left = layout.locate(from)?.left ?? 0;
  const others = layout
    .rowAt(rowOf(from))
    .filter((placed) => placed.part.column !== part.column || placed.box.parent !== box.parent);
  return step > 0
    ? others.find((placed) => placed.left > left)
    : others.reverse().find((placed) => placed.left < left);
}

/**
 * With nothing selected, any key leads to the zoomed frame or the root.
 * @param {Layout} layout
 * @param {Frame | null} from
 * @param {Direction} direction
 * @returns {Frame | null | undefined}
 */
export function neighbourOf(layout, from, direction) {
  if (!from || !layout.locate(from)) return layout.zoom ?? layout.rowAt(0)[0];
  const step = direction === "down" || direction === "right" ? 1 : -1;
  return (direction === "up" || direction === "down" ? nextRow : nextInRow)(layout, from, step);
}
