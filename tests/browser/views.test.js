// The table, the views of the graph, and the labels, figures and colours of their boxes.
"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { check, lines, tab } = require("./harness.js");
const {
  MATCH_COLOUR,
  PROFILE,
  button,
  colourAt,
  colourOf,
  current,
  picture,
  result,
  row,
  shows,
  status,
  tableNames,
  tableRows,
} = require("./reading.js");

const DIFFERENTIAL = "main;grew 40 60\nmain;gone 60 0\nmain;same 20 20\n";

/** Each labelled box of the static picture: its label, and the colours of its bands from left to right. */
function staticBoxes(file) {
  const frames = fs.readFileSync(file, "utf8").split('<g id="frames"')[1];
  return [...frames.matchAll(/<\/title>(.*)<text[^>]*>([^<]*)<\/text>/g)].map(([, shapes, label]) =>
    [label, ...[...shapes.matchAll(/fill="(#\w+)"/g)].map(([, fill]) => fill).reverse()].join(" "),
  );
}

/** Likewise, of the viewer's graph. */
async function viewerBoxes() {
  const boxes = [];
  for (const label of await tab.labels()) {
    await tab.hover(label);
    const { left, top, width } = await tab.box("#graph .outline");
    const colours = new Set();
    for (const share of [0.1, 0.4, 0.6, 0.9]) colours.add(await colourAt({ x: left + width * share, y: top + 1 }));
    boxes.push([label.text, ...colours].join(" "));
  }
  return boxes;
}

/** The labels of the highest row, from left to right. */
async function topRow() {
  const labels = (await tab.labels()).sort((a, b) => a.y - b.y || a.x - b.x);
  return labels.filter(({ y }) => y === labels[0].y);
}

check("the table sorts by self, total and name, and each again in reverse", async () => {
  await tab.open(PROFILE);
  assert.deepEqual(await tableRows(), [
    "40 40.00% 40 40.00% Paint",
    "40 40.00% 40 40.00% lex",
    "10 10.00% 100 100% main",
    "10 10.00% 50 50.00% parse",
    "0 0% 40 40.00% render",
  ]);
  await tab.click(button("sort-total"));
  assert.deepEqual(await tableNames(), ["main", "parse", "Paint", "lex", "render"]);
  await tab.tap(button("sort-name"));
  assert.deepEqual(await tableNames(), ["Paint", "lex", "main", "parse", "render"]);
  await tab.frame.focus("#sort-name");
  await tab.press("Enter");
  assert.deepEqual(await tableNames(), ["render", "parse", "main", "lex", "Paint"]);
});

check("a function that is scattered over thin boxes heads the table, and its row marks them", async () => {
  await tab.open(`main;wide 600\n${lines(3000, (i) => `main;c${i};hot 1`)}${lines(8, (i) => `main;w${i} 800`)}`);
  assert.equal((await tableRows())[0], "3,000 30.00% 3,000 30.00% hot");
  await tab.click(row("hot"));
  const { x, y } = await tab.label("main");
  assert.equal(await colourAt({ x: x + 50, y: y - 36 }), MATCH_COLOUR);
  assert.equal(await result(), "Matched 1 function · 3,000, 30.00% of all");
});

check("a row marks its frames, by mouse, finger and keyboard", async () => {
  await tab.open(PROFILE);
  const marked = async () => {
    const names = [];
    for (const name of ["Paint", "lex", "main", "parse", "render"])
      if ((await colourOf(name)) === MATCH_COLOUR) names.push(name);
    return names.join();
  };
  await tab.press("Tab", "Tab", "Tab", "Tab", "ArrowDown", "ArrowDown");
  assert.equal(await marked(), "lex");
  await tab.press("End");
  assert.equal(await marked(), "render");
  await tab.tap(row("Paint"));
  assert.equal(await marked(), "Paint");
  await tab.click(row("parse"));
  assert.equal(await marked(), "parse");
  assert.match(await status(), /^parse total 50 calls, 50.00% of all · self 10 calls/);
  assert.equal((await tableNames()).length, 5);
});

check("a frame marks its row, which is pinned if it is out of view", async () => {
  await tab.open(`main;top 500\n${lines(100, (i) => `main;rest;f${i} 5`)}`);
  await tab.hover("top");
  assert.deepEqual(await tableNames("#rows .hovered"), ["top"]);
  await tab.tap("rest");
  assert.deepEqual(await tableRows('#pinned [aria-selected="true"]'), ["0 0% 500 50.00% rest"]);
  await tab.click({ selector: "#pinned b" });
  assert.deepEqual(await tableNames('#rows [aria-selected="true"]'), ["rest"]);
});

check("a search limits the table, and the table can be hidden", async () => {
  await tab.open(PROFILE);
  await tab.search("pa");
  assert.deepEqual(await tableNames(), ["Paint", "parse"]);
  await tab.click(button("list"));
  assert.equal((await tab.box("#graph")).width, 968);
  await tab.search("r");
  await tab.press("Escape", "l");
  assert.deepEqual(await tableNames(), ["parse", "render"]);
});

check("a function's callers are above it and its callees below, merged over its boxes", async () => {
  const profile = "main;a;hub;x 30\nmain;b;hub;x 20\nmain;b;hub;y;z 30\nmain;other 20\n";
  for (const open of [
    () => tab.doubleClick(row("hub")),
    () => tab.hover("hub").then(() => tab.press("f")),
    () => tab.tap("hub").then(() => tab.tap(button("callers"))),
    () => tab.tap({ selector: '#rows [title="hub"] button' }),
    () => tab.click(row("hub")).then(() => tab.press("Enter")),
  ]) {
    await tab.open(profile);
    await open();
    assert.deepEqual(await picture(), ["main main", "a b", "hub", "x y", "z"]);
    assert.equal(await result(), "");
  }
  await tab.click("hub");
  await tab.hover("x");
  assert.match(await status(), /^x total 50, 50.00% of all, 62.50% of the function/);
  await tab.press("ArrowUp", "s");
  assert.deepEqual([await current(), await tab.clipboard()], ["b", "b;hub"]);
  await tab.click("y");
  assert.deepEqual(await picture(), ["hub", "y", "z"]);
  await tab.click("hub");
  assert.ok(await shows("a"));
  await tab.click(row("y"));
  assert.deepEqual(await picture(), ["main", "b", "hub", "y", "z"]);
});

check("one Escape undoes a double click on the row of a thin function", async () => {
  await tab.open("main;big 999998\nmain;small;needle 2\n");
  await tab.doubleClick(row("needle"));
  assert.match(await tab.text("#caption"), /callees below needle/);
  await tab.press("Escape");
  assert.ok(await shows("big"));
});

check("the graph inverts, and siblings go by name or by weight", async () => {
  await tab.open("main;a;leaf 20\nmain;b;leaf 40\nmain;b;end 40\n");
  await tab.tap(button("order"));
  assert.deepEqual(await picture(), ["end leaf leaf", "b a", "main", "all"]);
  await tab.tap(button("invert"));
  assert.deepEqual(await picture(), ["main main main", "b a b", "leaf end", "all"]);
  assert.match(await tab.text("#key"), /callers are above · order is by weight/);
  await tab.press("w");
  assert.deepEqual(await picture(), ["main main main", "b a b", "end leaf", "all"]);
  await tab.click("a");
  await tab.press("s", "w");
  assert.equal(await tab.clipboard(), "a;leaf");
  assert.deepEqual(await picture(), ["main", "a", "leaf", "all"]);
});

check("--reverse opens inverted, and Invert restores the callers", async () => {
  await tab.open(PROFILE, "--reverse");
  assert.deepEqual((await picture()).slice(-2), ["Paint lex main parse", "all"]);
  await tab.press("v");
  assert.deepEqual((await picture()).slice(-3), ["parse render", "main", "all"]);
  assert.match(await tab.text("#key"), /callers are below/);
  assert.equal((await tableRows())[2], "10 10.00% 100 100% main");
});

check("--total leaves room and sets the shares, and the root zooms to fill it", async () => {
  await tab.open(PROFILE, "--total=200");
  const { left, width } = await tab.box("#graph canvas");
  const place = async () => ((await tab.label("render")).x - 4 - left) / width;
  assert.equal((await place()).toFixed(2), "0.25");
  await tab.hover("render");
  assert.match(await status(), /40 calls, 20.00% of all/);
  await tab.click("all");
  assert.equal((await place()).toFixed(2), "0.50");
});

check("a differential gives both sides, and vanished code can be zoomed to", async () => {
  await tab.open(DIFFERENTIAL, "--countname=x");
  await tab.hover("grew");
  assert.match(await status(), /before 40 x, 33.33% .*after 60 x, 75.00% .*change \+20 x, \+50.00%/);
  await tab.click("gone");
  assert.deepEqual(await picture(), ["gone", "main", "all"]);
  assert.match(await status(), /total change −60 x, −100%/);
  assert.match(await tab.search("gone"), /before 60 x, 50.00% of all · after 0 x, 0% of all · 100% of zoom before$/);
  await tab.click("all");
  assert.deepEqual(await picture(), ["grew same gone", "main main", "all all"]);
});

check("a differential can be inverted, ordered, listed and opened at a function", async () => {
  await tab.open(DIFFERENTIAL);
  const rows = ["0 −60 0 −60 gone", "60 +20 60 +20 grew", "20 none 20 none same", "0 none 80 −40 main"];
  assert.deepEqual(await tableRows(), rows);
  const colours = async () => [await colourOf("grew"), await colourOf("same"), await colourOf("gone")];
  const upright = await colours();
  await tab.press("v", "w");
  assert.deepEqual(await picture(), ["main main main", "grew same gone", "all all"]);
  assert.deepEqual(await colours(), upright);
  await tab.doubleClick(row("main"));
  assert.deepEqual(await picture(), ["main main", "grew same gone"]);
  assert.deepEqual(await colours(), upright);
  await tab.click("main");
  await tab.press("ArrowRight", "ArrowDown");
  assert.equal(await current(), "gone");
  await tab.click(row("gone"));
  assert.deepEqual(await picture(), ["main", "gone"]);
  assert.match(await tab.text("#caption"), /Gone since before: 60$/);
});

check("a differential's legend has its white boxes, and its heading fg-diff's warning", async () => {
  const sides = ["main;gone 600\nmain;same 400\n", "main;same 400\n"];
  const files = sides.map((text) => tab.write("folded", `# fg v=1 unit=samples 0\n${text}`));
  await tab.open(tab.run("fg-diff", "", ...files));
  const { x, y } = (await tab.labels()).findLast((label) => label.text === "main");
  assert.equal(await colourAt({ x: x - 3, y }), "#ffffff");
  const swatches = () => [...document.querySelectorAll("#key i")].map((each) => each.style.backgroundColor);
  assert.ok((await tab.evaluate(swatches)).includes("rgb(255, 255, 255)"));
  assert.match((await tab.texts("header .caution")).join(), /total/);
});

check("waiting time is told", async () => {
  await tab.open("main;read;[blocked] 30\nmain;work 10\n", "--countname=x");
  await tab.hover("main");
  assert.match(await status(), /blocked 30 x, 75.00% of this frame/);
});

check("every box has the colour of the static one", async () => {
  const kinds = "main;a_[k] 1\nmain;b_[j] 1\nmain;c_[i] 1\nmain;[x.so] 1\n";
  for (const [profile, ...options] of [
    [kinds],
    [kinds, "--colors=kind"],
    [kinds, "--colors=java", "--reverse"],
    [kinds, "--highlight=^b"],
    [kinds, "--flamechart", "--icicle"],
    ["p::a;p::b 1\np::a;q::c 1\n", "--colors=package"],
    ["main;read;--;wake;other 1\nmain;wait;irq_[w] 1\n", "--colors=chain"],
    ["main;read;[blocked] 3\nmain;spin;[runnable] 3\nmain;work 3\n"],
    ["# fg v=1 mode=off-cpu 0\nmain;read;[blocked] 3\nmain;spin;[runnable] 3\n"],
    [`${DIFFERENTIAL}main;less 50 30\nmain;new 0 30\n`],
    [DIFFERENTIAL, "--negate", "--reverse"],
  ]) {
    const file = tab.draw(profile, ...options);
    await tab.visit(file);
    assert.deepEqual((await viewerBoxes()).sort(), staticBoxes(file).sort(), `${options} on ${profile}`);
  }
});

check("--random gives one function's boxes different shades, which a zoom keeps", async () => {
  await tab.open(lines(8, (i) => `c${i};f 1`), "--random");
  const shades = [];
  for (const { text, x, y } of await tab.labels()) if (text === "f") shades.push(await colourAt({ x: x - 3, y }));
  assert.ok(new Set(shades).size > 1, String(shades));
  await tab.click("c5");
  assert.equal(await colourOf("f"), shades[5]);
});

check("hostile names stay text, drawn or not", async () => {
  const names = ["<script>alert(1)</script>", "]]><img src=x onerror=alert(1)>", "\"'&amp", "__proto__"];
  const stack = names.join(";");
  const folded = Buffer.from(`${stack} 1000000\nthin;${names[1]}\xff\x01 1\n`, "latin1");
  await tab.resize(1280);
  await tab.open(folded, `--title=${names[0]}`, `--nametype=${names[1]}`, `--countname=${names[2]}`);
  assert.equal(await tab.text("header .title"), names[0]);
  for (const name of names) {
    await tab.hover(name);
    assert.equal(await tab.text("#tooltip b"), name);
  }
  assert.match(await tab.search("onerror"), /^Matched 2 functions/);
  assert.equal((await tab.texts("script, img")).length, 1);
});

check("weights are exact, in the unit and by the factor given", async () => {
  await tab.open("a 9007199254740993.000000001\n", "--countname=calls");
  await tab.hover("a");
  assert.match(await status(), /total 9,007,199,254,740,993.000000001 calls,/);
  await tab.open("b 617\n", "--countname=ms", "--factor=2");
  await tab.hover("b");
  assert.match(await status(), /total 1.23 s \(1,234 ms\),/);
  await tab.open("c 1610612736\n", "--countname=units", "--factor=9.31322574615478515625e-10");
  await tab.hover("c");
  assert.match(await status(), /total 1.5 units,/);
});

check("a script's function loses its path before its name", async () => {
  const path = "/srv/some/long/directory".repeat(4);
  const names = [
    `py::Parser.parse:${path}/app.py`,
    `rb::<class:Parser>:${path}/app.rb:3`,
    `php::${"Acme\\".repeat(20)}Parser::parse:${path}/app.php`,
    `JS:parse ${path}/app.js:10:3`,
  ];
  await tab.open(`${lines(4, (i) => `${i};${names[i]} 1`)}`);
  await tab.press("l");
  const labels = (await topRow()).map((label) => label.text);
  assert.equal(labels[0], "py::Parser.parse…");
  assert.equal(labels[1], "rb::<class:Parser>…");
  assert.match(labels[2], /^….*Parser::parse…$/);
  assert.equal(labels[3], "JS:parse…");
});

check("long names keep the function's own, and CJK labels fit", async () => {
  const long = "some_long_namespace::".repeat(8);
  const names = [
    `std::vector<${long}T>::push_back`,
    `${long}Map<K, V>::operator<<(${long}T)`,
    `${"org.example.".repeat(12)}Parser.parse`,
    "漢字".repeat(80),
  ];
  await tab.open(`${lines(4, (i) => `${i};${names[i]} 1`)}`);
  await tab.press("l");
  const labels = await topRow();
  assert.equal(labels[0].text, "std::vector<…>::push_back");
  assert.match(labels[1].text, /^….*Map::operator<<$/);
  assert.match(labels[2].text, /^….*Parser\.parse$/);
  assert.match(labels[3].text, /^[漢字]{10,}…$/);
  labels.forEach((label, i) => assert.ok(label.right <= 16 + (968 / 4) * (i + 1)));
});
