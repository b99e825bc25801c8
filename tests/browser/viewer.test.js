"use strict";

const assert = require("node:assert/strict");
const path = require("node:path");
const { after, before, test } = require("node:test");
const { Desk } = require("./picture.js");

const PROFILE = `main;parse;lex 30
main;parse;parse;lex 10
main;parse 10
main;render;Paint 40
main 10
`;

let desk;
before(async () => (desk = await Desk.create()));
after(() => desk.destroy());

/** A test that also fails if the page writes to the console or throws. */
function check(name, body) {
  test(name, async () => {
    desk.errors.length = 0;
    await body();
    assert.deepEqual(desk.errors, []);
  });
}

const status = () => desk.text("#status");
const selected = () => desk.text("#status b").then((text) => text.trim());
const shows = async (name) => (await desk.names()).includes(name);
const lines = (count, line) => Array.from({ length: count }, (_, i) => `${line(i)}\n`).join("");

check("a click zooms, and shares are of both the zoom and the whole", async () => {
  await desk.open(PROFILE, "--nametype=Code:", "--countname=calls");
  await desk.click("parse");
  assert.deepEqual(await desk.names(), ["all", "main", "parse", "lex", "parse", "lex"]);
  await desk.hover("lex");
  const figures = "30 calls, 30.00% of all, 60.00% of zoom";
  assert.equal(await status(), `Code: lex total ${figures} · self ${figures}`);
  assert.match(await desk.text("#tooltip"), /^lextotal30 calls30.00% of all60.00% of zoomself/);
});

check("Escape and Back each undo one zoom", async () => {
  await desk.open(PROFILE);
  await desk.click("parse");
  await desk.click("lex");
  await desk.page.goBack();
  assert.equal(await selected(), "parse");
  await desk.click("lex");
  await desk.press("Escape");
  assert.equal(await selected(), "parse");
  assert.ok(!(await shows("render")));
  await desk.press("Escape");
  assert.ok(await shows("render"));
});

check("search counts nested matches once, and can mind case", async () => {
  await desk.open(PROFILE, "--countname=calls");
  assert.equal(await desk.search("parse|lex"), "Matched 4 frames · 50 calls, 50.00% of all");
  assert.equal(await desk.search("^paint"), "Matched 1 frame · 40 calls, 40.00% of all");
  await desk.page.getByText("Aa", { exact: true }).click();
  assert.equal(await desk.text("#result"), "No match");
  assert.equal(await desk.search("^all$"), "No match");
  assert.match(await desk.search("lex("), /^Not a regular expression: /);
  await desk.search("lex");
  await desk.click("parse");
  assert.match(await desk.text("#result"), /40.00% of all · 80.00% of zoom$/);
});

check("frames too thin to draw are searched, and the next match zooms to them", async () => {
  await desk.open("main;big 999998\nmain;small;needle 2\n", "--countname=calls");
  assert.ok(!(await shows("needle")));
  assert.equal(await desk.search("needle"), "Matched 1 frame · 2 calls, <0.01% of all");
  await desk.press("Enter");
  assert.ok(await shows("needle"));
});

check("search says how much it could not look into", async () => {
  await desk.open(`main;work 60000\n${lines(40000, (i) => `main;rest;work${i} 1`)}`);
  assert.match(await desk.search("work"), /at least 60,000.*60.00% of all40.00% of all .*not searched/);
  assert.doesNotMatch(await desk.search("rest"), /at least|not searched/);
});

check("the URL restores the zoom and the search", async () => {
  const file = desk.draw(PROFILE);
  await desk.visit(file);
  await desk.click("render");
  const result = await desk.search("P.+t|&#");
  const { hash } = new URL(desk.page.url());
  await desk.page.goto("about:blank");
  await desk.visit(file, hash);
  assert.deepEqual((await desk.names()).sort(), ["Paint", "all", "main", "render"]);
  assert.equal(await desk.text("#result"), result);
  await desk.visit(file, "#zoom=length&search=(");
  assert.ok(await shows("parse"));
  await desk.visit(file, "?s=lex");
  assert.match(await desk.text("#result"), /40.00%/);
});

check("the keyboard moves, zooms, visits matches and copies", async () => {
  const clipboard = async () => {
    await desk.page.waitForSelector("#status em");
    return desk.page.evaluate(() => navigator.clipboard.readText());
  };
  await desk.page.mouse.move(0, 0);
  await desk.open(PROFILE);
  await desk.press("ArrowUp", "ArrowUp", "ArrowUp", "ArrowRight", "Enter", "c");
  assert.equal(await clipboard(), "render");
  assert.ok(!(await shows("parse")));
  await desk.press("/", "l", "e", "x", "Enter", "Escape", "n", "s");
  assert.equal(await clipboard(), "main;parse;parse;lex");
  assert.match(await desk.text("#result"), /at match 2$/);
});

check("hostile names stay text, drawn or not", async () => {
  const names = ["<script>alert(1)</script>", "]]><img src=x onerror=alert(1)>", "\"'&amp", "__proto__"];
  const stack = names.join(";");
  const folded = Buffer.from(`${stack} 1000000\nthin;${names[1]}\xff\x01 1\n`, "latin1");
  await desk.open(folded, `--title=${names[0]}`, `--nametype=${names[1]}`, `--countname=${names[2]}`);
  assert.equal(await desk.text("header .title"), names[0]);
  for (const name of names) {
    await desk.hover(name);
    assert.equal(await desk.text("#tooltip b"), name);
  }
  assert.match(await desk.search("onerror"), /^Matched 2 frames/);
  assert.equal(await desk.page.locator("script, img").count(), 1);
});

check("weights are exact, in the unit and by the factor given", async () => {
  await desk.open("a 9007199254740993.000000001\n", "--countname=calls");
  await desk.hover("a");
  assert.match(await status(), /total 9,007,199,254,740,993.000000001 calls,/);
  await desk.open("b 617\n", "--countname=ms", "--factor=2");
  await desk.hover("b");
  assert.match(await status(), /total 1.23 s \(1,234 ms\),/);
  await desk.open("c 1610612736\n", "--countname=units", "--factor=9.31322574615478515625e-10");
  await desk.hover("c");
  assert.match(await status(), /total 1.5 units,/);
});

check("a differential gives both sides, and vanished code can be zoomed to", async () => {
  await desk.open("main;grew 40 60\nmain;gone 60 0\nmain;same 20 20\n", "--countname=x");
  await desk.hover("grew");
  assert.match(await status(), /before 40 x, 33.33% .*after 60 x, 75.00% .*change \+20 x, \+50.00%/);
  await desk.click("gone");
  assert.deepEqual(await desk.names(), ["all", "main", "gone"]);
  assert.match(await status(), /total change −60 x, −100%/);
  assert.match(await desk.search("gone"), /60 x, 50.00% of all before, in vanished stacks · 100% of zoom$/);
});

check("waiting time is told", async () => {
  await desk.open("main;read;[blocked] 30\nmain;work 10\n", "--countname=x");
  await desk.hover("main");
  assert.match(await status(), /blocked 30 x, 75.00% of this frame/);
});

check("an icicle hangs down, and a flame chart keeps its gaps", async () => {
  await desk.open("main;one 10\nmain 20\nmain;one 10\n", "--flamechart", "--icicle");
  const [all, main, first, second] = await desk.labels();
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
  await desk.open(`${lines(4, (i) => `${i};${names[i]} 1`)}`);
  const labels = (await desk.labels()).slice(-4).map((label) => label.text);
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
  await desk.open(`${lines(4, (i) => `${i};${names[i]} 1`)}`);
  const labels = (await desk.labels()).slice(-4);
  assert.equal(labels[0].text, "std::vector<…>::push_back");
  assert.match(labels[1].text, /^….*Map::operator<<$/);
  assert.match(labels[2].text, /^….*Parser\.parse$/);
  assert.match(labels[3].text, /^[漢字]{10,}…$/);
  labels.forEach((label, i) => assert.ok(label.right <= 16 + (968 / 4) * (i + 1)));
});

check("a graph 5,000 deep opens at its root, and a match is scrolled to", async () => {
  await desk.open(`${Array.from({ length: 5000 }, (_, i) => `f${i}`).join(";")} 1\n`);
  assert.ok((await desk.label("all")).y < 600);
  assert.ok((await desk.names()).length < 40);
  assert.match(await desk.text("#more"), /^Scroll for 4,9\d\d more rows$/);
  await desk.hover("all");
  await desk.page.mouse.wheel(0, -18000);
  await desk.page.waitForFunction(() => window.labels.some(({ text }) => text === "f1010"));
  await desk.search("f4999");
  await desk.press("Enter");
  assert.ok((await desk.label("f4999")).y > 0);
});

check("the graph fills the window, also as an object in a page", async () => {
  const file = desk.draw(PROFILE);
  await desk.visit(file);
  await desk.page.setViewportSize({ width: 1600, height: 600 });
  await desk.page.waitForFunction(() => document.querySelector("canvas").width === 1568);
  const object = `<object data="${path.basename(file)}" width="700" height="400"></object>`;
  await desk.visit(desk.write("html", object));
  await desk.page.frames()[1].waitForFunction(() => document.querySelector("canvas")?.width === 668);
});

check("dark follows the system, unless a background was chosen", async () => {
  const isDark = () => desk.page.evaluate(() => document.querySelector("#viewer.dark") !== null);
  await desk.page.emulateMedia({ colorScheme: "dark" });
  await desk.open(PROFILE);
  assert.ok(await isDark());
  await desk.press("t");
  assert.ok(!(await isDark()));
  await desk.open(PROFILE, "--bgcolors=blue");
  assert.ok(!(await isDark()));
  await desk.page.emulateMedia({ colorScheme: "light" });
});

check("a frame with its own title keeps its name, and its link opens", async () => {
  const target = path.basename(desk.write("html", "<p>notes"));
  const attributes = desk.write("txt", `render\ttitle=slow since May\thref=${target}\n`);
  await desk.open(PROFILE, `--nameattr=${attributes}`);
  await desk.hover("render");
  assert.match(await desk.text("#tooltip"), /^render.*slow since May/);
  await desk.press("o");
  await desk.page.waitForURL(`**/${target}`);
});

check("as an image, the picture is the same with and without the script", async () => {
  const shots = [];
  for (const options of [[], ["--no-script"]]) {
    await desk.visit(desk.write("html", `<img src="${path.basename(desk.draw(PROFILE, ...options))}">`));
    shots.push(await desk.page.screenshot());
  }
  assert.ok(shots[0].equals(shots[1]));
});
