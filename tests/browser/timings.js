// usage: node timings.js PICTURE ROUNDS
// Prints "ACTION MILLISECONDS" for each action of each round, for tests/bench/viewer.bench.
// FG_BROWSER picks the browser.
"use strict";

const { Tab } = require("./tab.js");

/**
 * Runs in the page, before its scripts. `window.timing` is the time from the navigation, or from the
 * latest key, input or press, until the viewer is no longer busy and a frame has been painted.
 */
function startTiming() {
  const timeFrom = async (start) => {
    do await new Promise(requestAnimationFrame);
    while (!document.querySelector('#viewer:not([aria-busy="true"])'));
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() - start;
  };
  window.timing = timeFrom(0);
  for (const type of ["keydown", "input", "pointerdown"])
    addEventListener(type, (event) => (window.timing = timeFrom(event.timeStamp)), { capture: true });
}

async function timeRound(tab, file) {
  const report = async (action) => console.log(action, await tab.evaluate(() => window.timing));
  await tab.reset();
  await tab.resize(1920, 1080);
  await tab.page.evaluateOnNewDocument(startTiming);
  await tab.visit(file);
  await report("open");
  await tab.press("ArrowUp", "ArrowUp", "Enter");
  await report("zoom");
  await tab.press("Escape");
  await report("unzoom");
  await tab.press("w");
  await report("order");
  await tab.press("v");
  await report("invert");
  await tab.press("Escape", "Escape");
  await tab.click({ selector: "#sort-total" });
  await report("sort");
  await tab.click({ selector: "#rows .row:nth-child(20)" });
  await report("mark");
  await tab.press("f");
  await report("callers");
  await tab.press("Escape");
  await tab.search("read");
  await report("text");
  await tab.search("[a-m].*Pool$");
  await report("pattern");
  await tab.press("Enter");
  await report("next");
  if (await tab.evaluate(() => document.querySelector("#strip").hidden)) return;
  await tab.press("Escape", "x", "0");
  await tab.click({ selector: "#track" });
  await tab.press("Shift+End");
  await report("stretch");
}

async function main(file, rounds) {
  const tab = new Tab();
  try {
    for (let round = 0; round < Number(rounds); round++) await timeRound(tab, file);
  } finally {
    await tab.close();
  }
}

main(...process.argv.slice(2));
