// Starts the viewer, and ties the pointer, the keys and the window to it.
import { prepareBoxes } from "./layout.js";
import { buildPage, hideBoxes } from "./page.js";
import { readProfile } from "./profile.js";
import { readSettings } from "./settings.js";
import { Viewer } from "./viewer.js";
import { View } from "./views.js";

/** Where the table would leave the graph too little room, it is hidden at first. */
const ROOM_FOR_TABLE = "(min-width: 900px), (min-height: 620px)";

/**
 * @param {Viewer} viewer
 * @returns {Record<string, () => unknown>} by key
 */
function commandsOf(viewer) {
  const { page, finder } = viewer;
  return {
    Escape: () => viewer.undo(),
    Enter: () => viewer.currentFrame && viewer.zoomTo(viewer.currentFrame),
    ArrowUp: () => viewer.move("up"),
    ArrowDown: () => viewer.move("down"),
    ArrowLeft: () => viewer.move("left"),
    ArrowRight: () => viewer.move("right"),
    0: () => viewer.reset(),
    f: () => viewer.showCallers(viewer.currentName),
    v: () => viewer.invert(),
    w: () => viewer.changeOrder(),
    l: () => viewer.showTable(),
    "/": () => {
      page.input.focus();
      page.input.select();
    },
    n: () => finder.visit(1),
    N: () => finder.visit(-1),
    i: () => finder.search(viewer.place.pattern, !viewer.place.matchesCase),
    x: () => finder.search("", viewer.place.matchesCase),
    c: () => viewer.copy(false),
    s: () => viewer.copy(true),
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
  const { buttons, keysById, input, scroller, keys } = viewer.page;
  const commands = commandsOf(viewer);
  addEventListener("keydown", (event) => {
    if (event.target === input && event.key === "Escape") {
      scroller.focus();
      return;
    }
    const key = commandKey(event);
    if (!Object.hasOwn(commands, key)) return;
    event.preventDefault();
    commands[key]();
  });
  for (const element of Object.values(buttons))
    element.addEventListener("click", () => commands[keysById[element.id]]());
  keys.addEventListener("click", () => (keys.hidden = true));
  input.addEventListener("focus", () => viewer.finder.searcher.prepare());
  input.addEventListener("input", () =>
    viewer.finder.search(input.value, viewer.place.matchesCase),
  );
}

/** @param {Viewer} viewer */
function bindGraph(viewer) {
  const { graph, page } = viewer;
  page.canvas.addEventListener(
    "pointermove",
    (event) => event.pointerType === "touch" || viewer.point(event),
  );
  page.canvas.addEventListener("pointerleave", () => viewer.point(null));
  page.canvas.addEventListener("click", (event) => {
    // The first click of two has zoomed, and something else is under the pointer now.
    if (event.detail > 1) return;
    if (event.ctrlKey || event.metaKey) {
      viewer.point(event);
      viewer.openLink();
      return;
    }
    const frame = viewer.frameAt(event);
    if (frame) viewer.zoomTo(frame);
  });
  page.scroller.addEventListener("scroll", () => {
    // A change of size moves the scroll bar too, and the observer below handles that.
    if (page.scroller.clientHeight !== graph.height || !graph.readScroll()) return;
    viewer.point(null);
    viewer.paint();
  });
  new ResizeObserver(() => viewer.fit()).observe(page.scroller);
}

async function start() {
  // The script comes before the static picture, which is still to be read.
  const showBoxes = hideBoxes();
  const isRead = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
  const profile = await readProfile().catch((error) => {
    showBoxes();
    throw error;
  });
  await isRead;
  const settings = readSettings();
  const page = buildPage(settings);
  page.root.classList.toggle("differential", profile.isDifferential);
  page.root.classList.toggle("chart", profile.isChart);
  page.root.classList.toggle("icicle", settings.isIcicle);
  const viewer = new Viewer(profile, settings, page);
  viewer.showTable(matchMedia(ROOM_FOR_TABLE).matches);
  bindCommands(viewer);
  bindGraph(viewer);
  addEventListener("popstate", () => viewer.followHistory());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", (event) =>
    viewer.setTheme(event.matches),
  );
  viewer.arrive(viewer.address.read(), false);
  if (window === window.top) page.scroller.focus();
  const inverse = { ...viewer.place, subject: 0, isInverted: !viewer.place.isInverted };
  prepareBoxes(
    () => new View(viewer.figures.totals, inverse, settings.isIcicle),
    innerHeight / settings.rowHeight,
  );
}

// Pasted into another page, the picture stays static: that page's keys and URL are not ours.
if (document.currentScript?.parentNode === document.documentElement) start();
