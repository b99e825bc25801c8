// A heat map as the strip of time.
"use strict";

const assert = require("node:assert/strict");
const { check, lines, tab } = require("./harness.js");
const { historyLength, tableRows } = require("./reading.js");

/** Ten seconds in windows of 100 ms, with other code from 4.2 to 4.5 s, and a pause from 7 to 8 s. */
const WINDOWS = lines(90, (i) => {
  const tenths = i < 70 ? i : i + 10;
  const leaf = tenths >= 42 && tenths < 45 ? "compact" : "serve";
  return `# fg unit=samples rate=100 duration=0.1 window=${tenths / 10} 0\nmain;${leaf} 10`;
});

async function open() {
  await tab.resize(1300, 900);
  await tab.open(WINDOWS, "--heatmap");
}

/** The middle of the cell that starts at a time. */
async function at(seconds) {
  const { left, width, bottom, height } = await tab.box("#cells");
  return { x: left + (width * (Math.floor(seconds) + 0.5)) / 10, y: bottom - height * ((seconds % 1) + 0.05) };
}

const stretch = () => tab.text("#stretch");

check("a drag over the cells shows their flame graph, in one step and in either direction", async () => {
  for (const [from, to] of [[3.8, 4.3], [4.3, 3.8]]) {
    await open();
    const length = await historyLength();
    await tab.drag(await at(from), await at(to));
    assert.equal(await stretch(), "--from 3.8 --to 4.4 · 0.6 s · 60 samples, 6.67% of all");
    assert.deepEqual((await tab.names()).sort(), ["all", "compact", "main", "serve"]);
    assert.equal(await historyLength(), length + 1);
  }
  await tab.click({ selector: "#copy-range" });
  assert.equal(await tab.clipboard(), "--from 3.8 --to 4.4");
});

check("a finding and its number choose its episode", async () => {
  for (const selector of ["#findings .number", "#episodes .number"]) {
    await open();
    await tab.click({ selector });
    assert.match(await stretch(), /^--from 4.2 --to 4.5 /);
    assert.equal((await tableRows()).length, 2);
  }
});

check("a pause cannot be chosen, and a range across it counts only what was recorded", async () => {
  await open();
  await tab.click(await at(7.5));
  assert.match(await stretch(), /^Drag over the cells/);
  await tab.drag(await at(6.9), await at(8));
  assert.match(await stretch(), /^--from 6.9 --to 8.1 · .* 20 samples/);
});

check("the arrows move by a cell and by a column, and a link restores the range", async () => {
  await open();
  await tab.click(await at(2.5));
  await tab.press("ArrowRight", "ArrowUp");
  assert.match(await stretch(), /^--from 3.6 --to 3.7 /);
  await tab.press("Shift+ArrowLeft", "Shift+ArrowDown");
  assert.match(await stretch(), /^--from 2.5 --to 3.7 /);
  await tab.setHash("windows=10.12");
  assert.match(await stretch(), /^--from 1 --to 1.3 /);
});

check("a search marks the cells that have a match", async () => {
  await open();
  await tab.search("compact");
  const shape = await tab.evaluate(() => document.querySelector("#marks").getAttribute("d"));
  assert.equal(shape.match(/M/g).length, 3);
});

check("the cells follow the theme", async () => {
  await open();
  const fill = () => tab.evaluate(() => getComputedStyle(document.querySelector("#cells path")).fill);
  const light = await fill();
  await tab.press("t");
  assert.notEqual(await fill(), light);
});
