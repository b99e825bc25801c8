// Starts the viewer, and ties the pointer, the keys and the window to it.
import { readModel, stackOf } from "./model.js";
import { buildPage } from "./page.js";
import { Viewer } from "./viewer.js";

/**
 * @param {Viewer} viewer
 * @returns {Record<string, () => unknown>} by key
 */
function commandsOf(viewer) {
  const { model, page } = viewer;
  return {
    Escape: () => viewer.undo(),
    Enter: () => viewer.current && viewer.zoomTo(viewer.current),
    ArrowUp: () => viewer.move(model.isIcicle ? "caller" : "callee"),
    ArrowDown: () => viewer.move(model.isIcicle ? "callee" : "caller"),
    ArrowLeft: () => viewer.move("left"),
    ArrowRight: () => viewer.move("right"),
    0: () => viewer.zoomTo(null),
    "/": () => {
      page.input.focus();
      page.input.select();
    },
    n: () => viewer.visitMatch(1),
    N: () => viewer.visitMatch(-1),
    i: () => viewer.search(viewer.place.pattern, !viewer.place.matchesCase),
    c: () => viewer.copy((frame) => frame.name),
    s: () => viewer.copy((frame) => stackOf(model, frame)),
    o: () => viewer.openLink(),
    t: () => viewer.setTheme(),
    "?": () => page.keys.toggleAttribute("hidden"),
  };
}

/**
 * The key of the command that a key press stands for, or nothing if it is the browser's.
 * @param {KeyboardEvent} event
 */
function commandKey(event) {
  if (event.isComposing) return "";
  if (event.ctrlKey || event.metaKey) return { f: "/", i: "i" }[event.key] ?? "";
  if (event.altKey) return "";
  if (event.target instanceof HTMLInputElement)
    return event.key === "Enter" ? (event.shiftKey ? "N" : "n") : "";
  return event.target instanceof HTMLButtonElement && event.key === "Enter" ? "" : event.key;
}

/** @param {Viewer} viewer */
function bindCommands(viewer) {
  const { buttons, input, scroller } = viewer.page;
  const commands = commandsOf(viewer);
  addEventListener("keydown", (event) => {
    if (event.target === input && event.key === "Escape") {
      scroller.focus();
      return;
    }
    const command = commands[commandKey(event)];
    if (!command) return;
    event.preventDefault();
    command();
  });
  /** @type {[HTMLElement, string][]} */
  const buttonKeys = [
    [buttons.reset, "0"],
    [buttons.matchCase, "i"],
    [buttons.previous, "N"],
    [buttons.next, "n"],
    [buttons.theme, "t"],
    [buttons.help, "?"],
    [buttons.copyName, "c"],
    [buttons.copyStack, "s"],
    [buttons.open, "o"],
  ];
  for (const [element, key] of buttonKeys) {
    element.addEventListener("click", () => commands[key]?.());
    // The focus stays where it was, in the search box or the graph.
    element.addEventListener("mousedown", (event) => event.preventDefault());
  }
  input.addEventListener("input", () => viewer.search(input.value, viewer.place.matchesCase));
}

/** @param {Viewer} viewer */
function bindGraph(viewer) {
  const { graph, page } = viewer;
  page.canvas.addEventListener("mousemove", (event) => viewer.point(event));
  page.canvas.addEventListener("mouseleave", () => viewer.point(null));
  page.canvas.addEventListener("click", (event) => {
    viewer.point(event);
    if (event.ctrlKey || event.metaKey) viewer.openLink();
    else if (viewer.hovered) viewer.zoomTo(viewer.hovered);
  });
  page.scroller.addEventListener("scroll", () => {
    // A change of size moves the scroll bar too, and the observer below handles that.
    if (page.scroller.clientHeight !== graph.height) return;
    const { offset } = graph;
    graph.readScroll();
    if (graph.offset === offset) return;
    viewer.point(null);
    viewer.draw();
  });
  new ResizeObserver(() => {
    if (page.sheet.clientWidth === graph.width && page.scroller.clientHeight === graph.height)
      return;
    graph.resize();
    viewer.draw();
  }).observe(page.scroller);
}

function start() {
  const model = readModel();
  const viewer = new Viewer(model, buildPage(model));
  bindCommands(viewer);
  bindGraph(viewer);
  addEventListener("popstate", () => viewer.followAddress());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", (event) =>
    viewer.setTheme(event.matches),
  );
  viewer.followAddress();
  if (window === window.top) viewer.page.scroller.focus();
}

// Pasted into another page, the picture stays static: that page's keys and URL are not ours.
if (document.currentScript?.parentNode === document.documentElement) start();
