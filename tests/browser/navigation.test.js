// Zooming, moving with the keys, going back, and links.
"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { browserName, check, tab } = require("./harness.js");
const {
  PROFILE,
  button,
  current,
  hash,
  historyLength,
  isWhollyVisible,
  picture,
  result,
  row,
  shows,
  status,
  tower,
} = require("./reading.js");

const WHOLE = ["lex", "lex parse Paint", "parse render", "main", "all"];

/** Zooms to each of the first frames of a tower in turn. */
async function climb(count) {
  await tab.press("ArrowUp");
  for (let i = 0; i < count; i++) {
    await tab.page.keyboard.press("ArrowUp");
    await tab.press("Enter");
  }
}

/** After a burst of changes, the URL lags behind. */
const hashBecomes = ({ source }) => tab.frame.waitForFunction((text) => new RegExp(text).test(location.hash), {}, source);

/** How many frames lie between the root and the zoom, inclusive. */
const zoomDepth = async () => (await hash()).split(".").length - 1;

check("a click zooms, and shares are of both the zoom and the whole", async () => {
  await tab.open(PROFILE, "--nametype=Code:");
  await tab.click("parse");
  assert.deepEqual(await picture(), ["lex", "lex parse", "parse", "main", "all"]);
  await tab.hover("lex");
  const figures = "30 calls, 30.00% of all, 60.00% of zoom";
  assert.equal(await status(), `Code: lex total ${figures} · self ${figures}`);
  assert.match(await tab.text("#tooltip"), /^lextotal30 calls30.00% of all60.00% of zoomself/);
});

check("a tap zooms", async () => {
  await tab.resize(375);
  await tab.open(PROFILE);
  await tab.tap("render");
  assert.deepEqual(await picture(), ["Paint", "render", "main", "all"]);
});

check("a double click in a tall graph zooms to the frame that was under the pointer", async () => {
  await tab.open(`${tower(200)} 3\nother 1\n`);
  const length = await historyLength();
  await tab.doubleClick("f15");
  assert.deepEqual([await zoomDepth(), await historyLength()], [16, length + 1]);
  await tab.press("Escape");
  assert.ok(await shows("other"));
});

check("a finger that drags over the graph does not zoom, and scrolls it where the browser can", async () => {
  await tab.open(`${tower(200)} 3\nother 1\n`);
  await tab.touchDrag("f15", "f2");
  assert.deepEqual([await hash(), await shows("all")], ["", browserName === "firefox"]);
});

check("the root and Reset lead out of a zoom", async () => {
  await tab.open(PROFILE);
  for (const leave of [() => tab.click("all"), () => tab.tap(button("reset")), () => tab.press("0")]) {
    await tab.click("render");
    await leave();
    assert.deepEqual([await picture(), await hash()], [WHOLE, ""]);
  }
});

check("Escape, Back and the back button undo the same steps", async () => {
  for (const undo of [() => tab.press("Escape"), () => tab.back(), () => tab.tap(button("back"))]) {
    await tab.open(PROFILE);
    const seen = [];
    for (const step of [
      () => tab.click("parse"),
      () => tab.click("lex"),
      () => tab.click("main"),
      () => tab.press("w"),
      () => tab.press("v"),
      () => tab.doubleClick(row("lex")),
    ]) {
      seen.push([await picture(), await hash()]);
      await step();
    }
    while (seen.length > 0) {
      await undo();
      assert.deepEqual([await picture(), await hash()], seen.pop());
    }
    await tab.forward();
    assert.ok(!(await shows("render")));
  }
});

check("Escape keeps the keyboard's place, and the scroll", async () => {
  await tab.open(`${tower(200)} 3\nother 1\n`);
  await tab.wheel("all", -900);
  const { y } = await tab.label("f60");
  await tab.click("f60");
  await tab.press("Escape");
  assert.deepEqual([await current(), (await tab.label("f60")).y], ["f60", y]);
  await tab.press("ArrowUp");
  assert.equal(await current(), "f61");
  await tab.press("v", "Escape");
  assert.equal(await current(), "f61");
});

check("more zooms than the history keeps are undone one by one", async () => {
  await tab.open(`${tower(70)} 3\nother 1\n`);
  await climb(60);
  for (let depth = 60; depth > 0; depth--) {
    await hashBecomes(new RegExp(`^#zoom=0(\\.\\w+){${depth}}$`));
    await tab.press("Escape");
  }
  await hashBecomes(/^$/);
  await tab.press("Escape", "Escape");
  assert.equal(await current(), "f59");
});

check("Escapes that come faster than the browser goes back each undo a step", async () => {
  const escape = async (count) => {
    await tab.evaluate((times) => {
      for (let i = 0; i < times; i++) dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
    }, count);
    await tab.settle();
  };
  await tab.open(`${tower(10)} 3\nother 1\n`);
  await climb(6);
  await escape(4);
  assert.equal(await zoomDepth(), 2);
  await escape(10);
  assert.equal(await hash(), "");
  assert.ok(await shows("other"));
});

check("Escape still undoes the steps after a reload", async () => {
  await tab.open(`${tower(10)} 3\nother 1\n`);
  await climb(3);
  await tab.page.reload();
  await tab.settle();
  assert.equal(await current(), "f2");
  await tab.press("Escape");
  assert.equal(await zoomDepth(), 2);
});

check("a burst of changes does not use up the browser's allowance, and the URL ends right", async () => {
  await tab.open(PROFILE);
  const writes = await tab.evaluate(() => {
    const { replaceState } = history;
    const input = document.querySelector("#search");
    let count = 0;
    history.replaceState = (...values) => (count++, replaceState.apply(history, values));
    const start = performance.now();
    for (let i = 1; i <= 300; i++) {
      input.value = `x${i}`;
      input.dispatchEvent(new Event("input"));
    }
    return { count, allowed: 100 * Math.ceil((performance.now() - start) / 10000) };
  });
  assert.ok(writes.count <= writes.allowed, `${writes.count} writes`);
  await hashBecomes(/^#search=x300$/);
});

check("Escape works where the browser refuses to write the history", async () => {
  await tab.open(PROFILE);
  await tab.click("main");
  await tab.evaluate(() => void (history.pushState = () => {}));
  await tab.click("parse");
  await tab.click("lex");
  await tab.press("Escape");
  assert.deepEqual(await picture(), ["lex", "lex parse", "parse", "main", "all"]);
  await tab.press("Escape", "Escape");
  assert.equal(await hash(), "");
});

check("the URL restores the view, the zoom and the search", async () => {
  const file = tab.draw(PROFILE);
  await tab.visit(file);
  await tab.press("v", "w");
  await tab.click("Paint");
  const said = await tab.search("P.+t|&#");
  await tab.visit(file, await hash());
  assert.deepEqual(await picture(), ["main", "render", "Paint", "all"]);
  assert.deepEqual([await result(), await tab.text("#order")], [said, "By weight"]);
  await tab.press("Escape");
  assert.ok(await shows("lex"));
  await tab.visit(file, "?s=lex");
  assert.match(await result(), /40.00%/);
  await tab.press("x");
  await tab.visit(file, `?s=lex${await hash()}`);
  assert.equal(await result(), "");
});

check("a URL that is typed is a step", async () => {
  await tab.open(PROFILE);
  await tab.click("render");
  await tab.setHash("#inverted=1&search=lex");
  assert.deepEqual((await picture()).slice(-2), ["Paint lex main parse", "all"]);
  assert.match(await result(), /40.00%/);
  await tab.press("Escape");
  assert.deepEqual(await picture(), ["Paint", "render", "main", "all"]);
  await tab.press("Escape");
  assert.deepEqual(await picture(), WHOLE);
});

check("junk in a link is ignored", async () => {
  const file = tab.draw(PROFILE);
  const junk = ["zoom=length", "zoom=0.zz", "zoom=0", "zoom=", "zoom=-1..", "function=999", "function=-1"];
  junk.push("function=x", "windows=0.0", "order=time", "order=__proto__", "inverted=x", "case=0", "%", "=&=");
  await tab.visit(file, `#${junk.join("&")}`);
  for (const text of [...junk, "end"]) {
    assert.deepEqual([await picture(), await hash()], [WHOLE, ""], `before ${text}`);
    await tab.setHash(text);
  }
  await tab.setHash("#zoom=length&search=(");
  assert.deepEqual(await picture(), WHOLE);
  assert.match(await result(), /not a regular expression/);
});

check("the keyboard moves, zooms, visits matches and copies", async () => {
  await tab.open(PROFILE);
  await tab.press("ArrowUp", "ArrowUp", "ArrowUp", "ArrowRight", "Enter", "c");
  assert.equal(await tab.clipboard(), "render");
  assert.ok(!(await shows("parse")));
  await tab.press("/", "l", "e", "x", "Enter", "Escape", "n", "s");
  assert.equal(await tab.clipboard(), "main;parse;parse;lex");
  assert.match(await result(), /at box 2 of 2$/);
  await tab.press("ArrowDown", "ArrowLeft", "s");
  assert.equal(await tab.clipboard(), "main;parse;lex");
  await tab.click("all");
  await tab.press("c", "s");
  assert.equal(await tab.clipboard(), "main;parse;lex");
});

check("the keys go on working when the focused button is disabled or hidden", async () => {
  const focused = () => tab.evaluate(() => document.activeElement.id);
  await tab.open(PROFILE);
  for (const id of ["reset", "callers", "back"]) {
    await tab.click("render");
    await tab.frame.focus(`#${id}`);
    await tab.press("Enter");
    if (id === "back") await tab.press("Escape", "Escape", "Escape", "Escape", "Escape");
    assert.equal(await focused(), "graph", id);
  }
});

check("the list of keys opens, and Escape or a tap closes only it", async () => {
  await tab.open(PROFILE);
  await tab.click("render");
  for (const close of [() => tab.press("Escape"), () => tab.tap({ selector: "#keys" })]) {
    await tab.click(button("help"));
    assert.ok(await isWhollyVisible("#keys"));
    await close();
    assert.ok(!(await isWhollyVisible("#keys")));
    assert.ok(!(await shows("parse")));
  }
});

check("a graph 5,000 deep opens at its root, and a match is scrolled to", async () => {
  await tab.open(`${tower(5000)} 1\n`);
  assert.ok((await tab.label("all")).y < 600);
  assert.ok((await tab.names()).length < 40);
  assert.match(await tab.text("#more-above"), /^Scroll for 4,9\d\d more rows$/);
  await tab.wheel("all", -18000);
  assert.ok(await shows("f1010"));
  await tab.search("f4999");
  assert.ok((await tab.label("f4999")).y > 0);
});

check("a tower that the static picture cuts can be reached", async () => {
  const file = tab.draw(`wide 2000\n${tower(150)} 1\n`);
  assert.ok(!fs.readFileSync(file, "utf8").includes("<title>f149\ntotal"));
  await tab.visit(file);
  await tab.press("ArrowUp", "ArrowUp", "ArrowLeft", "Enter");
  await tab.wheel("f0", -3000);
  assert.ok(await shows("f149"));
});

check("a frame with its own title keeps its name, and its link opens", async () => {
  const target = path.basename(tab.write("html", "<p>notes"));
  const attributes = tab.write("txt", `render\ttitle=slow since May\thref=${target}\n`);
  await tab.open(PROFILE, `--nameattr=${attributes}`);
  await tab.hover("render");
  assert.match(await tab.text("#tooltip"), /^render.*slow since May/);
  assert.equal(path.basename(await tab.leaveBy(() => tab.press("o"))), target);
});

check("Ctrl-click opens a frame's link, and a plain click offers it", async () => {
  const target = path.basename(tab.write("html", "<p>notes"));
  const file = tab.draw(PROFILE, `--nameattr=${tab.write("txt", `render\thref=${target}\n`)}`);
  await tab.visit(file);
  assert.equal(path.basename(await tab.leaveBy(() => tab.click("render", { modifiers: ["Control"] }))), target);
  await tab.visit(file);
  await tab.tap("render");
  const { left, top } = await tab.box("#open");
  assert.equal(path.basename(await tab.leaveBy(() => tab.click({ x: left + 9, y: top + 9 }))), target);
});
