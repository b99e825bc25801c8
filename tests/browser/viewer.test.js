"use strict";

const assert = require("node:assert/strict");
const path = require("node:path");
const { check, lines, tab } = require("./harness.js");

const PROFILE = `main;parse;lex 30
main;parse;parse;lex 10
main;parse 10
main;render;Paint 40
main 10
`;

const status = () => tab.text("#status");
const selected = () => tab.text("#status b").then((text) => text.trim());
const shows = async (name) => (await tab.names()).includes(name);

check("a click zooms, and shares are of both the zoom and the whole", async () => {
  await tab.open(PROFILE, "--nametype=Code:", "--countname=calls");
  await tab.click("parse");
  assert.deepEqual(await tab.names(), ["all", "main", "parse", "lex", "parse", "lex"]);
  await tab.hover("lex");
  const figures = "30 calls, 30.00% of all, 60.00% of zoom";
  assert.equal(await status(), `Code: lex total ${figures} · self ${figures}`);
  assert.match(await tab.text("#tooltip"), /^lextotal30 calls30.00% of all60.00% of zoomself/);
});

check("a tap zooms", async () => {
  await tab.resize(375);
  await tab.open(PROFILE);
  await tab.tap("render");
  assert.deepEqual((await tab.names()).sort(), ["Paint", "all", "main", "render"]);
});

check("Escape and Back each undo one zoom", async () => {
  await tab.open(PROFILE);
  await tab.click("parse");
  await tab.click("lex");
  await tab.back();
  assert.equal(await selected(), "parse");
  await tab.click("lex");
  await tab.press("Escape");
  assert.equal(await selected(), "parse");
  assert.ok(!(await shows("render")));
  await tab.press("Escape");
  assert.ok(await shows("render"));
});

check("search counts nested matches once, and can mind case", async () => {
  await tab.open(PROFILE, "--countname=calls");
  assert.equal(await tab.search("parse|lex"), "Matched 4 frames · 50 calls, 50.00% of all");
  assert.equal(await tab.search("^paint"), "Matched 1 frame · 40 calls, 40.00% of all");
  await tab.click({ selector: "button", text: "Aa" });
  assert.equal(await tab.text("#result"), "No match");
  assert.equal(await tab.search("^all$"), "No match");
  assert.match(await tab.search("lex("), /^Not a regular expression: /);
  await tab.search("lex");
  await tab.click("parse");
  assert.match(await tab.text("#result"), /40.00% of all · 80.00% of zoom$/);
});

check("frames too thin to draw are searched, and the next match zooms to them", async () => {
  await tab.open("main;big 999998\nmain;small;needle 2\n", "--countname=calls");
  assert.ok(!(await shows("needle")));
  assert.equal(await tab.search("needle"), "Matched 1 frame · 2 calls, <0.01% of all");
  await tab.press("Enter");
  assert.ok(await shows("needle"));
});

check("search says how much it could not look into", async () => {
  await tab.open(`main;work 60000\n${lines(40000, (i) => `main;rest;work${i} 1`)}`);
  assert.match(await tab.search("work"), /at least 60,000.*60.00% of all40.00% of all .*not searched/);
  assert.doesNotMatch(await tab.search("rest"), /at least|not searched/);
});

check("the URL restores the zoom and the search", async () => {
  const file = tab.draw(PROFILE);
  await tab.visit(file);
  await tab.click("render");
  const result = await tab.search("P.+t|&#");
  const { hash } = new URL(await tab.url());
  await tab.visit(file, hash);
  assert.deepEqual((await tab.names()).sort(), ["Paint", "all", "main", "render"]);
  assert.equal(await tab.text("#result"), result);
  await tab.setHash("#zoom=length&search=(");
  assert.ok(await shows("parse"));
  await tab.visit(file, "?s=lex");
  assert.match(await tab.text("#result"), /40.00%/);
});

check("the keyboard moves, zooms, visits matches and copies", async () => {
  const clipboard = async () => {
    await tab.page.waitForSelector("#status em");
    return tab.clipboard();
  };
  await tab.open(PROFILE);
  await tab.press("ArrowUp", "ArrowUp", "ArrowUp", "ArrowRight", "Enter", "c");
  assert.equal(await clipboard(), "render");
  assert.ok(!(await shows("parse")));
  await tab.press("/", "l", "e", "x", "Enter", "Escape", "n", "s");
  assert.equal(await clipboard(), "main;parse;parse;lex");
  assert.match(await tab.text("#result"), /at match 2$/);
});

check("hostile names stay text, drawn or not", async () => {
  const names = ["<script>alert(1)</script>", "]]><img src=x onerror=alert(1)>", "\"'&amp", "__proto__"];
  const stack = names.join(";");
  const folded = Buffer.from(`${stack} 1000000\nthin;${names[1]}\xff\x01 1\n`, "latin1");
  await tab.open(folded, `--title=${names[0]}`, `--nametype=${names[1]}`, `--countname=${names[2]}`);
  assert.equal(await tab.text("header .title"), names[0]);
  for (const name of names) {
    await tab.hover(name);
    assert.equal(await tab.text("#tooltip b"), name);
  }
  assert.match(await tab.search("onerror"), /^Matched 2 frames/);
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

check("a differential gives both sides, and vanished code can be zoomed to", async () => {
  await tab.open("main;grew 40 60\nmain;gone 60 0\nmain;same 20 20\n", "--countname=x");
  await tab.hover("grew");
  assert.match(await status(), /before 40 x, 33.33% .*after 60 x, 75.00% .*change \+20 x, \+50.00%/);
  await tab.click("gone");
  assert.deepEqual(await tab.names(), ["all", "main", "gone"]);
  assert.match(await status(), /total change −60 x, −100%/);
  assert.match(await tab.search("gone"), /60 x, 50.00% of all before, in vanished stacks · 100% of zoom$/);
});

check("waiting time is told", async () => {
  await tab.open("main;read;[blocked] 30\nmain;work 10\n", "--countname=x");
  await tab.hover("main");
  assert.match(await status(), /blocked 30 x, 75.00% of this frame/);
});

check("an icicle hangs down, and a flame chart keeps its gaps", async () => {
  await tab.open("main;one 10\nmain 20\nmain;one 10\n", "--flamechart", "--icicle");
  const [all, main, first, second] = await tab.labels();
  assert.ok(all.y < main.y && main.y < first.y);
  assert.ok(Math.abs(second.x - first.x - 968 * 0.75) < 2);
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
  const labels = (await tab.labels()).slice(-4).map((label) => label.text);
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
  const labels = (await tab.labels()).slice(-4);
  assert.equal(labels[0].text, "std::vector<…>::push_back");
  assert.match(labels[1].text, /^….*Map::operator<<$/);
  assert.match(labels[2].text, /^….*Parser\.parse$/);
  assert.match(labels[3].text, /^[漢字]{10,}…$/);
  labels.forEach((label, i) => assert.ok(label.right <= 16 + (968 / 4) * (i + 1)));
});

check("a graph 5,000 deep opens at its root, and a match is scrolled to", async () => {
  await tab.open(`${Array.from({ length: 5000 }, (_, i) => `f${i}`).join(";")} 1\n`);
  assert.ok((await tab.label("all")).y < 600);
  assert.ok((await tab.names()).length < 40);
  assert.match(await tab.text("#more"), /^Scroll for 4,9\d\d more rows$/);
  await tab.wheel("all", -18000);
  assert.ok(await shows("f1010"));
  await tab.search("f4999");
  await tab.press("Enter");
  assert.ok((await tab.label("f4999")).y > 0);
});

check("the graph fills the window, also as an object in a page", async () => {
  const file = tab.draw(PROFILE);
  await tab.visit(file);
  await tab.resize(1600);
  assert.equal((await tab.box("#graph canvas")).width, 1568);
  await tab.embed(file, 'width="700" height="400"');
  assert.equal((await tab.box("#graph canvas")).width, 668);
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

check("a frame with its own title keeps its name, and its link opens", async () => {
  const target = path.basename(tab.write("html", "<p>notes"));
  const attributes = tab.write("txt", `render\ttitle=slow since May\thref=${target}\n`);
  await tab.open(PROFILE, `--nameattr=${attributes}`);
  await tab.hover("render");
  assert.match(await tab.text("#tooltip"), /^render.*slow since May/);
  assert.equal(path.basename(await tab.leaveBy(() => tab.press("o"))), target);
});

check("as an image, the picture is the same with and without the script", async () => {
  const shots = [];
  for (const options of [[], ["--no-script"]]) {
    await tab.load(tab.write("html", `<img src="${path.basename(tab.draw(PROFILE, ...options))}">`));
    shots.push(await tab.screenshot());
  }
  assert.ok(shots[0].equals(shots[1]));
});
