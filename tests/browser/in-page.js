// Functions that run in the page. Each is sent there as text, and can use nothing else in this file.
"use strict";

/** Runs before a document's own scripts, and keeps what the others need in `window.recorded`. */
function startRecording() {
  const recorded = (window.recorded = { labels: new WeakMap(), failure: null, clickCounts: [] });
  addEventListener("error", (event) => (recorded.failure ??= event.message));
  addEventListener("unhandledrejection", (event) => (recorded.failure ??= String(event.reason)));

  // Firefox's driver counts a click as the second only within 640 ms of the first, which a busy
  // machine can miss. So there a double click states the count of each of its clicks.
  const setCount = (event) => Object.defineProperty(event, "detail", { value: recorded.clickCounts.shift() });
  addEventListener("click", (event) => recorded.clickCounts.length > 0 && setCount(event), { capture: true });

  // A canvas does not keep its text. Setting its size or clearing it starts a new drawing.
  for (const name of ["width", "height"]) {
    const { set } = Object.getOwnPropertyDescriptor(HTMLCanvasElement.prototype, name);
    Object.defineProperty(HTMLCanvasElement.prototype, name, {
      set(size) {
        recorded.labels.delete(this);
        set.call(this, size);
      },
    });
  }
  const prototype = CanvasRenderingContext2D.prototype;
  const { clearRect, fillText } = prototype;
  prototype.clearRect = function (...area) {
    recorded.labels.delete(this.canvas);
    clearRect.apply(this, area);
  };
  prototype.fillText = function (text, x, y, ...rest) {
    fillText.call(this, text, x, y, ...rest);
    if (!text) return;
    const { width } = this.measureText(text);
    const left = x - width * ({ center: 0.5, right: 1, end: 1 }[this.textAlign] ?? 0);
    const { a, d, e, f } = this.getTransform();
    if (!recorded.labels.has(this.canvas)) recorded.labels.set(this.canvas, []);
    recorded.labels
      .get(this.canvas)
      .push({ text, x: a * left + e, y: d * y + f, right: a * (left + width) + e });
  };
}

function readLabels(selector) {
  return [...document.querySelectorAll(selector)].flatMap((canvas) => {
    const { left, top, width } = canvas.getBoundingClientRect();
    const scale = width / canvas.width;
    return (window.recorded.labels.get(canvas) ?? []).map(({ text, x, y, right }) => ({
      text,
      x: left + x * scale,
      y: top + y * scale,
      right: left + right * scale,
    }));
  });
}

/**
 * Waits for two idle frames, since a scroll or a new size is reported in one and may be drawn in the
 * next. Returns why it gave up, or null: Firefox garbles an error that is thrown after an await.
 */
async function waitUntilIdle(limitMs) {
  const deadline = performance.now() + limitMs;
  for (let idleFrames = 0; idleFrames < 2; ) {
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    const viewer = document.querySelector("#viewer");
    if (viewer && viewer.getAttribute("aria-busy") !== "true") {
      idleFrames++;
      continue;
    }
    idleFrames = 0;
    const state = viewer ? "is still busy" : "has not started";
    if (window.recorded.failure) return `the viewer ${state}: ${window.recorded.failure}`;
    if (performance.now() > deadline) return `the viewer ${state} after ${limitMs} ms`;
  }
  return null;
}

/** Scrolls to the first such element that is displayed, and returns its middle. */
function locateElement(selector, text) {
  const wanted = text === null ? selector : `${selector} with the text "${text}"`;
  const element = [...document.querySelectorAll(selector)].find(
    (each) => each.getClientRects().length > 0 && (text === null || each.textContent.trim() === text),
  );
  if (!element) throw new Error(`no ${wanted} is displayed`);
  const middle = () => {
    const { left, top, width, height } = element.getBoundingClientRect();
    return { x: left + width / 2, y: top + height / 2 };
  };
  const isReachable = () => element.contains(document.elementFromPoint(middle().x, middle().y));
  if (!isReachable()) element.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (!isReachable()) throw new Error(`${wanted} is covered or outside the window`);
  return middle();
}

/** Resolves to whether the document had such an entry. */
function traverseHistory(steps, limitMs) {
  return new Promise((resolve) => {
    addEventListener("popstate", () => resolve(true), { once: true });
    setTimeout(() => resolve(false), limitMs);
    history.go(steps);
  });
}

/** The size of the page's embedded picture, or null while it has yet to take a shape that it can. */
function sizeOnceShaped(width, height) {
  const element = document.querySelector("object, iframe");
  const { clientWidth, clientHeight } = element;
  const isFixed = element.localName === "iframe" || (element.width && element.height);
  const error = Math.abs(clientWidth * height - clientHeight * width) / Math.max(width, height);
  return isFixed || error <= 1 ? [clientWidth, clientHeight] : null;
}

module.exports = { locateElement, readLabels, sizeOnceShaped, startRecording, traverseHistory, waitUntilIdle };
