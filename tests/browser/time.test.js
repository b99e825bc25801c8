// The strip of time, and a flame chart's order and axis.
"use strict";

const assert = require("node:assert/strict");
const { check, tab } = require("./harness.js");
const {
  MATCH_COLOUR,
  PROFILE,
  button,
  colourAt,
  current,
  hash,
  historyLength,
  picture,
  result,
  row,
  shows,
  status,
  tableRows,
} = require("./reading.js");

/** Windows of a second, each given as its offset and its lines. */
function inWindows(windows) {
  const facts = (offset) => `# fg v=1 unit=calls duration=1 window=${offset} 0\n`;
  return windows.map(([offset, stacks]) => facts(offset) + stacks).join("");
}

const PHASES = inWindows([
  [0, "main;load 10\n"],
  [1, "main;load 10\nmain;work;hot 20\n"],
  [2, "main;work;hot 30\nmain;work 10\n"],
  [3, ""],
  [4, "main;save 20\n"],
]);

/** A point low in the strip, at a time of a recording that lasts five seconds. */
async function at(seconds) {
  const { left, width, bottom } = await tab.box("#track");
  return { x: left + (width * seconds) / 5, y: bottom - 4 };
}

const stretch = () => tab.text("#stretch");

/** Each tick's text and its place, as a percentage of the graph's width. */
async function ticks() {
  const { width } = await tab.box("#graph canvas");
  const read = () => [...document.querySelectorAll("#time-axis span")].map((tick) => [tick.textContent, tick.style.left]);
  return (await tab.evaluate(read)).map(([text, left]) => `${text} at ${Math.round((100 * parseFloat(left)) / width)}`);
}

check("only input in windows has a strip, also after fg-filter", async () => {
  await tab.open(PROFILE);
  assert.equal((await tab.box("#strip")).height, 0);
  await tab.open(tab.run("fg-filter", PHASES, "--focus=work"));
  await tab.click(await at(2.5));
  assert.equal(await stretch(), "2 s to 3 s · 40 calls, 66.67% of all");
});

check("a drag limits the graph, the table and the search, and is one step", async () => {
  for (const drag of ["drag", "touchDrag"]) {
    await tab.open(PHASES);
    await tab.search("hot");
    const length = await historyLength();
    await tab[drag](await at(2.5), await at(0.5));
    assert.equal(await stretch(), "0 s to 3 s · 80 calls, 80.00% of all");
    assert.equal(await result(), "Matched 1 function · 50 calls, 62.50% of the stretch");
    assert.deepEqual(await picture(), ["hot", "load work", "main", "all"]);
    assert.deepEqual(await tableRows(), ["50 62.50% 50 62.50% hot"]);
    assert.equal(await historyLength(), length + 1);
    await tab.back();
    assert.ok(await shows("save"));
  }
});

check("a drag past the end stops at the last window, and a button shows all the time again", async () => {
  await tab.open(PHASES);
  await tab.drag(await at(2.5), await at(5.05));
  assert.match(await stretch(), /^2 s to 5 s/);
  await tab.click(await at(1.5), { modifiers: ["Shift"] });
  assert.match(await stretch(), /^1 s to 3 s/);
  await tab.tap(button("all-time"));
  assert.deepEqual([await hash(), await shows("save")], ["", true]);
});

check("the keyboard chooses a stretch", async () => {
  await tab.open(PHASES);
  await tab.press("Shift+Tab", "ArrowRight", "ArrowRight", "Shift+ArrowRight");
  assert.match(await stretch(), /^1 s to 3 s/);
  await tab.press("End");
  assert.deepEqual(await picture(), ["save", "main", "all"]);
  await tab.press("Shift+Home");
  assert.match(await stretch(), /^0 s to 5 s/);
  await tab.press("Escape");
  assert.equal(await hash(), "");
});

check("the bars show the weight, and the part that matches", async () => {
  await tab.open(PHASES);
  await tab.search("save");
  const colours = [];
  for (const seconds of [2.5, 3.5, 4.5]) colours.push(await colourAt(await at(seconds), "#track canvas"));
  assert.deepEqual(colours, ["#f3a453", "#000000", MATCH_COLOUR]);
});

check("an idle stretch says so, and every command works in it", async () => {
  await tab.open(PHASES);
  await tab.click("work");
  await tab.tap(await at(3.5));
  assert.equal(await stretch(), "3 s to 4 s · 0 calls, 0% of all");
  assert.deepEqual([await picture(), await tableRows()], [[], []]);
  assert.ok((await tab.box("#empty")).height > 0);
  await tab.click({ selector: "#graph" });
  await tab.press("ArrowUp", "ArrowLeft", "Enter", "f", "c", "s", "v", "w", "Escape", "Escape");
  assert.equal(await tab.search("hot"), "No match");
  await tab.press("Enter");
  await tab.click(await at(1.5));
  assert.deepEqual(await picture(), ["hot", "work", "main", "all"]);
});

check("a zoom that a stretch lacks is not called one, and returns with the next", async () => {
  await tab.open(inWindows([[0, "a 1\nb 1\n"], [1, "b 1\n"], [4, "a 1\nb 1\n"]]));
  await tab.click("a");
  await tab.click(await at(1.5));
  await tab.hover("b");
  assert.doesNotMatch(await status(), /zoom/);
  await tab.click(await at(3.8));
  assert.deepEqual([await stretch(), await picture()], ["4 s to 5 s · 2 calls, 40.00% of all", ["a", "all"]]);
});

check("a stretch applies to callers and callees, and a link restores it", async () => {
  const file = tab.draw(PHASES);
  await tab.visit(file);
  await tab.doubleClick(row("main"));
  await tab.click(await at(1.5));
  await tab.visit(file, await hash());
  assert.deepEqual(await picture(), ["main", "load work", "hot"]);
  await tab.press("Escape");
  assert.deepEqual(await picture(), ["hot", "load work", "main", "all"]);
  await tab.press("Escape");
  assert.ok(await shows("save"));
  for (const junk of ["2.1", "0.5", "-1.2", "1", "x.y"]) {
    await tab.setHash(`windows=${junk}`);
    assert.equal(await hash(), "");
  }
});

check("windows that start late fill the strip", async () => {
  await tab.open(inWindows([[100, "a 1\n"], [101, "b 1\n"]]));
  await tab.click(await at(1));
  assert.deepEqual(await picture(), ["a", "all"]);
  await tab.click(await at(4));
  assert.deepEqual(await picture(), ["b", "all"]);
});

check("an icicle hangs down, and a flame chart keeps its gaps", async () => {
  await tab.open("main;one 10\nmain 20\nmain;one 10\n", "--flamechart", "--icicle");
  const [all, main, first, second] = await tab.labels();
  assert.ok(all.y < main.y && main.y < first.y);
  assert.ok(Math.abs(second.x - first.x - (await tab.box("#graph canvas")).width * 0.75) < 2);
  await tab.press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp");
  assert.equal(await current(), "main");
});

check("a flame chart's axis follows the zoom, and goes when the frames are merged", async () => {
  await tab.open("# fg v=1 unit=ms order=time 0\nmain;b 3000\nmain;a 1000\nmain;b 1000\n");
  assert.deepEqual(await ticks(), ["0 s at 0", "1 s at 20", "2 s at 40", "3 s at 60", "4 s at 80"]);
  await tab.click("a");
  const zoomed = ["3 s at 0", "3.2 s at 20", "3.4 s at 40", "3.6 s at 60", "3.8 s at 80"];
  assert.deepEqual(await ticks(), zoomed);
  await tab.press("w");
  assert.deepEqual([await ticks(), await picture()], [[], ["a b", "main", "all"]]);
  await tab.press("Escape");
  assert.deepEqual(await ticks(), zoomed);
});

check("a flame chart's legend warns that a box's states are not placed on the axis", async () => {
  await tab.open("# fg v=1 mode=wall unit=ms order=time 0\nrun;[blocked] 400\nrun 200\n");
  assert.match(await tab.text("#key"), /divided by state, not in time order$/);
  await tab.press("w");
  assert.match(await tab.text("#key"), /divided by state$/);
});

check("in a flame chart, callers and callees go by name or by weight", async () => {
  await tab.open("main;b 3\nmain;a 1\nmain;b 1\n", "--flamechart");
  await tab.doubleClick(row("main"));
  assert.deepEqual([await tab.text("#order"), await picture()], ["By name", ["main", "a b"]]);
  await tab.press("w");
  assert.deepEqual([await tab.text("#order"), await picture()], ["By weight", ["main", "b a"]]);
});
