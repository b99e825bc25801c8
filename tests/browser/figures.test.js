// Every figure that the viewer shows is fg-top's, or says that it is a lower bound and is one.
"use strict";

const assert = require("node:assert/strict");
const { check, tab } = require("./harness.js");
const { foldedText, inWindows, largeProfile, smallProfile, windowedText, withWaits } = require("./generate.js");

const isState = (name) => name === "[blocked]" || name === "[runnable]";

// What fg-top says.

/** Its rows, by function or, for a tree, by stack. */
function top(stacks, ...options) {
  const text = tab.run("fg-top", foldedText(stacks), "--min=0", ...options).trimEnd().split("\n");
  const keys = text.findLast((line) => line.startsWith("#")).slice(1).trim().split(/ +/);
  const path = [];
  return new Map(
    text
      .filter((line) => !line.startsWith("#"))
      .map((line) => {
        const row = Object.fromEntries(line.trim().split(/ +/).map((word, i) => [keys[i], word]));
        path.splice((row.DEPTH ?? 1) - 1, Infinity, row.FUNCTION);
        return [row.ROLE ? `${row.ROLE} ${row.FUNCTION}` : path.join(";"), row];
      }),
  );
}

/** A differential's sides as plain profiles, by the word that the viewer adds to their figures. */
function sidesOf(stacks) {
  const words = stacks[0].weights.length > 1 ? [" before", " after"] : [""];
  return words.map((word, side) => [word, stacks.map(({ frames, weights }) => ({ frames, weights: [weights[side]] }))]);
}

// What the viewer says.

/** Runs in the page: points at every pixel of the rows in view, and gives each box's figures. */
function readBoxes() {
  let stack = "";
  navigator.clipboard.writeText = async (text) => (stack = text);
  const canvas = document.querySelector("#graph canvas");
  const tooltip = document.querySelector("#tooltip");
  const outline = document.querySelector("#graph .outline");
  const { left, right, top, bottom } = canvas.getBoundingClientRect();
  const boxes = [];
  for (let clientY = top + 4; clientY < bottom; clientY += 18) {
    for (let clientX = left; clientX < right; clientX++) {
      const earlier = tooltip.firstChild;
      canvas.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY, pointerType: "mouse" }));
      if (tooltip.hidden || tooltip.firstChild === earlier) continue;
      // The root has no stack to copy.
      stack = "";
      dispatchEvent(new KeyboardEvent("keydown", { key: "s" }));
      const cells = [...tooltip.querySelectorAll("tr")].map((row) => [...row.children].map((cell) => cell.textContent));
      const box = outline.getBoundingClientRect();
      boxes.push({ stack, y: clientY, left: box.left - left, width: box.width + 1, rows: Object.fromEntries(cells.map(([label, ...rest]) => [label, rest])) });
      clientX = Math.max(clientX, Math.floor(box.right) - 1);
    }
  }
  canvas.dispatchEvent(new PointerEvent("pointerleave"));
  navigator.clipboard.writeText = Object.getPrototypeOf(navigator.clipboard).writeText;
  return boxes;
}

/** Runs in the page: scrolls through the table, and gives each row's name and cells. */
function readTable() {
  const scroller = document.querySelector("#rows");
  const rows = new Map();
  for (let top = 0; top < scroller.scrollHeight; top += scroller.clientHeight) {
    scroller.scrollTop = top;
    scroller.dispatchEvent(new Event("scroll"));
    for (const row of scroller.querySelectorAll(".row")) {
      const cells = [...row.querySelectorAll("span, b")].map((cell) => cell.textContent);
      rows.set(row.lastChild.title, cells.slice(0, -1));
    }
  }
  scroller.scrollTop = 0;
  return [...rows];
}

/** The point at a share of the strip's width. */
const stripAt = async (share) => {
  const { left, width, top } = await tab.box("#track");
  return { x: left + share * width, y: top + 10 };
};

// The comparison.

const digits = (text) => text.replace(/^(at least |≥)|,| calls$/g, "");
const isBound = (text) => /^(at least|≥)/.test(text);

/** `shown` is an amount and its share. Returns whether it claims to be exact. */
function assertFigure([amount, share], expected, expectedShare, where) {
  if (isBound(amount)) {
    assert.ok(Number(digits(amount)) <= Number(expected), `${where}: ${amount} of ${expected}`);
    return false;
  }
  assert.equal(digits(amount), expected, where);
  if (expectedShare) assert.equal(share.split(" ")[0], expectedShare, where);
  return true;
}

const NOTHING = { SELF: "0", "SELF%": "0%", TOTAL: "0", "TOTAL%": "0%" };

/**
 * Compares boxes with the tree of the stacks as `cut` leaves them; it gives nothing for a stack that
 * is not in the view. Returns the stacks of the boxes whose totals are exact.
 */
function assertBoxes(boxes, stacks, cut = (frames) => frames, { towardsCallers = false } = {}) {
  const exact = new Set();
  // fg-top's tree has no rows for states, and towards the callers they come first.
  const rename = (frames) => (towardsCallers ? frames.map((name) => name.replace("[", "")).reverse() : frames);
  for (const [word, side] of sidesOf(stacks)) {
    const wanted = new Set(boxes.flatMap(({ stack }) => rename(stack.split(";")).map((_, i, all) => all.slice(0, i + 1).join(";"))));
    // The rest of a stack that leaves the boxes is renamed, so that fg-top's tree stays small.
    const shorten = (frames) => {
      const end = frames.findIndex((_, i) => !wanted.has(frames.slice(0, i + 1).join(";")));
      return end < 0 || isState(frames[end]) ? frames : [...frames.slice(0, end), "~", ...frames.slice(end).filter(isState)];
    };
    const tree = top(side.map(({ frames, weights }) => ({ frames: shorten(rename(cut(frames) ?? ["~"])), weights })), "--tree");
    for (const { stack, rows } of boxes) {
      const frames = rename(stack.split(";"));
      if (!stack || stack.includes("[omitted]") || stack.includes(";--") || isState(frames.at(-1))) continue;
      const row = tree.get(frames.join(";")) ?? NOTHING;
      if (assertFigure(rows[`total${word}`], row.TOTAL, row["TOTAL%"], `total${word} of ${stack}`)) exact.add(stack);
      if (towardsCallers) continue;
      assertFigure(rows[`self${word}`], row.SELF, row["SELF%"], `self${word} of ${stack}`);
      for (const state of word === " before" || isBound(rows[`total${word}`][0]) ? [] : ["blocked", "runnable"])
        assertFigure(rows[state] ?? ["0"], row[state.toUpperCase()] ?? "0", null, `${state} of ${stack}`);
    }
  }
  return exact;
}

/** Returns the functions whose figures are exact. */
async function assertTable(stacks) {
  const rows = await tab.evaluate(readTable);
  const [after, before] = sidesOf(stacks).reverse().map(([, side]) => top(side));
  const exact = [];
  for (const [name, cells] of rows) {
    const row = after.get(name) ?? NOTHING;
    const change = (key) => Number(row[key]) - Number((before.get(name) ?? NOTHING)[key]);
    const signed = (size) => (size === 0 ? "none" : `${size > 0 ? "+" : "−"}${Math.abs(size)}`);
    const verdicts = ["SELF", "TOTAL"].map((key, i) => {
      if (before) assert.equal(digits(cells[2 * i + 1]), signed(change(key)), `change in ${key} of ${name}`);
      return assertFigure(cells.slice(2 * i), row[key], !before && row[`${key}%`], `${key} of ${name}`);
    });
    if (verdicts.every(Boolean)) exact.push(name);
  }
  return { exact, names: [...new Set([...after.keys(), ...(before?.keys() ?? [])])] };
}

async function assertWholeTable(stacks) {
  const { exact, names } = await assertTable(stacks);
  // A differential is sorted by change, which fg-top has not.
  assert.deepEqual(...[exact, names].map((list) => (stacks[0].weights.length > 1 ? list.sort() : list)));
}

/** Returns what it says of each side. */
async function assertSearch(text, pattern, stacks) {
  const result = await tab.search(text);
  const marked = (frames) => [frames.some((name) => pattern.test(name)) ? "match" : "other"];
  const verdicts = sidesOf(stacks).map(([word, side]) => {
    const row = top(side.map(({ frames, weights }) => ({ frames: marked(frames), weights }))).get("match") ?? NOTHING;
    const [, ...shown] = new RegExp(`·${word} ((?:at least )?[\\d,.]+ calls), (\\S+)`).exec(result);
    return assertFigure(shown, row.TOTAL, row["TOTAL%"], `${text}${word}`);
  });
  await tab.press("Escape", "x");
  return verdicts.every(Boolean);
}

/** Opens a function's callers and callees, compares them, and returns those that are exact. */
async function assertCallersAndCallees(name, stacks) {
  await tab.search(name);
  await tab.click({ selector: "#rows button" });
  const boxes = await tab.evaluate(readBoxes);
  const middle = (await tab.box("#graph .selected")).top;
  const [above, below] = [boxes.filter(({ y }) => y < middle), boxes.filter(({ y }) => y > middle + 18)];
  const from = (frames) => (frames.includes(name) ? frames.slice(frames.indexOf(name)) : null);
  const upTo = (frames) => (frames.includes(name) ? frames.slice(0, frames.indexOf(name) + 1) : null);
  const [{ rows }] = boxes.filter(({ stack }) => stack === name);
  for (const [word, side] of sidesOf(stacks)) {
    const row = top(side).get(name);
    for (const key of ["SELF", "TOTAL"]) assertFigure(rows[key.toLowerCase() + word], row[key], row[`${key}%`], name);
  }
  await tab.evaluate(() => document.querySelector("#graph").focus());
  await tab.press("Escape");
  return { boxes, callers: assertBoxes(above, stacks, upTo, { towardsCallers: true }), callees: assertBoxes(below, stacks, from) };
}

/** All the stacks that boxes stand for, going from the root or from the leaves. */
function boxesOf(stacks, towardsCallers) {
  const slices = ({ frames }) => frames.map((_, i) => (towardsCallers ? frames.slice(i) : frames.slice(0, i + 1)));
  const all = stacks.filter(({ weights }) => weights.some(Number)).flatMap(slices);
  return new Set(all.filter((frames) => towardsCallers || !isState(frames.at(-1))).map((frames) => frames.join(";")));
}

/** For a profile so small that every box is wider than a pixel, and every figure is exact. */
async function assertEverything(stacks) {
  assert.deepEqual(assertBoxes(await tab.evaluate(readBoxes), stacks), boxesOf(stacks, false));
  await assertWholeTable(stacks);
  await tab.press("v");
  assert.deepEqual(assertBoxes(await tab.evaluate(readBoxes), stacks, undefined, { towardsCallers: true }), boxesOf(stacks, true));
  await tab.press("Escape");
  assert.ok(await assertSearch("^[ab]$", /^[ab]$/, stacks));
  const { boxes, callers, callees } = await assertCallersAndCallees("c", stacks);
  assert.ok(callers.size > 0 && callees.size > 0 && !JSON.stringify(boxes).includes("at least"));
}

async function open(folded, ...options) {
  await tab.resize(1400, 700);
  await tab.open(folded, ...options);
}

const bothSides = (random, weight = 8 + random(20)) => [[weight, 0], [0, weight], [weight, weight], [weight, 2 * weight]][random(4)];

const PROFILES = {
  "a profile with recursion": smallProfile(1),
  "a wall-clock profile": withWaits(smallProfile(2)),
  "a differential": smallProfile(3, { weigh: bothSides }),
  "a profile with fractions": smallProfile(4, { weigh: (random) => [(16 + random(60)) / 4] }),
  "a profile too heavy for floating point": smallProfile(5, { weigh: (random) => [2n ** 56n + BigInt(random(2 ** 30))] }),
};

for (const [kind, stacks] of Object.entries(PROFILES)) {
  check(`every figure of ${kind} is fg-top's`, async () => {
    await open(foldedText(stacks));
    await assertEverything(stacks);
  });
}

check("the figures are the same however the input is ordered or reversed", async () => {
  const stacks = withWaits(smallProfile(6));
  await open(foldedText(stacks), "--flamechart");
  await tab.press("w");
  await assertEverything(stacks);
  await open(tab.run("fg-filter", foldedText(stacks), "--reverse"));
  await tab.press("v", "w");
  await assertEverything(stacks);
});

check("a stretch of time has the figures of its windows alone", async () => {
  const windows = inWindows(withWaits(smallProfile(7, { count: 80 })), 8);
  await open(windowedText(windows));
  await tab.drag(await stripAt(2.5 / 8), await stripAt(5.5 / 8));
  await tab.evaluate(() => document.querySelector("#graph").focus());
  await assertEverything(windows.slice(2, 6).flat());
});

check("without recursion, the first callers and callees are those of fg-top --peek", async () => {
  const stacks = smallProfile(8, { recurs: false });
  await open(foldedText(stacks));
  const { boxes } = await assertCallersAndCallees("d", stacks);
  const nearest = boxes.filter(({ stack }) => stack.split(";").length === 2);
  const shown = nearest.map(({ stack, rows: { total } }) => [
    stack.startsWith("d;") ? `callee ${stack.slice(2)}` : `caller ${stack.slice(0, -2)}`,
    total.join(" ").replace(/ calls| of all| of the function/g, ""),
  ]);
  const calls = [...top(stacks, "--peek=^d$")].filter(([key]) => key.startsWith("calle"));
  assert.deepEqual(new Map(shown), new Map(calls.map(([key, row]) => [key, `${row.TOTAL} ${row["TOTAL%"]} ${row["PART%"]}`])));
});

check("a flame chart's boxes are the static picture's, in either direction", async () => {
  const folded = foldedText(withWaits(smallProfile(9)));
  for (const options of [["--flamechart"], ["--flamechart", "--reverse"]]) {
    await open(folded, ...options);
    const { width } = await tab.box("#graph canvas");
    const shown = await tab.evaluate(readBoxes);
    const picture = tab.run("fg-svg", folded, "--no-script", `--width=${width + 32}`, ...options);
    const drawn = picture.split('id="frames"')[1].matchAll(/\ntotal ([\d,]+ calls), (\S+)[^<]*<\/title><rect x="([\d.]+)" y="(\d+)"/g);
    const expected = [...drawn].sort((a, b) => a[4] - b[4] || a[3] - b[3]);
    assert.deepEqual(shown.map(({ rows }) => rows.total.join()), expected.map((box) => `${box[1]},${box[2]} of all`));
    shown.forEach(({ left }, i) => assert.ok(Math.abs(left + 16 - expected[i][3]) < 0.1));
  }
});

check("a frame's self includes a stack that has two states after it", async () => {
  const stacks = [["a"], ["a", "[blocked]", "[runnable]"], ["a", "b"]].map((frames) => ({ frames, weights: [5] }));
  for (const options of [[], ["--flamechart"]]) {
    await open(foldedText(stacks), ...options);
    assert.ok(assertBoxes(await tab.evaluate(readBoxes), stacks).has("a"));
  }
});

check("a differential flame chart has a box for each of the static picture's", async () => {
  const folded = foldedText(smallProfile(18, { count: 60, weigh: bothSides }).map(({ frames, weights }) => ({ frames: frames.slice(0, 3), weights })));
  for (const options of [["--flamechart"], ["--flamechart", "--reverse"]]) {
    await open(folded, ...options);
    const shown = (await tab.evaluate(readBoxes)).map(({ rows }) => [rows["total before"][0], rows["total after"][0]].map(digits));
    const drawn = tab.run("fg-svg", folded, "--no-script", ...options).matchAll(/\ntotal ([\d,]+)(?: calls)? → (\d+(?:,\d+)*)/g);
    assert.deepEqual(shown.sort(), [...drawn].map((box) => box.slice(1).map(digits)).sort());
  }
});

check("a state has no self, which its caller has in every view", async () => {
  const selves = async () =>
    (await tab.evaluate(readBoxes)).filter(({ rows }) => Number(digits(rows.self?.[0] ?? "0")) > 0).map(({ stack, rows }) => `${stack} ${rows.self[0]}`).sort();
  for (const options of [[], ["--flamechart"]]) {
    await open("main;read;[blocked] 30\nmain;work 10\n", "--countname=calls", ...options);
    assert.deepEqual(await selves(), ["main;read 30 calls", "main;work 10 calls"]);
    await tab.press("v");
    assert.deepEqual(await selves(), ["read;[blocked] 30 calls", "work 10 calls"]);
  }
});

/** Gives each blocked stack a waker whose frames are also the names of other functions. */
function withWakers(stacks) {
  const wakers = [["b", "a", "potter"], ["[interrupt]"], ["wake_[k]", "c", "potter"]];
  const woken = (frames, i) => (frames.at(-1) === "[blocked]" ? [...frames, "--", ...wakers[i % 3]] : frames);
  return stacks.map(({ frames, weights }, i) => ({ frames: woken(frames, i), weights }));
}

check("a waker's frames add to no function, and take no self from the frame that waited", async () => {
  const stacks = withWakers(withWaits(smallProfile(20)));
  for (const options of [[], ["--flamechart"]]) {
    await open(foldedText(stacks), ...options);
    await assertWholeTable(stacks);
    const boxes = await tab.evaluate(readBoxes);
    const wakers = boxes.filter(({ stack }) => stack.includes(";--"));
    assert.ok(wakers.length > 0 && wakers.every(({ rows }) => !rows.self && !rows.blocked));
    if (options.length === 0) assertBoxes(boxes, stacks);
  }
  assert.match(await tab.search("potter"), /^Matched 1 function/);
});

check("a pruned profile with wakers has exact functions", async () => {
  const stacks = withWakers(withWaits(largeProfile(21)));
  await open(foldedText(stacks));
  await assertWholeTable(stacks);
});

check("a share that lies halfway is rounded as fg-top rounds it", async () => {
  const stacks = [1, 3, 97, 99, 600].map((weight) => ({ frames: [`f${weight}`], weights: [weight] }));
  await open(foldedText(stacks));
  await assertWholeTable(stacks);
});

check("a filtered profile also has fg-top's share of the original", async () => {
  await open(tab.run("fg-filter", foldedText(smallProfile(10)), "--focus=^a$"));
  const [, share] = /(\S+) +b\n/.exec(tab.run("fg-top", tab.run("fg-filter", foldedText(smallProfile(10)), "--focus=^a$")));
  assert.ok((await tab.search("b")).includes(`, ${share} of the original`));
});

/** What is promised of a profile that was pruned. */
async function assertPruned(stacks) {
  await assertWholeTable(stacks);
  assert.ok(await assertSearch("allocate", /^allocate$/, stacks));
  assert.ok(!(await assertSearch("zero|f7$", /zero|f7$/, stacks)));
  const { boxes, callers, callees } = await assertCallersAndCallees("allocate", stacks);
  assert.ok(callers.has("create;allocate") && callees.has("allocate;zero"));
  assert.ok(boxes.some(({ stack }) => stack === "[omitted];create;allocate" || /^f\d+;create/.test(stack)));
  await assertCallersAndCallees("f7", stacks);
  await tab.press("v");
  const inverted = assertBoxes(await tab.evaluate(readBoxes), stacks, undefined, { towardsCallers: true });
  assert.ok(inverted.has("create;allocate;zero"));
  await tab.press("Escape");
  return tab.evaluate(readBoxes);
}

check("a pruned profile has exact functions, and a scattered one has exact callers", async () => {
  const windows = inWindows(withWaits(largeProfile(11)), 4);
  const stacks = windows.flat();
  await open(windowedText(windows));
  const boxes = await assertPruned(stacks);
  assertBoxes(boxes, stacks);
  assert.ok(boxes.some(({ stack }) => stack.includes("[omitted]")) && !JSON.stringify(boxes).includes("at least"));

  await tab.click(await stripAt(0.1));
  assertBoxes(await tab.evaluate(readBoxes), windows[0]);
  const { exact } = await assertTable(windows[0]);
  assert.ok(exact.includes("e") && !exact.includes("allocate"));
  assert.ok(!(await assertSearch("allocate", /^allocate$/, windows[0])));
  await assertCallersAndCallees("allocate", windows[0]);
});

check("a pruned differential has both sides", async () => {
  const stacks = largeProfile(12, bothSides);
  await open(foldedText(stacks));
  assertBoxes(await assertPruned(stacks), stacks);
});

check("a pruned flame chart keeps its time, and can be merged", async () => {
  const stacks = largeProfile(13);
  await open(foldedText(stacks), "--flamechart");
  const [{ rows }] = (await tab.evaluate(readBoxes)).filter(({ stack }) => stack === "main");
  assert.equal(digits(rows.total[0]), top(stacks).get("main").TOTAL);
  await tab.press("w");
  assertBoxes(await assertPruned(stacks), stacks);
});

/** A stack that is too thin to keep beside those of largeProfile. */
const thin = (...frames) => ({ frames: ["main", "a", "rare", ...frames], weights: [1] });
const wide = (...frames) => ({ frames: ["main", ...frames], weights: [30000] });

check("the self weight of a function's inner frames does not hide its pruned callees", async () => {
  const stacks = [...largeProfile(15), wide("walk", "walk"), wide("walk", "visit"), thin("walk", "visit")];
  await open(foldedText(stacks));
  const { boxes } = await assertCallersAndCallees("walk", stacks);
  assert.equal(boxes.find(({ stack }) => stack === "walk;visit").rows.total[0], "at least 30,000 calls");
});

check("a state in the middle of a pruned stack does not become its leaf", async () => {
  const woken = Array.from({ length: 5000 }, (_, i) => thin(`sleep${i}`, "[blocked]", "waker"));
  const stacks = [...largeProfile(16), wide("sleep", "[blocked]"), ...woken];
  await open(windowedText([stacks, [wide()]]));
  await tab.click(await stripAt(0.1));
  await tab.evaluate(() => document.querySelector("#graph").focus());
  await tab.press("v");
  const boxes = await tab.evaluate(readBoxes);
  assert.equal(boxes.find(({ stack }) => stack === "[blocked]").rows.total[0], "at least 30,000 calls");
});

check("in a pruned chart's inverted graph, a box beside omitted frames is a lower bound", async () => {
  const phases = [wide("one", "copy"), thin("copy"), wide("two", "read"), wide("three", "write"), wide("four", "read")];
  await open(foldedText([...phases, ...largeProfile(17)]), "--flamechart", "--reverse");
  const boxes = await tab.evaluate(readBoxes);
  const totalOf = (name) => boxes.find(({ stack }) => stack === name).rows.total[0];
  assert.deepEqual(["copy", "write"].map(totalOf), ["at least 30,000 calls", "30,000 calls"]);
});

check("a search for many pruned functions counts the self weight of them all", async () => {
  const stacks = [...largeProfile(19), ...Array.from({ length: 5000 }, (_, i) => thin(`caller${i}`, `leaf${i}`))];
  await open(foldedText(stacks));
  assert.ok(await assertSearch("leaf", /leaf/, stacks));
  assert.match(await tab.search("caller|leaf"), /at least 5,000 calls/);
});

check("a differential in which little vanished is still pruned, and keeps what vanished", async () => {
  const stacks = [...largeProfile(20, (_, weight) => [weight, 2 * weight]), { frames: ["main", "gone"], weights: [1, 0] }];
  await open(foldedText(stacks));
  const boxes = await tab.evaluate(readBoxes);
  assert.ok(boxes.some(({ stack }) => stack.includes("[omitted]")));
  assert.ok(assertBoxes(boxes, stacks).has("main;gone"));
});

check("--minwidth=0 keeps every frame", async () => {
  const stacks = largeProfile(14);
  await open(foldedText(stacks), "--minwidth=0", "--maxheight=200");
  assert.ok(await assertSearch("zero|f7$", /zero|f7$/, stacks));
});
