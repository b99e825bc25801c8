// usage: node timings.js PICTURE ROUNDS
// Prints "ACTION MILLISECONDS" for each action of each round, for tests/bench/viewer.bench.
// FG_BROWSER picks the browser.
"use strict";

const { Tab } = require("./tab.js");

/**
 * Runs in the page, before its scripts. `window.timing` is the time from the navigation, or from the
 * latest key or input, until the viewer is no longer busy and a frame has been painted.
 */
function startTiming() {
  const timeFrom = async (start) => {
    do await new Promise(requestAnimationFrame);
    while (!document.querySelector('#viewer:not([aria-busy="true"])'));
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() - start;
  };
  window.timing = timeFrom(0);
  for (const type of ["keydown", "input"])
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
  await tab.search("[a-m].*1");
  await report("search");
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
