// The page around the graph, which takes the static picture's place.
import { button, html, table } from "./elements.js";
import { textOf } from "./settings.js";
/** @typedef {import("./settings.js").Settings} Settings */

const KEYS = [
  ["Click, Enter", "zoom to a frame"],
  ["Esc, Back", "undo the last step"],
  ["0", "show everything"],
  ["Arrows", "move among frames"],
  ["f", "the function's callers and callees"],
  ["v", "invert the graph"],
  ["w", "change the order of siblings"],
  ["l", "show or hide the table"],
  ["Tab", "go to the table or the strip of time"],
  ["/, Ctrl-F", "search for a name, text or regex"],
  ["n, N", "next and previous match"],
  ["i", "match case or ignore it"],
  ["x", "clear the search"],
  ["c, s", "copy the name or the stack"],
  ["o, Ctrl-click", "open the frame's link"],
  ["t", "light or dark"],
  ["?", "these keys"],
];

/** The static heading's paragraphs, whose labels are their text before it was wrapped. */
function copyHeading() {
  return Array.from(document.querySelectorAll("#heading > g"), (paragraph) =>
    html(
      "div",
      { class: paragraph.getAttribute("class") ?? "" },
      paragraph.getAttribute("aria-label") ?? "",
    ),
  );
}

function copySwatches() {
  return Array.from(document.querySelectorAll("#legend .swatch"), (item) => {
    const swatch = html("i", {});
    swatch.style.backgroundColor = item.getAttribute("fill") ?? "";
    return html("span", { class: "swatch" }, swatch, item.nextElementSibling?.textContent ?? "");
  });
}

/**
 * A background that was asked for is dark if the static title is light.
 * @param {Settings} settings
 */
function startsDark(settings) {
  if (!settings.hasOwnBackground) return matchMedia("(prefers-color-scheme: dark)").matches;
  return Number(/\d+/.exec(getComputedStyle(document.documentElement).fill)?.[0]) > 128;
}

/**
 * The root keeps its width and height attributes, by which a page that embeds it sizes it.
 * @param {HTMLElement} content
 */
function replacePicture(content) {
  const root = document.documentElement;
  const background = document.getElementById("background");
  for (const child of Array.from(root.children)) {
    if (child.localName === "g") child.remove();
  }
  const host = document.createElementNS(root.namespaceURI, "foreignObject");
  for (const element of [host, background]) {
    element?.setAttribute("width", "100%");
    element?.setAttribute("height", "100%");
  }
  host.append(html("style", {}, textOf("fg-style")), content);
  root.removeAttribute("viewBox");
  root.append(host);
}

/** Keeps the browser from drawing the static boxes as it reads them. Returns how to undo that. */
export function hideBoxes() {
  const root = document.documentElement;
  const style = document.createElementNS(root.namespaceURI, "style");
  style.textContent = "#frames { display: none }";
  root.prepend(style);
  return () => style.remove();
}

/** Each button has the key of its command. */
function makeButtons() {
  /** @type {Record<string, string>} */
  const keysById = {};
  /** @type {(id: string, label: string, title: string, key: string) => HTMLButtonElement} */
  const command = (id, label, title, key) => {
    keysById[id] = key;
    return button(id, label, `${title} (${key})`);
  };
  const buttons = {
    back: command("back", "\u2190", "Undo the last step", "Escape"),
    reset: command("reset", "Reset", "Show everything", "0"),
    invert: command("invert", "Invert", "Merge the stacks from their leaves", "v"),
    order: command("order", "", "Change the order of siblings", "w"),
    list: command("list", "Table", "Show or hide the table of functions", "l"),
    matchCase: command("case", "Aa", "Match case", "i"),
    previous: command("previous", "\u2039", "Previous match", "N"),
    next: command("next", "\u203a", "Next match", "n"),
    clear: command("clear", "\u00d7", "Clear the search", "x"),
    theme: command("theme", "\u25d0", "Light or dark", "t"),
    help: command("help", "?", "Keys", "?"),
    callers: command("callers", "Callers and callees", "Merge all of the function's frames", "f"),
    copyName: command("copy-name", "Copy name", "Copy the name", "c"),
    copyStack: command("copy-stack", "Copy stack", "Copy the stack", "s"),
    open: command("open", "Open link", "Open the link", "o"),
  };
  return { buttons, keysById };
}

/** @param {Settings} settings */
export function buildPage(settings) {
  const { buttons, keysById } = makeButtons();
  /** @type {(id: string, attributes?: Record<string, string>) => HTMLDivElement} */
  const part = (id, attributes) => html("div", { id, ...attributes });
  const page = {
    buttons,
    keysById,
    root: part("viewer"),
    input: html("input", {
      id: "search",
      placeholder: "Search  ( / )",
      "aria-label": "Search",
      spellcheck: "false",
    }),
    result: part("result", { role: "status" }),
    caption: part("caption"),
    strip: part("strip"),
    heatMap: /** @type {SVGElement | null} */ (document.querySelector("#heatmap")),
    scroller: part("graph", {
      tabindex: "0",
      role: "application",
      "aria-label": "Flame graph; the arrow keys move among frames",
    }),
    sheet: html("div", {}),
    canvas: html("canvas", {}),
    hovered: html("div", { class: "outline", hidden: "" }),
    selected: html("div", { class: "outline selected", hidden: "" }),
    moreAbove: part("more-above", { class: "more" }),
    moreBelow: part("more-below", { class: "more" }),
    empty: part("empty", { hidden: "" }),
    axis: part("time-axis"),
    footer: html("footer", {}),
    status: part("status", { role: "status" }),
    reading: html("span", {}),
    table: html("aside", { id: "table" }),
    tooltip: part("tooltip", { class: "card", hidden: "" }),
    keys: part("keys", { class: "card", hidden: "" }),
  };
  const { root, scroller, sheet } = page;
  page.keys.append(table(KEYS));
  page.empty.append("Nothing was recorded here in this stretch of time.");
  const overlays = [page.hovered, page.selected, page.moreAbove, page.moreBelow, page.empty];
  sheet.append(html("div", { class: "view" }, page.canvas, ...overlays));
  scroller.append(sheet);
  const field = html(
    "div",
    { class: "field" },
    page.input,
    buttons.clear,
    buttons.matchCase,
    buttons.previous,
    buttons.next,
  );
  const views = html(
    "div",
    { class: "group" },
    buttons.back,
    buttons.reset,
    buttons.invert,
    buttons.order,
    buttons.list,
  );
  const tools = html(
    "nav",
    {},
    views,
    html("div", { class: "group finder" }, field, buttons.theme, buttons.help),
  );
  const actions = html(
    "div",
    { id: "actions" },
    buttons.callers,
    buttons.copyName,
    buttons.copyStack,
    buttons.open,
  );
  page.footer.append(page.status, actions);
  const legend = html("div", { id: "key" }, ...copySwatches(), page.reading);
  legend.hidden = !document.getElementById("legend");
  const main = html("main", {}, page.caption, scroller, page.axis, page.footer, legend);
  const header = html("header", {}, ...copyHeading(), tools);
  root.append(
    header,
    page.result,
    page.strip,
    html("div", { id: "panels" }, main, page.table),
    page.tooltip,
    page.keys,
  );
  root.classList.toggle("dark", startsDark(settings));
  root.classList.toggle("clear", settings.hasOwnBackground);
  buttons.theme.hidden = settings.hasOwnBackground;
  replacePicture(root);
  return page;
}

/** @typedef {ReturnType<typeof buildPage>} Page */
