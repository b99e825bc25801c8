// The search: what text matches, what is said of it, and the visits to its matches.
"use strict";

const assert = require("node:assert/strict");
const { check, lines, tab } = require("./harness.js");
const {
  MATCH_COLOUR,
  PROFILE,
  button,
  colourOf,
  current,
  hash,
  historyLength,
  result,
  shows,
  status,
  tableNames,
  tower,
} = require("./reading.js");

/** Two frames named needle, each far thinner than a pixel. */
const NEEDLES = "main;big 9000000\nmain;left;needle 3\nmain;right;needle 2\n";

check("search counts nested matches once, and can mind case", async () => {
  await tab.open(PROFILE);
  const matched = "by regular expression ·";
  assert.equal(await tab.search("parse|lex"), `Matched 2 functions ${matched} 50 calls, 50.00% of all`);
  assert.equal(await tab.search("^paint"), `Matched 1 function ${matched} 40 calls, 40.00% of all`);
  await tab.click(button("case"));
  assert.equal(await result(), "No match by regular expression");
  await tab.press("Control+i");
  assert.match(await result(), /^Matched 1 function/);
  assert.equal(await tab.search("^all$"), "No match by regular expression");
  assert.match(await tab.search("lex("), /is not a regular expression: \w/);
  await tab.search("lex");
  await tab.click("parse");
  assert.match(await result(), /40.00% of all · 80.00% of zoom$/);
});

check("a name that is copied and pasted matches that name", async () => {
  const names = ["[cc1plus@0x81ba90]", "operator[]", "net/http.(*conn).serve", "operator()", "a+b", "c", "[c]"];
  await tab.resize(2600);
  await tab.open(`${lines(7, (i) => `main;${names[i]} ${10 + i}`)}main;other 9\n`);
  for (const [i, name] of names.entries()) {
    await tab.hover(name);
    await tab.press("c", "/", "Control+v");
    assert.match(await result(), new RegExp(`^Matched 1 function · ${10 + i}, ${10 + i}.00% of all`), name);
    await tab.press("Escape");
  }
  assert.equal(await tab.search("[cc1plus@0x123456]"), "No match");
});

check("a whole name matches only itself, and a button adds the names that contain it", async () => {
  await tab.open("main;f(x) 1\nmain;buf(x) 2\nmain;fx 7\n");
  assert.equal(await tab.search("f(x)"), "Matched 1 function · 1, 10.00% of allAdd 1 similar name");
  await tab.click(button("widen"));
  assert.match(await result(), /^Matched 2 functions.* 3, 30.00% of all$/);
  assert.equal(await tab.search("UF("), "Matched 1 function · 2, 20.00% of all");
});

check("annotations can be searched for, and are copied with the stack", async () => {
  await tab.open("main;run_[j];read_[k] 30\nmain;run_[j] 20\nmain;task_kill 50\n");
  assert.equal(await tab.search("_[k]"), "Matched 1 function · 30, 30.00% of all");
  assert.equal(await tab.search("_[j]"), "Matched 1 function · 50, 50.00% of all");
  assert.equal(await tab.search("_[i]"), "No match");
  assert.match(await tab.search("^read$"), /30.00% of all$/);
  await tab.click("read");
  await tab.click(button("copy-stack"));
  assert.equal(await tab.clipboard(), "main;run_[j];read_[k]");
});

check("in a differential, a function that fell from 6 to 2 has 6 before and 2 after", async () => {
  await tab.open("main;kept;fell 5 2\nmain;gone;fell 1 0\nmain;other 4 8\n");
  const figures = "Matched 1 function · before 6, 60.00% of all · after 2, 20.00% of all";
  assert.equal(await tab.search("fell"), figures);
  await tab.press("Escape", "v");
  assert.equal(await result(), figures);
});

check("a match that is too thin to draw is zoomed to and marked", async () => {
  await tab.open("main;big 999998\nmain;small;needle 2\n", "--countname=calls");
  assert.ok(!(await shows("needle")));
  assert.match(await tab.search("needle"), /^Matched 1 function · 2 calls, <0.01% of all/);
  assert.equal(await colourOf("needle"), MATCH_COLOUR);
  await tab.press("Escape", "Escape");
  assert.ok(await shows("big"));
});

check("a match that is scrolled out of view, or outside the zoom, is shown", async () => {
  await tab.open(`${tower(200)} 1\nother 1\n`);
  await tab.search("f150");
  assert.equal(await colourOf("f150"), MATCH_COLOUR);
  await tab.click("f150");
  await tab.search("other");
  assert.equal(await colourOf("other"), MATCH_COLOUR);
});

check("a match that is not among a function's callers and callees is offered in the graph", async () => {
  await tab.open(PROFILE);
  await tab.hover("render");
  await tab.press("f");
  for (const name of ["main", "render", "Paint"]) assert.doesNotMatch(await tab.search(name), /No match/);
  assert.match(await tab.search("lex"), /40.00% of allNo match is drawn among these callers and callees/);
  await tab.click(button("leave"));
  assert.equal(await colourOf("lex"), MATCH_COLOUR);
});

check("a match is shown where --total makes the whole graph thin", async () => {
  await tab.open("main;one 1\nmain;two 1\n", "--total=100000");
  await tab.search("two");
  assert.equal(await colourOf("two"), MATCH_COLOUR);
});

check("the next match visits all of those in the zoom before it leaves", async () => {
  await tab.open("in;a;hit 5\nin;b;hit 3\nin;c;hit 2\nout;hit 90\n");
  await tab.click("in");
  await tab.search("hit");
  const visits = [];
  for (let i = 0; i < 5; i++) {
    await tab.press("Enter");
    visits.push([/total (\d+)/.exec(await status())[1], await shows("out")].join(" "));
  }
  assert.deepEqual(visits, ["5 false", "3 false", "2 false", "90 true", "5 false"]);
  await tab.press("Shift+Enter");
  assert.match(await result(), /at box 4 of 4$/);
  await tab.tap(button("previous"));
  assert.match(await result(), /at box 3 of 4/);
  await tab.tap(button("next"));
  assert.match(await result(), /at box 4 of 4$/);
});

check("all the zooms to matches are one step of the history", async () => {
  await tab.open(NEEDLES);
  const length = await historyLength();
  await tab.search("needle");
  await tab.press("Escape", "n", "n");
  assert.ok(await shows("right"));
  await tab.press("n", "N", "n");
  assert.ok(await shows("left"));
  assert.equal(await historyLength(), length + 1);
  await tab.press("Escape");
  assert.ok(await shows("big"));
  assert.match(await result(), /^Matched/);
});

check("Escape passes over zooms to matches that ended where they began", async () => {
  await tab.open(`${NEEDLES}other 1000000\n`);
  await tab.click("main");
  await tab.search("needle");
  await tab.search("big");
  await tab.press("Escape", "Escape");
  assert.ok(await shows("other"));
});

check("Enter waits for a regular expression that is still running", async () => {
  await tab.open(PROFILE);
  await tab.search("lex");
  await tab.evaluate(() => {
    const input = document.querySelector("#search");
    input.value = "^Pa.nt";
    input.dispatchEvent(new Event("input"));
    input.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
  });
  await tab.settle();
  assert.equal(await current(), "Paint");
});

check("a button, a key and the last Escape each clear the search", async () => {
  await tab.open(PROFILE);
  const unmarked = await colourOf("lex");
  for (const clear of [
    () => tab.click(button("clear")),
    () => tab.tap(button("clear")),
    () => tab.press("Escape", "x"),
    () => tab.press("Escape", "Escape"),
  ]) {
    await tab.search("lex");
    assert.equal(await colourOf("lex"), MATCH_COLOUR);
    await clear();
    assert.deepEqual([await result(), await hash(), await colourOf("lex")], ["", "", unmarked]);
    assert.equal((await tableNames()).length, 5);
  }
});

check("a catastrophic pattern is stopped, and the viewer answers meanwhile", async () => {
  await tab.open(`main;${lines(200, (i) => `${"a".repeat(60)}!${i} 1`)}other 200\n`);
  const pattern = "^(a+)+$";
  assert.equal(await tab.search(pattern), "This regular expression took too long, and was stopped");
  const answer = await tab.evaluate((text) => {
    const input = document.querySelector("#search");
    for (input.value of [text, "other"]) input.dispatchEvent(new Event("input"));
    return document.querySelector("#result").textContent;
  }, pattern);
  assert.equal(answer, "Matched 1 function · 200, 50.00% of all");
  assert.match(await tab.search("^oth"), /^Matched 1 function by regular expression/);
});

check("a match's colour is far from that of every state", async () => {
  const channels = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  await tab.open("running 1\nqueued;[runnable] 1\nasleep;[blocked] 1\nfound 1\n");
  const states = [await colourOf("running"), await colourOf("queued"), await colourOf("asleep")];
  await tab.search("found");
  await tab.press("Escape");
  for (const theme of ["light", "dark"]) {
    const match = channels(await colourOf("found"));
    for (const state of states)
      assert.ok(Math.hypot(...channels(state).map((value, i) => value - match[i])) > 80, `${theme} ${state}`);
    await tab.press("t");
  }
});

check("letters that are typed in the search box are not commands", async () => {
  await tab.open(PROFILE);
  await tab.press("/", "l", "v", "0", "?", "f");
  assert.equal(await hash(), "#search=lv0%3Ff");
});
