// Starts the viewer, and ties the pointer, the keys and the window to it.
import { fitEmbedding } from "./embedding.js";
import { prepareBoxes } from "./layout.js";
import { buildPage, hideBoxes } from "./page.js";
import { readProfile } from "./profile.js";
import { readSettings } from "./settings.js";
import { Viewer } from "./viewer.js";
import { View } from "./views.js";

/** Where the table would leave the graph too little room, it is hidden at first. */
const ROOM_FOR_TABLE = "(min-width: 900px), (min-height: 620px)";

/**
 * @param {import("./page.js").Page} page
 * @param {boolean} isShown
 */
function showTable({ table, buttons }, isShown) {
  table.hidden = !isShown;
  buttons.list.setAttribute("aria-pressed", String(isShown));
}

/**
 * @param {Viewer} viewer
 * @param {boolean} isDark
 */
function setTheme(viewer, isDark) {
  if (viewer.settings.hasOwnBackground) return;
  viewer.page.root.classList.toggle("dark", isDark);
  viewer.redraw();
}

/**
 * @param {Viewer} viewer
 * @returns {Record<string, () => unknown>} by key
 */
function commandsOf(viewer) {
  const { page, finder, cursor } = viewer;
  return {
    Escape: () => (page.keys.hidden ? viewer.undo() : (page.keys.hidden = true)),
    Enter: () => viewer.zoomTo(cursor.frame),
    ArrowUp: () => cursor.move("up"),
    ArrowDown: () => cursor.move("down"),
    ArrowLeft: () => cursor.move("left"),
    ArrowRight: () => cursor.move("right"),
    0: () => viewer.reset(),
    f: () => viewer.showCallers(cursor.name),
    v: () => viewer.invert(),
    w: () => viewer.changeOrder(),
    l: () => showTable(page, Boolean(page.table.hidden)),
    "/": () => {
      page.input.focus();
      page.input.select();
    },
    n: () => finder.visit(1),
    N: () => finder.visit(-1),
    i: () => finder.search(viewer.place.pattern, !viewer.place.matchesCase),
    x: () => finder.clear(),
    c: () => cursor.copy("name"),
    s: () => cursor.copy("stack"),
    o: () => cursor.openLink(),
    t: () => setTheme(viewer, !page.root.classList.contains("dark")),
    "?": () => page.keys.toggleAttribute("hidden"),
  };
}

/**
 * The key of the command that a key press stands for, or nothing if it is the browser's.
 * @param {KeyboardEvent} event
 */
function commandKey(event) {
  if (event.isComposing) return "";
  // Some keyboards need AltGr for "/" or "?", and Windows reports it as Ctrl and Alt.
  if (!event.getModifierState("AltGraph")) {
    if (event.altKey) return "";
    if (event.ctrlKey || event.metaKey) return { f: "/", i: "i" }[event.key] ?? "";
  }
  if (event.target instanceof HTMLInputElement)
    return event.key === "Enter" ? (event.shiftKey ? "N" : "n") : "";
  return event.target instanceof HTMLButtonElement && event.key === "Enter" ? "" : event.key;
}

/**
 * Gives the graph the keys, if what had them has just been hidden or disabled, or if nothing in an
 * embedded picture had them.
 * @param {import("./page.js").Page} page
 */
function keepFocus({ root, scroller }) {
  const element = document.activeElement;
  const isUsable =
    element &&
    root.contains(element) &&
    !element.closest("[hidden], .unseen, :disabled") &&
    document.hasFocus();
  if (!isUsable) scroller.focus({ preventScroll: true });
}

/** @param {Viewer} viewer */
function bindCommands(viewer) {
  const { root, buttons, keysById, input, scroller, keys } = viewer.page;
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
    keepFocus(viewer.page);
  });
  for (const element of Object.values(buttons))
    element.addEventListener("click", () => commands[keysById[element.id]]());
  root.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLButtonElement) keepFocus(viewer.page);
  });
  keys.addEventListener("click", () => (keys.hidden = true));
  input.addEventListener("focus", () => viewer.finder.searcher.prepare());
  input.addEventListener("input", () =>
    viewer.finder.search(input.value, viewer.place.matchesCase),
  );
}

/** @param {Viewer} viewer */
function bindGraph(viewer) {
  const { graph, page, cursor } = viewer;
  page.canvas.addEventListener(
    "pointermove",
    (event) => event.pointerType === "touch" || cursor.point(event),
  );
  page.canvas.addEventListener("pointerleave", () => cursor.point(null));
  page.canvas.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey) {
      cursor.point(event);
      cursor.openLink();
    } else {
      viewer.zoomTo(cursor.frameAt(event));
    }
  });
  // The first click of two has zoomed, and another frame or a button is under the pointer now.
  let beganOnGraph = false;
  /** @param {MouseEvent} event */
  const dropRepeat = (event) => {
    if (event.detail <= 1) beganOnGraph = event.target === page.canvas;
    else if (beganOnGraph) event.stopPropagation();
  };
  page.root.addEventListener("click", dropRepeat, { capture: true });
  page.scroller.addEventListener("scroll", () => {
    // A change of size moves the scroll bar too, and the observer below handles that.
    if (page.scroller.clientHeight !== graph.height || !graph.readScroll()) return;
    cursor.point(null);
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
  showTable(page, matchMedia(ROOM_FOR_TABLE).matches);
  bindCommands(viewer);
  bindGraph(viewer);
  addEventListener("popstate", () => viewer.followHistory());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", (event) =>
    setTheme(viewer, event.matches),
  );
  viewer.openAddress();
  if (window === window.top) page.scroller.focus();
  else fitEmbedding(page, (profile.deepest + 1) * settings.rowHeight);
  const inverse = { ...viewer.place, subject: 0, isInverted: !viewer.place.isInverted };
  prepareBoxes(
    () => new View(viewer.figures.totals, inverse, settings.isIcicle),
    innerHeight / settings.rowHeight,
  );
}

// Pasted into another page, the picture stays static: that page's keys and URL are not ours.
if (document.currentScript?.parentNode === document.documentElement) start();
