// The words around the graph: the tooltip, the status line, the captions and the legend.
import { shownName } from "./describe.js";
import { html, table } from "./elements.js";
import { DOT, counted } from "./figures.js";
import { rowOf } from "./layout.js";
import { AFTER, VANISHED } from "./profile.js";
/** @typedef {import("./describe.js").Description} Description */
/** @typedef {import("./figures.js").Figures} Figures */
/** @typedef {import("./graph.js").Graph} Graph */
/** @typedef {import("./page.js").Page} Page */
/** @typedef {import("./views.js").View} View */

const HINT = ["Click a frame to zoom", "/ to search", "? for keys"].join(DOT);
const TOOLTIP_DISTANCE = 14;

/**
 * @param {Page} page
 * @param {Description | null} description
 * @param {string} nameType
 * @param {boolean} isPointing the line then keeps its height, so that nothing moves under the pointer
 */
export function showStatus({ footer, status }, description, nameType, isPointing) {
  if (isPointing) footer.style.height ||= `${footer.getBoundingClientRect().height}px`;
  else footer.style.height = "";
  if (!description) {
    status.replaceChildren(html("div", {}, HINT));
    return;
  }
  const rows = description.rows.map(([label, ...values]) => `${label} ${values.join(", ")}`);
  const name = html("b", {}, `${nameType} ${description.title} `.trimStart());
  status.replaceChildren(name, html("div", {}, rows.join(DOT)));
}

/**
 * @param {Page} page
 * @param {Description} description
 */
export function fillTooltip({ tooltip }, { title, rows, notes }) {
  tooltip.replaceChildren(
    html("b", {}, title),
    table(rows),
    ...notes.map((note) => html("p", {}, note)),
  );
}

/**
 * It covers the rows nearer the root where it can, as the others are what the reader looks at next.
 * @param {Page} page
 * @param {MouseEvent} event
 * @param {1 | -1} direction
 */
export function placeTooltip({ tooltip }, { clientX, clientY }, direction) {
  const x = Math.min(clientX + TOOLTIP_DISTANCE, innerWidth - tooltip.offsetWidth - 8);
  const above = clientY - TOOLTIP_DISTANCE - tooltip.offsetHeight;
  const below = clientY + TOOLTIP_DISTANCE;
  const isBelow = direction > 0 ? above < 0 : below + tooltip.offsetHeight < innerHeight;
  tooltip.style.transform = `translate(${Math.max(x, 0)}px, ${isBelow ? below : Math.max(above, 0)}px)`;
}

/**
 * @param {HTMLElement} element
 * @param {Graph} graph
 * @param {import("./views.js").Frame | null} frame
 */
export function outline(element, graph, frame) {
  const placed = frame && graph.layout.locate(frame);
  element.hidden = !placed;
  if (!placed) return;
  element.style.left = `${placed.left}px`;
  element.style.top = `${graph.topOf(rowOf(placed))}px`;
  element.style.width = `${Math.max(placed.width - 1, 2)}px`;
  element.style.height = `${Math.max(graph.rowHeight - 1, 2)}px`;
}

/**
 * @param {Page} page
 * @param {Graph} graph
 */
export function showRowsBeyond(page, graph) {
  for (const [element, direction] of /** @type {const} */ ([
    [page.moreAbove, -1],
    [page.moreBelow, 1],
  ])) {
    const { count, isFinal } = graph.rowsBeyond(direction);
    element.hidden = count === 0;
    element.textContent = `Scroll for ${isFinal ? counted(count, "more row") : "more rows"}`;
  }
}

/**
 * What stands over the graph: whose callers these are, and what the second pane is.
 * @param {Page} page
 * @param {Figures} figures
 * @param {View} view
 * @param {import("./layout.js").Layout} layout
 */
export function showCaption({ caption }, figures, view, layout) {
  const pane = layout.panes.find(({ part }) => part.column === VANISHED);
  const name = view.subject ? [html("b", {}, shownName(figures.totals.profile, view.subject))] : [];
  const vanished = pane && figures.amount(pane.part.tree.root.weights[VANISHED]);
  caption.replaceChildren(
    html("span", {}, ...(view.subject ? ["Callers above and callees below ", ...name] : [])),
    html(
      "b",
      {},
      vanished ? `Gone since before: ${vanished}${layout.isToScale ? "" : ", not to scale"}` : "",
    ),
  );
  caption.hidden = !view.subject && !figures.totals.profile.isDifferential;
}

/**
 * The line of the legend that says how to read the present view.
 * @param {Page} page
 * @param {Figures} figures
 * @param {View} view
 * @param {string} order
 */
export function showReading({ reading }, figures, view, order) {
  const { settings, totals } = figures;
  const { profile } = totals;
  let whole = totals.range ? "the stretch" : "the total";
  if (view.subject) whole = "the function's total";
  else if (figures.wholes[AFTER] > figures.amountOf(totals.sums[AFTER]))
    whole = "the total that was given";
  const isTimed = order === "time" && !view.subject;
  const hasStatesOnAxis = isTimed && settings.colouring === "state";
  reading.textContent = [
    `Width is share of ${whole}${profile.isDifferential ? (totals.sums[AFTER] > 0 ? " after" : " before") : ""}`,
    `callers are ${view.subject || settings.isIcicle !== view.isInverted ? "above" : "below"}`,
    isTimed
      ? settings.axisCaption
      : `order is by ${order === "weight" ? "weight" : "name"}, not time`,
    settings.colourSummary + (hasStatesOnAxis ? ", not in time order" : ""),
    profile.isPruned && `frames too thin to keep are drawn as ${profile.names[profile.omitted]}`,
  ]
    .filter(Boolean)
    .join(DOT);
}
