// The harness gives a page the same events in every browser. The page here stands in for a viewer.
"use strict";

const assert = require("node:assert/strict");
const { browserName, check, tab } = require("./harness.js");

/** Runs in the page. Like the viewer, it starts late and is busy while a worker answers. */
async function startStandIn() {
  const source = new Blob(["onmessage = ({ data }) => postMessage(data.toUpperCase())"]);
  const worker = new Worker(URL.createObjectURL(source));
  const ask = (text) =>
    new Promise((resolve) => {
      worker.onmessage = ({ data }) => resolve(data);
      worker.postMessage(text);
    });
  await ask("");
  const root = document.querySelector("div");
  root.id = "viewer";
  for (const canvas of document.querySelectorAll("canvas")) {
    const context = canvas.getContext("2d");
    context.fillText("erased", 0, 0);
    canvas.width = 400;
    context.scale(2, 2);
    context.fillText(canvas.parentNode.id, 20, 30);
  }
  // In an <object>, Firefox refuses pushState until the first entry has been replaced.
  history.replaceState(null, "");
  window.events = [];
  const types = "pointerdown pointermove pointerup click dblclick keydown input";
  for (const type of types.split(" ")) addEventListener(type, (event) => window.events.push(event));
  addEventListener("input", async ({ target }) => {
    root.setAttribute("aria-busy", "true");
    document.querySelector("#result").textContent = await ask(target.value);
    history.pushState(null, "", `#${target.value}`);
    root.removeAttribute("aria-busy");
  });
}

const svg = (content) => tab.write("svg", `<svg xmlns="http://www.w3.org/2000/svg">${content}</svg>`);
const standIn = () =>
  svg(`<foreignObject width="100%" height="100%">
    <div xmlns="http://www.w3.org/1999/xhtml">
      <div id="graph" style="touch-action: none"><canvas style="width: 200px; height: 75px"/></div>
      <div id="strip"><canvas height="10"/></div>
      <input/><p id="result"/>
      <div id="list" style="height: 100px; overflow: auto"><div style="height: 900px"/><b>last</b></div>
    </div></foreignObject><script><![CDATA[(${startStandIn})()]]></script>`);

/** Takes the events of some types since the last call, each as the values of some of its fields. */
const takeEvents = (types, ...fields) =>
  tab.evaluate(
    (pattern, names) =>
      window.events
        .splice(0)
        .filter(({ type }) => type.match(pattern))
        .map((event) => names.map((name) => event[name]).join(" ")),
    types,
    fields,
  );

const PLACES = {
  "on its own": () => tab.visit(standIn()),
  "in an object": () => tab.embed(standIn(), 'width="500" height="400"'),
};

for (const [place, open] of Object.entries(PLACES)) {
  check(`the mouse and a finger reach a picture ${place}`, async () => {
    await open();
    assert.deepEqual(await tab.names(), ["graph"]);
    await tab.click("graph");
    await tab.click("graph", { modifiers: ["Shift"] });
    assert.deepEqual(await takeEvents("click", "detail", "clientX", "clientY", "shiftKey"), [
      "1 20 30 false",
      "1 20 30 true",
    ]);
    await tab.doubleClick("graph");
    const clicks = await takeEvents("click", "type", "detail");
    // Whether Firefox adds a dblclick depends on the time between the two.
    if (browserName === "firefox") assert.deepEqual(clicks.slice(0, 2), ["click 1", "click 2"]);
    else assert.deepEqual(clicks, ["click 1", "click 2", "dblclick 2"]);
    await tab.tap("graph");
    await tab.tap("graph");
    assert.deepEqual(await takeEvents("click", "pointerType", "detail"), ["touch 1", "touch 1"]);
    for (const [action, pointer] of Object.entries({ drag: "mouse", touchDrag: "touch" })) {
      await tab[action]("graph", { x: 180, y: 30 });
      assert.deepEqual((await takeEvents("pointer", "type", "pointerType", "clientX")).slice(-6), [
        `pointerdown ${pointer} 20`,
        ...[60, 100, 140, 180].map((x) => `pointermove ${pointer} ${x}`),
        `pointerup ${pointer} 180`,
      ]);
    }
    await tab.wheel({ selector: "#list" }, 300);
    assert.equal(await tab.evaluate(() => document.querySelector("#list").scrollTop), 300);
    await tab.tap({ selector: "b", text: "last" });
    assert.equal(await tab.evaluate(() => window.events.at(-1).target.textContent), "last");
  });

  check(`keys, the clipboard and the history reach a picture ${place}`, async () => {
    await open();
    await tab.click({ selector: "input" });
    await tab.paste("one");
    assert.deepEqual(await takeEvents("input", "inputType"), ["insertFromPaste"]);
    assert.equal(await tab.text("#result"), "ONE");
    await tab.press("+", "Control+a", "Control+c");
    assert.equal(await tab.clipboard(), "one+");
    await tab.back();
    assert.match(await tab.url(), /#one$/);
    await tab.forward();
    assert.match(await tab.url(), /#one\+$/);
    await tab.setHash("#two");
    assert.match(await tab.url(), /#two$/);
    assert.equal(await tab.text("#result"), "ONE+");
  });
}

check("the window is as wide as asked", async () => {
  await tab.visit(standIn());
  for (const width of [375, 3840]) {
    await tab.resize(width);
    assert.equal((await tab.box("#viewer")).width, width);
    assert.equal((await tab.screenshot()).readUInt32BE(16), width);
  }
});

check("the system has a mouse, and the scheme asked for", async () => {
  for (const scheme of ["dark", "light"]) {
    await tab.setScheme(scheme);
    await tab.visit(standIn());
    const query = `(hover) and (pointer: fine) and (prefers-color-scheme: ${scheme})`;
    assert.ok(await tab.evaluate((wanted) => matchMedia(wanted).matches, query));
  }
});

check("a viewer that fails to start is reported, with its messages", async () => {
  const file = svg('<script>console.log("first"); throw new Error("second")</script>');
  await assert.rejects(tab.visit(file), /has not started: .*second/);
  assert.match(tab.errors.splice(0).join(), /^first,.*second$/);
});
