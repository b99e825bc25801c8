// The viewer in windows of all sizes, in both themes, and embedded in pages.
"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { check, lines, tab } = require("./harness.js");
const {
  PROFILE,
  button,
  current,
  historyLength,
  isWhollyVisible,
  picture,
  result,
  row,
  shows,
  tower,
} = require("./reading.js");

const FOUR_ROWS = "main;work;leaf 3\nmain;work 1\n";
const LONG_HEADING = [`--title=${"A long title ".repeat(12)}`, `--subtitle=${"and many words below it ".repeat(40)}`];

/** The labels whose rows are wholly in view, within the graph, the picture and the page's window. */
async function visibleNames() {
  const graph = await tab.box("#graph");
  const limit = await tab.page.evaluate(() => {
    const { top, bottom } = document.querySelector("object, iframe").getBoundingClientRect();
    return Math.min(bottom, innerHeight) - top;
  });
  const isVisible = ({ y }) => y - 8 >= graph.top && y + 8 <= Math.min(graph.bottom, limit);
  return (await tab.labels()).filter(isVisible).map(({ text }) => text).sort();
}

check("the graph and the table fill the window, also as an object in a page", async () => {
  const file = tab.draw(PROFILE);
  await tab.visit(file);
  await tab.resize(1600);
  assert.equal((await tab.box("#table")).right, 1584);
  await tab.press("l");
  assert.equal((await tab.box("#graph")).width, 1568);
  assert.ok((await tab.box("#graph canvas")).width > 1550);
  await tab.embed(file, 'width="700" height="400"');
  assert.equal((await tab.box("#graph")).width, 668);
});

check("a four-row picture in an object shows four rows", async () => {
  await tab.resize(1280, 720);
  for (const options of [[], ["--no-legend", "--functions=0"], LONG_HEADING, ["--width=375"]]) {
    const file = tab.draw(FOUR_ROWS, ...options);
    for (const size of ["", 'width="375"', 'width="700"', 'style="width: 100%"', 'width="375" height="200"']) {
      await tab.embed(file, size);
      assert.deepEqual(await visibleNames(), ["all", "leaf", "main", "work"], `${options} ${size}`);
    }
  }
});

check("a deep picture in an object has its root on the first screen", async () => {
  await tab.resize(1280, 720);
  const file = tab.draw(`${tower(300)} 1\n`);
  for (const size of ["", 'width="375"', 'style="width: 100%"']) {
    await tab.embed(file, size);
    assert.ok((await visibleNames()).includes("all"), size);
  }
  await tab.embed(file, 'width="1200" height="9000"');
  assert.ok((await tab.label("all")).y < (await tab.evaluate(() => Math.max(outerHeight, 640))));
});

check("an object keeps the sizes that its page gave it", async () => {
  await tab.resize(1280, 720);
  const file = tab.draw(FOUR_ROWS);
  await tab.embed(file, 'height="150"');
  const staticHeight = Number(/height="(\d+)"/.exec(fs.readFileSync(file, "utf8"))[1]);
  const size = await tab.evaluate(() => [innerWidth, innerHeight]);
  assert.ok(size[1] === 150 && Math.abs(size[0] - (1200 * 150) / staticHeight) <= 1, String(size));
});

check("an object follows the width of its page", async () => {
  await tab.resize(1280, 720);
  await tab.embed(tab.draw(FOUR_ROWS), 'style="width: 100%"');
  for (const width of [1279, 375, 1000]) {
    await tab.resize(width);
    assert.deepEqual(await visibleNames(), ["all", "leaf", "main", "work"], String(width));
  }
});

check("an embedded picture leaves the page's history alone, and undoes its own steps", async () => {
  await tab.embed(tab.draw(PROFILE), 'width="950"', "#search=lex");
  assert.match(await result(), /40.00%/);
  const length = await historyLength();
  await tab.click(button("invert"));
  await tab.press("Escape");
  await tab.click("parse");
  await tab.click("lex");
  assert.equal(await historyLength(), length);
  await tab.press("Escape");
  assert.deepEqual(await picture(), ["lex", "lex parse", "parse", "main", "all"]);
  await tab.click(button("back"));
  assert.ok(await shows("render"));
});

check("a sandboxed frame zooms, searches and goes back", async () => {
  await tab.embedFrame(tab.draw(PROFILE), 'sandbox="allow-scripts" width="950" height="500"');
  await tab.click("render");
  await tab.press("/", "^", "P", "a", "i");
  assert.match(await result(), /^Matched 1 function by regular expression .* 100% of zoom$/);
  await tab.press("Escape", "Escape");
  assert.ok(await shows("parse"));
});

check("where a page forbids workers, text is searched and a pattern is refused", async () => {
  await tab.embedFrame(tab.draw(PROFILE), 'width="950" height="500"', "worker-src 'none'");
  await tab.click({ selector: "#search" });
  await tab.press("l", "e");
  assert.match(await result(), /^Matched 1 function · 40 calls/);
  await tab.press(".");
  assert.match(await result(), /^This page cannot run a regular expression/);
  await tab.press("Backspace", "x");
  assert.match(await result(), /^Matched 1 function · 40 calls/);
  const others = tab.errors.filter((message) => !/worker-src/.test(message));
  tab.errors.splice(0, Infinity, ...others);
});

check("at 375 pixels, a selected frame's figures and every button are in view", async () => {
  const name = "a_rather_long_name<with, arguments>::that_needs_two_lines(int)";
  await tab.resize(375, 667);
  for (const weights of ["123456789", "123456789 234567891"]) {
    await tab.open(`# fg v=1 unit=us ${weights.includes(" ") ? "diff=1 0 0" : "0"}\n${name};${tower(60)} ${weights}\n`);
    const { x, y } = await tab.label("all");
    await tab.tap({ x, y: y - 18 });
    assert.equal(await current(), name);
    const buttons = ["back", "reset", "invert", "order", "list", "case", "next", "theme", "help", "callers", "copy-stack"];
    for (const id of ["status", "status b", "status div", ...buttons]) assert.ok(await isWhollyVisible(`#${id}`), id);
    assert.ok((await tab.box("#graph")).height >= 8 * 18);
  }
  await tab.tap(button("help"));
  assert.ok(await isWhollyVisible("#keys"));
});

check("in a low window, the search and the help button are in view", async () => {
  await tab.open(PROFILE, ...LONG_HEADING);
  for (const [width, height] of [[375, 200], [375, 400], [600, 300], [667, 375]]) {
    await tab.resize(width, height);
    for (const id of ["back", "list", "next", "help"])
      assert.ok(await isWhollyVisible(`#${id}`), `${id} at ${width} by ${height}`);
  }
});

check("at 375 pixels, the page scrolls to the rest of the table", async () => {
  await tab.resize(375, 667);
  await tab.open(lines(50, (i) => `${tower(60)};leaf${i} ${100 - i}`));
  assert.ok(await isWhollyVisible("#rows .row"));
  await tab.tap(row("leaf8"));
  assert.equal(await current(), "leaf8");
});

check("the graph stays put under the pointer, whatever the status line says", async () => {
  await tab.resize(375, 667);
  await tab.open(`# fg v=1 unit=us diff=1 0 0\n${tower(60)};[blocked] 123456789 234567891\n`);
  const before = await tab.labels();
  await tab.hover("f3");
  assert.equal(await current(), "f3");
  assert.deepEqual(await tab.labels(), before);
});

check("the heading wraps only at the edge of the window", async () => {
  const subtitle = "a heading of a few words ".repeat(6).trim();
  await tab.resize(1280);
  await tab.open(PROFILE, `--subtitle=${subtitle}`, "--width=300");
  assert.equal(await tab.text("header .subtitle"), subtitle);
  assert.ok((await tab.box("header .subtitle")).height < 26);
  assert.equal(await tab.evaluate(() => document.title), await tab.text("header .title"));
});

check("a long heading hides neither a warning nor the graph", async () => {
  await tab.resize(375, 667);
  await tab.open(`# fg v=1 unit=samples samples=4 0\n${FOUR_ROWS}`, ...LONG_HEADING);
  assert.ok(await isWhollyVisible("header .caution"));
  assert.ok(await isWhollyVisible("#graph"));
});

check("dark follows the system, unless a background was chosen", async () => {
  const isDark = () => tab.evaluate(() => document.querySelector("#viewer.dark") !== null);
  await tab.setScheme("dark");
  await tab.open(PROFILE);
  assert.ok(await isDark());
  await tab.press("t");
  assert.ok(!(await isDark()));
  await tab.open(PROFILE, "--bgcolors=blue");
  assert.ok(!(await isDark()));
});

check("as an image, the picture is the same with and without the script", async () => {
  const shots = [];
  for (const options of [[], ["--no-script"]]) {
    await tab.load(tab.write("html", `<img src="${path.basename(tab.draw(PROFILE, ...options))}">`));
    shots.push(await tab.screenshot());
  }
  assert.ok(shots[0].equals(shots[1]));
});

check("a label of arguments keeps their end", async () => {
  await tab.resize(1400, 700);
  await tab.open("[args: postgres: ann shop 192.0.2.1(50412) UPDATE waiting];sleep 15\nother 85\n");
  const label = (await tab.names()).find((name) => name.endsWith("waiting"));
  assert.match(label, /^….*UPDATE waiting$/);
});
