// The page around the graph, which takes the static picture's place. Text only ever becomes text
// nodes, so no name can be markup.
import { textOf } from "./model.js";
/** @typedef {import("./model.js").Model} Model */

const KEYS = [
  ["Click, Enter", "zoom to a frame"],
  ["Esc, Back", "undo the zoom"],
  ["0", "show everything"],
  ["Arrows", "move among frames"],
  ["/, Ctrl-F", "search by regular expression"],
  ["n, N", "next and previous match"],
  ["i", "match case or ignore it"],
  ["c, s", "copy the name or the stack"],
  ["o, Ctrl-click", "open the frame's link"],
  ["t", "light or dark"],
  ["?", "these keys"],
];

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function html(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/** @param {string[][]} rows */
export function table(rows) {
  const lines = rows.map((row) => html("tr", {}, ...row.map((cell) => html("td", {}, cell))));
  return html("table", {}, ...lines);
}

/**
 * @param {string} label
 * @param {string} title
 */
function button(label, title) {
  return html("button", { title, "aria-label": title }, label);
}

/** The static heading's lines. */
function copyHeading() {
  return Array.from(document.querySelectorAll("#heading text"), (line) =>
    html("div", { class: line.getAttribute("class") ?? "" }, line.textContent ?? ""),
  );
}

function copyLegend() {
  return Array.from(document.querySelectorAll("#legend .swatch, #legend text"), (item) => {
    if (item.localName === "text") return html("span", {}, item.textContent ?? "");
    const { fill } = getComputedStyle(item);
    const swatch = html("i", { class: fill.startsWith("url") ? "hatched" : "" });
    swatch.style.backgroundColor = fill;
    return swatch;
  });
}

/**
 * A background that was asked for is dark if the static title is light.
 * @param {Model} model
 */
function startsDark(model) {
  if (!model.hasOwnBackground) return matchMedia("(prefers-color-scheme: dark)").matches;
  const title = document.querySelector("#heading text");
  return title !== null && Number(/\d+/.exec(getComputedStyle(title).fill)?.[0]) > 128;
}

/**
 * The root keeps its width and height attributes, by which a page that embeds it sizes it.
 * @param {Model} model
 * @param {HTMLElement} content
 */
function replacePicture(model, content) {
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
  content.classList.toggle("clear", model.hasOwnBackground);
  host.append(html("style", {}, textOf("fg-style")), content);
  root.removeAttribute("viewBox");
  root.append(host);
}

/** Removes the static boxes before any style is computed for them, and gives their font. */
function dropBoxes() {
  const frames = /** @type {Element} */ (document.getElementById("frames"));
  const label = document.createElementNS(frames.namespaceURI, "text");
  frames.replaceChildren(label);
  return getComputedStyle(label).fontFamily;
}

function makeControls() {
  return {
    reset: button("Reset zoom", "Show everything (0)"),
    matchCase: button("Aa", "Match case (i)"),
    previous: button("\u2039", "Previous match (Shift-Enter)"),
    next: button("\u203a", "Next match (Enter)"),
    theme: button("\u25d0", "Light or dark (t)"),
    help: button("?", "Keys (?)"),
    copyName: button("Copy name", "Copy name (c)"),
    copyStack: button("Copy stack", "Copy stack (s)"),
    open: button("Open link", "Open link (o)"),
  };
}

/** @param {Model} model */
export function buildPage(model) {
  model.font = dropBoxes();
  const buttons = makeControls();
  const input = html("input", {
    id: "search",
    placeholder: "Search by regex  ( / )",
    "aria-label": "Search by regular expression",
    spellcheck: "false",
  });
  const canvas = html("canvas", {});
  const hovered = html("div", { class: "outline", hidden: "" });
  const selected = html("div", { class: "outline selected", hidden: "" });
  const more = html("div", { id: "more", hidden: "" });
  const sheet = html("div", {}, html("div", { class: "view" }, canvas, hovered, selected, more));
  const scroller = html("div", { id: "graph", tabindex: "0", role: "application" }, sheet);
  scroller.setAttribute("aria-label", "Flame graph; the arrow keys move among frames");
  const result = html("div", { id: "result", role: "status" });
  const status = html("div", { id: "status", role: "status" });
  const caption = html("div", { id: "caption" }, textOf("panes").trim());
  const tooltip = html("div", { id: "tooltip", class: "card", hidden: "" });
  const keys = html("div", { id: "keys", class: "card", hidden: "" }, table(KEYS));
  const field = html("div", { class: "field" }, input, buttons.matchCase);
  field.append(buttons.previous, buttons.next);
  const tools = html("nav", {}, buttons.reset, field, buttons.theme, buttons.help);
  const header = html("header", {}, html("div", {}, ...copyHeading()), tools);
  const bar = html("footer", {}, status, buttons.open, buttons.copyName, buttons.copyStack);
  const legend = html("div", { id: "key" }, ...copyLegend());
  const root = html("div", { id: "viewer" }, header, result, caption, scroller);
  root.append( bar, legend, tooltip, keys);
  root.classList.toggle("dark", startsDark(model));
  root.classList.toggle("icicle", model.isIcicle);
  root.classList.toggle("differential", model.isDifferential);
  buttons.theme.hidden = model.hasOwnBackground;
  replacePicture(model, root);
  const parts = { root, input, canvas, sheet, scroller, result, status, caption, tooltip, keys };
  return { ...parts, hovered, selected, more, buttons };
}

/** @typedef {ReturnType<typeof buildPage>} Page */

/**
 * Whether the text reached the clipboard. Pages served by plain HTTP have only the older way.
 * @param {string} text
 */
export async function copyText(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    let isCopied = false;
    /** @param {ClipboardEvent} event */
    const supply = (event) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
      isCopied = true;
    };
    document.addEventListener("copy", supply);
    if ("execCommand" in document) document.execCommand("copy");
    document.removeEventListener("copy", supply);
    return isCopied;
  }
}
