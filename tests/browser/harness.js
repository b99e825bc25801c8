// What a test file needs: `check` declares a test, and `tab` shows its pictures. To run one file:
//   FG_BUILD=build FG_BROWSER=firefox node tests/browser/search.test.js
"use strict";

const assert = require("node:assert/strict");
const { after, test } = require("node:test");
const { browserName } = require("./browsers.js");
const { Tab } = require("./tab.js");

const tab = new Tab();
after(() => tab.close());

/** A test that starts with a fresh tab, and also fails if the page throws or writes to the console. */
function check(name, body) {
  test(name, async () => {
    await tab.reset();
    await body();
    assert.deepEqual(tab.errors, []);
  });
}

/** `count` lines of text, each made from its index. */
function lines(count, line) {
  return Array.from({ length: count }, (_, i) => `${line(i)}\n`).join("");
}

module.exports = { browserName, check, lines, tab };
