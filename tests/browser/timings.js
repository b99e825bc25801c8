// usage: node timings.js PICTURE ROUNDS
// Prints "ACTION MILLISECONDS" for each action of each round, for tests/bench/viewer.bench.
"use strict";

const { Desk } = require("./picture.js");

/** Runs in the page: times the next event of a type, until the frame after it has been painted. */
function timeNext(type) {
  window.timing = new Promise((resolve) => {
    const afterPaint = ({ timeStamp }) =>
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
    addEventListener(type, afterPaint, { once: true, capture: true });
  });
}

async function main(file, rounds) {
  const desk = await Desk.create();
  const time = async (action, type, act) => {
    await desk.page.evaluate(timeNext, type);
    await act();
    console.log(action, await desk.page.evaluate(() => window.timing));
  };
  for (let round = 0; round < Number(rounds); round++) {
    await desk.page.goto("about:blank");
    await desk.visit(file);
    console.log("open", await desk.page.evaluate(() => performance.now()));
    await desk.page.setViewportSize({ width: 1920, height: 1080 });
    await desk.page.waitForFunction(() => document.querySelector("canvas").width > 1800);
    await desk.press("ArrowUp", "ArrowUp");
    await time("zoom", "keydown", () => desk.press("Enter"));
    await time("unzoom", "keydown", () => desk.press("Escape"));
    await time("search", "input", () => desk.search("[a-m].*1"));
  }
  await desk.destroy();
}

main(...process.argv.slice(2));
